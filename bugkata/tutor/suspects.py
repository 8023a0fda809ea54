"""The lines of a learner's own code that most likely hold a bug. No answer key is needed."""

import ast
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from bugkata.engine.coverage import Arc
from bugkata.tutor.diagnosis import WrongCall

_OUT_OF_REACH = 0.5
_UNCHANGED = 0.5
_SLIGHTLY = 0.9


class Suspect(NamedTuple):
    line: int
    score: float
    """From 0 to 1."""


def rank(
    source: str,
    red: Sequence[Iterable[Arc]],
    green: Sequence[Iterable[Arc]],
    call: WrongCall | None,
    earlier: str | None = None,
) -> list[Suspect]:
    """Rank the lines that the first red test runs, by Ochiai's formula.

    Each move from line to line is scored, and a line gets the score of its worst move, so that
    an `if` is suspect when only red tests go one way there. A line counts for less if the wrong
    call cannot reach it, if it has nothing to do with the wrong value or the missing exception,
    or if it stands unchanged in an `earlier` source on which the test passes.
    """
    outline = _Outline(source)
    failing, passing = ([outline.moves(arcs) for arcs in tests] for tests in (red, green))
    failed, passed = (Counter(m for moves in tests for m in moves) for tests in (failing, passing))
    names = call.names if call else []
    near, read = outline.reach(names[:1]), outline.reach(names[1:])
    weights = [
        (near | read, _OUT_OF_REACH),
        (near, _SLIGHTLY),
        (outline.touching(read), _SLIGHTLY),
        (outline.raising() if call and call.should_raise else set(), _OUT_OF_REACH),
        (outline.changed(earlier) if earlier else set(), _UNCHANGED),
    ]
    scores: dict[int, float] = {}
    for move in failing[0]:
        line, score = move[0], failed[move] / math.sqrt(len(red) * (failed[move] + passed[move]))
        score *= math.prod(weight for lines, weight in weights if lines and line not in lines)
        scores[line] = max(scores.get(line, 0), score)
    ranked = sorted(scores, key=lambda line: (-round(scores[line], 9), line))
    return [Suspect(line, scores[line]) for line in ranked]


def loops(source: str, under_way: list[int]) -> list[int]:
    """List the loops around the lines of a hang: `while` before `for`, and the outer ones first."""
    found = [
        node
        for line in under_way
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.While | ast.For) and line in _span(node)
    ]
    found.sort(key=lambda node: isinstance(node, ast.For))
    return list(dict.fromkeys(node.lineno for node in found))


def _span(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


class _Outline:
    def __init__(self, source: str) -> None:
        self._lines, self._tree = source.split("\n"), ast.parse(source)
        self._first_lines: dict[int, int] = {}
        self._functions: dict[str, list[ast.FunctionDef]] = {}
        for node in ast.walk(self._tree):  # Outer nodes come first, so inner ones win.
            if isinstance(node, ast.stmt):
                self._first_lines.update(dict.fromkeys(_span(node), node.lineno))
            if isinstance(node, ast.FunctionDef):
                self._functions.setdefault(node.name, []).append(node)
            if isinstance(node, ast.ClassDef):
                self._functions.setdefault(node.name, []).extend(
                    part
                    for part in node.body
                    if isinstance(part, ast.FunctionDef) and part.name.endswith("init__")
                )

    def moves(self, arcs: Iterable[Arc]) -> set[Arc]:
        """Give the moves from one statement to another, and (line, 0) for each that ran."""
        first = self._first_lines
        moves = {(first[a], first.get(b, -1)) for a, b in arcs if a in first}
        ran = {line for move in moves for line in move} | {first.get(b, -1) for _, b in arcs}
        return {(a, b) for a, b in moves if a != b} | {(line, 0) for line in ran if line > 0}

    def reach(self, names: Iterable[str]) -> set[int]:
        """Collect the lines of some functions, and of all that they name."""
        lines: set[int] = set()
        pending, seen = list(names), set()
        while pending:
            if (name := pending.pop()) not in seen:
                seen.add(name)
                for function in self._functions.get(name, []):
                    lines.update(_span(function))
                    parts = ast.walk(function)
                    pending += [getattr(n, "attr", None) or getattr(n, "id", "") for n in parts]
        return lines

    def touching(self, lines: set[int]) -> set[int]:
        """Collect the statements that use, or govern a use of, the attributes that lines use."""
        uses = [node for node in ast.walk(self._tree) if isinstance(node, ast.Attribute)]
        names = {node.attr for node in uses if node.lineno in lines} - self._functions.keys()
        return self._around({node.lineno for node in uses if node.attr in names})

    def raising(self) -> set[int]:
        """Collect the statements that raise an exception, or decide whether one is raised."""
        return self._around({n.lineno for n in ast.walk(self._tree) if isinstance(n, ast.Raise)})

    def _around(self, places: set[int]) -> set[int]:
        statements = (node for node in ast.walk(self._tree) if isinstance(node, ast.stmt))
        return {node.lineno for node in statements if not places.isdisjoint(_span(node))}

    def changed(self, earlier: str) -> set[int]:
        """Collect the statements that are new, and those on either side of what was removed."""
        matcher = SequenceMatcher(None, earlier.split("\n"), self._lines, autojunk=False)
        edits = [
            (start, end) for kind, _, _, start, end in matcher.get_opcodes() if kind != "equal"
        ]
        lines = (n for start, end in edits for n in range(start + 1, end + 1) or (start, start + 1))
        return {self._first_lines[line] for line in lines if line in self._first_lines}

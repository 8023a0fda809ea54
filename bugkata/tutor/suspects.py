"""The lines of a learner's own code that most likely hold a bug."""

import ast
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from bugkata.engine.coverage import Arc
from bugkata.tutor.diagnosis import WrongCall

_UNLIKELY = 0.5
_LESS_LIKELY = 0.9
_BARELY_LESS_LIKELY = 0.99

_Weights = list[tuple[set[int], float]]
"""Kinds of line that bugs tend to be on, each with the weight of all other lines."""


class Suspect(NamedTuple):
    line: int
    score: float
    """From 0 to 1."""


class Spectrum(NamedTuple):
    """What some tests or calls ran. The first that failed is the one to be explained."""

    failed: Sequence[Iterable[Arc]]
    passed: Sequence[Iterable[Arc]]


def rank(
    source: str,
    tests: Spectrum,
    call: WrongCall | None = None,
    calls: Spectrum | None = None,
    earlier: str | None = None,
) -> list[Suspect]:
    """Rank the lines that a failure runs. The test passes on the `earlier` source.

    Single `calls` say more than whole `tests`, so the lines of the wrong `call` come first. The
    test's other lines follow: an earlier call may have done harm that did not show at once.
    """
    outline = _Outline(source)
    if call and outline.blames_the_reading(call):
        call, calls = call._replace(names=call.names[1:]), None
    likely = _likely_lines(outline, call, earlier)
    scores = _scores(outline, tests, likely)
    if calls and (of_call := _scores(outline, calls, likely)):
        weight = min(of_call.values()) * _LESS_LIKELY
        scores = {line: score * weight for line, score in scores.items()} | of_call
    ranked = sorted(scores, key=lambda line: (-round(scores[line], 9), line))
    return [Suspect(line, scores[line]) for line in ranked]


def _scores(outline: "_Outline", spectrum: Spectrum, likely: _Weights) -> dict[int, float]:
    """Score each move from line to line by Ochiai's formula, and each line by its worst move.

    So an `if` is suspect when only failures go one way there.
    """
    failing, passing = ([outline.moves(arcs) for arcs in part] for part in spectrum)
    failed, passed = (Counter(m for moves in part for m in moves) for part in (failing, passing))
    scores: dict[int, float] = {}
    for move in failing[0]:
        score = failed[move] / math.sqrt(len(failing) * (failed[move] + passed[move]))
        line = move[0]
        score *= math.prod(weight for lines, weight in likely if lines and line not in lines)
        scores[line] = max(scores.get(line, 0), score)
    return scores


def _likely_lines(outline: "_Outline", call: WrongCall | None, earlier: str | None) -> _Weights:
    likely = [
        (outline.lines - outline.delegating(), _LESS_LIKELY),
        (outline.lines - outline.branching(), _BARELY_LESS_LIKELY),
    ]
    if earlier:
        likely.append((outline.changed(earlier), _UNLIKELY))
    if not call:
        # The method that the assertion calls is seldom the cause, and nor is the set-up.
        likely.append((outline.lines - outline.getters(), _UNLIKELY))
        likely.append((outline.lines - outline.reach(["__init__"]), _LESS_LIKELY))
    else:
        read = outline.reach(call.names[1:])
        # A change to a list that the code shares runs no line, so any earlier call may be at fault.
        made = outline.reach(call.names[:1]) or outline.lines - read
        likely += [(made | read, _UNLIKELY), (made, _LESS_LIKELY)]
        likely.append((outline.touching(read), _UNLIKELY))
        if call.should_refuse:
            likely.append((outline.branching() & outline.body(call.names[0]), _UNLIKELY))
        if call.should_raise:
            likely.append((outline.raising(), _UNLIKELY))
    return likely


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


def _name(node: ast.AST) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _sole_call(statement: ast.stmt) -> str:
    """Name the function whose call is all that a statement works out, if there is one."""
    match statement:
        case ast.Expr(ast.Call(function)) | ast.Return(ast.Call(function)):
            return _name(function)
        case ast.If(ast.Call(function)) | ast.If(ast.UnaryOp(operand=ast.Call(function))):
            return _name(function)
        case ast.Assign([ast.Name()], ast.Call(function)):
            return _name(function)
    return ""


class _Outline:
    def __init__(self, source: str) -> None:
        self._lines, self._tree = source.split("\n"), ast.parse(source)
        self._first_lines: dict[int, int] = {}
        self._functions: dict[str, list[ast.FunctionDef]] = {}
        nodes = list(ast.walk(self._tree))
        self._statements = [node for node in nodes if isinstance(node, ast.stmt)]
        self._uses = [node for node in nodes if isinstance(node, ast.Attribute | ast.Name)]
        for node in nodes:  # Outer nodes come first, so inner ones win.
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

    def body(self, name: str) -> set[int]:
        return {line for function in self._functions.get(name, []) for line in _span(function)}

    def reach(self, names: Iterable[str]) -> set[int]:
        """Collect the lines of some functions, and of all that they name."""
        lines: set[int] = set()
        pending, seen = list(names), set()
        while pending:
            if (name := pending.pop()) not in seen:
                seen.add(name)
                for function in self._functions.get(name, []):
                    lines.update(_span(function))
                    pending += map(_name, ast.walk(function))
        return lines

    @property
    def lines(self) -> set[int]:
        return set(self._first_lines)

    def blames_the_reading(self, call: WrongCall) -> bool:
        """Tell whether other methods show rightly all the state that the wrong reading uses."""
        if len(call.names) < 2 or not call.sound_readings:
            return False
        shown = self._attributes(self.reach(call.sound_readings))
        return self._attributes(self.reach(call.names[1:])) <= shown

    def touching(self, lines: set[int]) -> set[int]:
        """Collect the statements that use, or lead to a use of, the attributes that lines use."""
        names = self._attributes(lines)
        names |= {name for name in self._functions if self._attributes(self.reach([name])) & names}
        return self._around({node.lineno for node in self._uses if _name(node) in names})

    def getters(self) -> set[int]:
        """Collect the lines of the public methods that only give an answer."""
        assignments = (ast.Assign, ast.AugAssign, ast.AnnAssign)
        acting = {node.lineno for node in self._statements if isinstance(node, assignments)}
        for node in self._statements:
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                acting.add(node.lineno)
        classes = [node for node in self._statements if isinstance(node, ast.ClassDef)]
        methods = [m for node in classes for m in node.body if isinstance(m, ast.FunctionDef)]
        return {
            line
            for method in methods
            if not method.name.startswith("_") and acting.isdisjoint(_span(method))
            for line in _span(method)
        }

    def delegating(self) -> set[int]:
        """Collect the statements that leave their work to another function of the code."""
        return {node.lineno for node in self._statements if _sole_call(node) in self._functions}

    def branching(self) -> set[int]:
        return {n.lineno for n in self._statements if isinstance(n, ast.If | ast.For | ast.While)}

    def _attributes(self, lines: set[int]) -> set[str]:
        used = {n.attr for n in self._uses if isinstance(n, ast.Attribute) and n.lineno in lines}
        return used - self._functions.keys()

    def raising(self) -> set[int]:
        """Collect the statements that raise an exception, or decide whether one is raised."""
        return self._around({n.lineno for n in self._statements if isinstance(n, ast.Raise)})

    def _around(self, places: set[int]) -> set[int]:
        return {node.lineno for node in self._statements if not places.isdisjoint(_span(node))}

    def changed(self, earlier: str) -> set[int]:
        """Collect the statements that are new, and those on either side of what was removed."""
        matcher = SequenceMatcher(None, earlier.split("\n"), self._lines, autojunk=False)
        edits = [
            (start, end) for kind, _, _, start, end in matcher.get_opcodes() if kind != "equal"
        ]
        lines = (n for start, end in edits for n in range(start + 1, end + 1) or (start, start + 1))
        return {self._first_lines[line] for line in lines if line in self._first_lines}

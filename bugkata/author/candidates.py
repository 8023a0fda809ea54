"""The changes to a solution that could be known bugs: mistakes, and mutants that read like one."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from bugkata.kata.manifest import Kata
from bugkata.source import mistakes, mutants
from bugkata.source.code import Code, SourceFile
from bugkata.source.edit import Edit
from bugkata.source.mistakes import quoted

_MACHINE_MADE = re.compile(r"XX|\bNone\b|\bpass\b|, \)|and False|or True")
_ORDER = re.compile(r"[<>]")


class Candidate(NamedTuple):
    source: str
    """The kata's code with the change in it."""
    line: int
    kind: str
    """A mistake's operator, or else `boundary`, `number` or `operator`."""
    description: str
    is_mistake: bool


def candidates(kata: Kata) -> list[Candidate]:
    """List the candidates of all the modules, the mistakes first."""
    files, found = kata.split(kata.fixed), list[Candidate]()
    for name, text in files.items():
        above = kata.code(kata.fixed).lines_above[name]
        exempt = mutants.exempt_lines(text)
        for edit, kind, description in _changes(text):
            if edit.line(text) not in exempt:
                source = Code(files | {name: edit.apply(text)}).text
                line = above + _line(edit, text)
                found.append(Candidate(source, line, kind, description, edit.origin == "mistake"))
    unique: dict[str, Candidate] = {}
    for each in sorted(found, key=lambda each: not each.is_mistake):
        unique.setdefault(each.source, each)
    return list(unique.values())


def _line(edit: Edit, text: str) -> int:
    """Give a line of the statement that changes. An edit may begin at a comment above it."""
    line = edit.line(text)
    lines = text.split("\n")
    while lines[line - 1].lstrip().startswith("#"):
        line += 1
    return line


def _changes(text: str) -> Iterator[tuple[Edit, str, str]]:
    for edit, description in mistakes.generate(text):
        yield edit, edit.operator, description
    module = SourceFile(text)
    expressions = [node for node in ast.walk(module.tree) if isinstance(node, ast.expr)]
    spans = [module.span(node) for node in expressions if not isinstance(node, ast.Constant)]
    for edit in mutants.generate(text, extra=True):
        old = text[edit.start : edit.end]
        if _is_natural(edit, old):
            start, end = _context(edit, spans, module)
            wrong = quoted(text[start : edit.start] + edit.new + text[edit.end : end])
            yield edit, _kind(old, edit.new), f"has {wrong} in place of {quoted(text[start:end])}"


def _is_natural(edit: Edit, old: str) -> bool:
    """Tell whether a person could have written a mutant."""
    is_machine_made = len(_MACHINE_MADE.findall(edit.new)) > len(_MACHINE_MADE.findall(old))
    only_changes_case = edit.new.lower() == old.lower()
    return not (is_machine_made or only_changes_case or edit.operator.startswith("argument"))


def _context(edit: Edit, spans: list[tuple[int, int]], module: SourceFile) -> tuple[int, int]:
    """Find the smallest expression around an edit, or else take its lines."""
    around = [(start, end) for start, end in spans if start <= edit.start and edit.end <= end]
    if around:
        return min(around, key=lambda span: span[1] - span[0])
    start = max(each for each in module.starts if each <= edit.start)
    return start, min(each for each in module.starts if each >= edit.end)


def _kind(old: str, new: str) -> str:
    if _ORDER.search(old) and old.replace("=", "") == new.replace("=", ""):
        return "boundary"
    return "number" if old.strip()[:1].isdigit() and new.strip()[:1].isdigit() else "operator"

"""Searching for a test that kills each surviving mutant. searcher.py does the work, in children."""

import ast
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from bugkata.calls.steps import Step
from bugkata.isolate.guard import Confinement
from bugkata.isolate.pool import Pool, caller
from bugkata.source.edit import Edit


class SearchedModule(NamedTuple):
    name: str
    file: str
    """Its path from the project's root."""
    source: str
    recordings: list[list[Step]]
    """The calls made while the tests were collected, and then those of each test."""
    incomplete: frozenset[int] = frozenset()
    """The recordings that lack a call."""
    is_importable: bool = True
    """If not, a test must load it by its path."""


class SearchedProject(NamedTuple):
    files: dict[str, bytes]
    import_path: list[str]
    """Folders of the project, from its root."""
    modules: list[SearchedModule]
    links: Mapping[str, str] | None = None
    confinement: Confinement | None = None


class Survivor(NamedTuple):
    module: int
    edit: Edit
    tests: frozenset[int]
    """The recordings of the tests that run the edited code."""


class SearchResult(msgspec.Struct):
    differs: bool | None = None
    """Whether the suite's own calls give another result or state. None if that is not known."""
    test: str | None = None
    """A whole test file."""


def find(pool: Pool, project: SearchedProject, survivors: Sequence[Survivor]) -> list[SearchResult]:
    """Give a finding for each survivor. It is empty if the search in its function crashes."""
    outlines = [FunctionIndex(module.source) for module in project.modules]
    numbers: dict[object, list[int]] = {}
    for number, each in enumerate(survivors):
        function = outlines[each.module].function_around(each.edit)
        numbers.setdefault((each.module, function), []).append(number)
    groups = [[survivors[number] for number in group] for group in numbers.values()]
    answers = pool.spread(
        caller("bugkata.offers.searcher:search"), project, groups, list[SearchResult]
    )
    found: dict[int, SearchResult] = {}
    for group, findings in zip(numbers.values(), answers, strict=False):
        found.update(zip(group, findings or [], strict=False))
    return [found.get(number, SearchResult()) for number in range(len(survivors))]


class SearchedFunction(NamedTuple):
    """A function or method. An edit that is not within one gets `_ELSEWHERE`."""

    owner: str
    name: str
    lines: range


_ELSEWHERE = SearchedFunction("", "", range(sys.maxsize))


class FunctionIndex:
    """Where the functions of a module lie."""

    def __init__(self, source: str) -> None:
        self.source, self.tree = source, ast.parse(source)
        self._functions = [
            SearchedFunction(
                top.name if isinstance(top, ast.ClassDef) else "",
                node.name,
                range(node.lineno, (node.end_lineno or 0) + 1),
            )
            for top in self.tree.body
            for node in (top.body if isinstance(top, ast.ClassDef) else [top])
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        ]

    def function_around(self, edit: Edit) -> SearchedFunction:
        first = edit.line(self.source)
        last = self.source.count("\n", 0, max(edit.end - 1, edit.start)) + 1
        around = (each for each in self._functions if first in each.lines and last in each.lines)
        return next(around, _ELSEWHERE)

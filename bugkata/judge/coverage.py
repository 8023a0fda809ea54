"""Line and branch coverage of a module, counted as coverage.py counts it."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from bugkata.run.messages import COLLECTION, Recording
from bugkata.support import cache

Arc = tuple[int, int]


class Outline(msgspec.Struct):
    """What coverage.py's parser makes of a module."""

    statements: set[int]
    branches: set[Arc]
    first_lines: dict[int, int]
    """For each line that continues a statement, the line on which that starts."""
    detours: list[tuple[Arc, Arc | None]]
    """The arcs by way of the end of a `with`, and those that they stand for."""


@dataclass
class Coverage:
    statements: set[int]
    branches: set[Arc]
    run_by: dict[int, list[str]]
    """For each line that ran, the tests that ran it. None did if it ran on import alone."""
    taken: set[Arc]
    first_lines: dict[int, int]

    def statement_at(self, line: int) -> int:
        """Give the first line of the statement to which a line belongs."""
        return self.first_lines.get(line, line)


def measure(source: str, recordings: Mapping[str, Recording], ids: Mapping[str, str]) -> Coverage:
    """Add up what some tests run, given their ids by key, with imports and shared fixtures."""
    counted = {COLLECTION: "", **ids}
    traces = [("", each.fixture_arcs) for each in recordings.values()]
    traces += [(counted[key], each.arcs) for key, each in recordings.items() if key in counted]
    outline = cache.remembered(
        f"statements {sys.version} {source}", "", Outline, lambda: _parse(source)
    )
    first, detours = outline.first_lines, dict(outline.detours)
    coverage = Coverage(outline.statements, outline.branches, {}, set(), first)
    for test, arcs in traces:
        direct = [arc for each in arcs if (arc := detours.get(each, each))]
        moves = {(first.get(start, start), first.get(end, end)) for start, end in direct}
        coverage.taken |= moves & outline.branches
        for line in {line for move in moves for line in move} & outline.statements:
            coverage.run_by.setdefault(line, []).extend([test] if test else [])
    return coverage


def _parse(source: str) -> Outline:
    from coverage.config import DEFAULT_EXCLUDE
    from coverage.misc import join_regex
    from coverage.parser import PythonParser

    parser = PythonParser(text=source or "\n", exclude=join_regex(DEFAULT_EXCLUDE))
    parser.parse_source()
    exits, last = parser.exit_counts(), source.count("\n") + 1
    lines = range(-last, last + 1)
    return Outline(
        statements=parser.statements,
        branches={
            arc
            for arc in parser.arcs()
            if exits.get(arc[0], 0) > 1 and arc[1] not in parser.excluded
        },
        first_lines={
            line: parser.first_line(line) for line in lines if parser.first_line(line) != line
        },
        detours=list(parser._with_jump_fixers.items()),
    )

"""Line and branch coverage of a file, counted as coverage.py counts them, and its conditions."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec

from bugkata.run.messages import COLLECTION, Arc, Trace
from bugkata.source.conditions import Condition, conditions_in
from bugkata.source.positions import SourceMap
from bugkata.source.recursion import deep_recursion
from bugkata.support import cache

__all__ = ["Arc", "Condition", "Coverage", "measure"]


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
    conditions: list[Condition] = field(default_factory=list)

    def statement_at(self, line: int) -> int:
        """Give the first line of the statement to which a line belongs."""
        return self.first_lines.get(line, line)


def measure(
    file: str, source: str, traces: Mapping[str, Trace], ids: Mapping[str, str]
) -> Coverage:
    """Add up what some tests run, given their ids by key, with imports and shared fixtures."""
    counted, source_map = {COLLECTION: "", **ids}, SourceMap(source)
    ran: list[tuple[str, list[Arc]]] = []
    for key, trace in traces.items():
        arcs = trace.arcs.get(file, [])
        ran.append(("", trace.shared_arcs.get(file, [])))
        if key in counted:
            ran.append((counted[key], arcs))
        else:  # A test that does not count may still be the one that imports the file.
            ran.append(("", [arc for arc in arcs if all(map(source_map.is_top_level, arc))]))
    outline = cache.remembered(
        f"statements {sys.version} {source}", "", Outline, lambda: _parse(source)
    )
    first, detours = outline.first_lines, dict(outline.detours)
    coverage = Coverage(outline.statements, outline.branches, {}, set(), first)
    for test, arcs in ran:
        direct = [arc for each in arcs if (arc := detours.get(each, each))]
        moves = {(first.get(start, start), first.get(end, end)) for start, end in direct}
        coverage.taken |= moves & outline.branches
        for line in {line for move in moves for line in move} & outline.statements:
            coverage.run_by.setdefault(line, []).extend([test] if test else [])
    decided = {each for key in counted.keys() & traces.keys() for each in traces[key].conditions}
    for number, condition in enumerate(conditions_in(source_map)):
        if coverage.statement_at(condition.line) in outline.statements:
            coverage.conditions.append(condition._replace(decided=(file, number) in decided))
    return coverage


@deep_recursion()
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

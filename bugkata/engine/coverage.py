"""Line and branch coverage of a file, counted as coverage.py counts them, and its conditions."""

import io
import json
import re
import tempfile
import tokenize
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bugkata.run.messages import COLLECTION, Arc, Trace
from bugkata.source.code import SourceFile, deep_recursion
from bugkata.source.conditions import Condition, conditions_in

__all__ = ["Arc", "Condition", "Coverage", "measure"]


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
    counted, source_map = {COLLECTION: "", **ids}, SourceFile(source)
    # Tests that run the same arcs share one list of them, so each list is looked at once.
    arc_lists: dict[int, list[Arc]] = {}
    ran: list[tuple[str, int]] = []
    for key, trace in traces.items():
        own = trace.arcs.get(file, [])
        if key not in counted:  # Such a test may still be the one that imports the file.
            own = [arc for arc in own if all(map(source_map.is_top_level, arc))]
        for test, arcs in [("", trace.shared_arcs.get(file)), (counted.get(key, ""), own)]:
            if arcs:
                arc_lists[id(arcs)] = arcs
                ran.append((test, id(arcs)))
    statements, report = _report(source, set().union(*arc_lists.values()))
    taken = {(start, end) for start, end in report["executed_branches"]}
    branches = taken | {(start, end) for start, end in report["missing_branches"]}
    coverage = Coverage(statements, branches, {}, taken, _first_lines(source))
    lines_of = {
        number: {coverage.statement_at(line) for arc in arcs for line in arc} & statements
        for number, arcs in arc_lists.items()
    }
    for test, number in ran:
        for line in lines_of[number]:
            coverage.run_by.setdefault(line, []).extend([test] if test else [])
    decided = {
        condition for key in counted.keys() & traces.keys() for condition in traces[key].conditions
    }
    for number, condition in enumerate(conditions_in(source_map)):
        if coverage.statement_at(condition.line) in statements:
            coverage.conditions.append(condition._replace(decided=(file, number) in decided))
    return coverage


@deep_recursion()
def _report(source: str, arcs: Collection[Arc]) -> tuple[set[int], dict[str, Any]]:
    """Give a file's statements, and what `coverage json` says of it if these arcs have run."""
    import coverage

    with tempfile.TemporaryDirectory(prefix="bugkata-") as name:
        file, report = Path(name).resolve() / "module.py", Path(name, "report.json")
        # The text is written as UTF-8, whatever encoding its first lines name.
        file.write_text(re.sub(r"(?m)^(\s*#.*)coding[:=]", r"\1", source), encoding="utf-8")
        measured = coverage.Coverage(None, branch=True, config_file=False)
        measured.get_data().add_arcs({str(file): arcs})
        measured.json_report([str(file)], outfile=str(report))
        found: dict[str, Any] = next(iter(json.loads(report.read_bytes())["files"].values()))
        return set(measured.analysis2(str(file))[1]), found


def _first_lines(source: str) -> dict[int, int]:
    """For each line that continues a statement, give the line on which that starts."""
    first_lines: dict[int, int] = {}
    start = None
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.NEWLINE and start:
            first_lines.update(dict.fromkeys(range(start + 1, token.end[0] + 1), start))
            start = None
        elif token.string.strip() and token.type != tokenize.COMMENT:
            start = start or token.start[0]
    return first_lines

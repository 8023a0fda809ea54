"""Coverage as reports give it: as percentages, and for a kata's code line by line."""

from collections.abc import Collection, Iterable

from bugkata.engine.asserted import State
from bugkata.engine.coverage import Coverage
from bugkata.kata.manifest import Kata
from bugkata.results.model import CoverageEntry, CoveredLine
from bugkata.support.lines import lines_of
from bugkata.support.terminal import percent


def covered_lines(kata: Kata, source: str, coverage: Coverage | None) -> dict[int, CoveredLine]:
    """Give each line of each file, by its number in the whole `source`."""
    coverage = coverage or Coverage(set(), set(), {}, set(), {})
    starts, lines = kata.code(source).lines_above, dict[int, CoveredLine]()
    for file, code in kata.split(source).items():
        for number, text in enumerate(lines_of(code), 1):
            line = starts[file] + number
            lines[line] = {
                "file": file,
                "number": number,
                "text": text,
                "statement": line in coverage.statements,
                "run_by": coverage.run_by.get(line),
                "untaken": [],
                "undecided": [],
            }
    for start, end in sorted(coverage.branches - coverage.taken):
        lines[start]["untaken"].append(lines[end]["number"] if end > 0 else end)
    for condition in coverage.conditions:
        if not condition.decided and coverage.statement_at(condition.line) in coverage.run_by:
            lines[condition.line]["undecided"].append(source[condition.start : condition.end])
    return lines


def coverage_entry(files: Collection[Coverage]) -> CoverageEntry:
    lines = [line in file.run_by for file in files for line in file.statements]
    branches = [branch in file.taken for file in files for branch in file.branches]
    return {"line": _share(lines), "branch": _share(branches)}


def condition_share(*files: Coverage) -> float | None:
    """Give the percentage of conditions that decided a result, or None if the code has none."""
    decided = [condition.decided for file in files for condition in file.conditions]
    return _share(decided) if decided else None


def asserted_share(states: Iterable[State]) -> float:
    return _share([state == "checked" for state in states])


def _share(hits: list[bool]) -> float:
    return percent(sum(hits), len(hits))

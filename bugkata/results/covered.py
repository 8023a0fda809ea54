"""A kata's code line by line with its coverage, whether it is the learner's or the correct code."""

from bugkata.engine.coverage import Coverage
from bugkata.kata.manifest import Kata
from bugkata.results.shapes import CoveredLine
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
    for each in coverage.conditions:
        if not each.decided and coverage.statement_at(each.line) in coverage.run_by:
            lines[each.line]["undecided"].append(source[each.start : each.end])
    return lines


def condition_share(coverage: Coverage) -> float | None:
    """Give the percentage of conditions that decided a result, or None if the code has none."""
    decided = [each.decided for each in coverage.conditions]
    return percent(sum(decided), len(decided)) if decided else None

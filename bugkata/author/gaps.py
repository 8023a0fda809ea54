"""Gaps in a new kata's reference suite: varied calls that show a change which it misses.

A varied call may break what the assignment lets one assume, so each is only a proposal.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bugkata.author.rewrites import REWORDED
from bugkata.engine.baseline import Baseline
from bugkata.grade.runs import trial_of
from bugkata.kata.manifest import Kata
from bugkata.offers import search
from bugkata.run.messages import COLLECTION
from bugkata.source import testfile
from bugkata.source.code import SourceFile
from bugkata.source.edit import Edit
from bugkata.support.lines import diff

FILE = "gaps.py"
_MOST_SURVIVORS = 150
_PREFACE = """\
Gaps in the reference suite. No command reads this file.

Each test passes on the correct code. Its call may be one that the assignment does not allow, so
read it. To accept it, move it and its imports to a file in tests/. Otherwise, delete it.
"""


class Gap(NamedTuple):
    test: str
    """A whole test file."""
    why: str


def find(
    baseline: Baseline, kata: Kata, solution_names: Sequence[str], unnoticed: Sequence[str]
) -> list[Gap]:
    """Search for a test for each other solution, and for each source that no test fails on."""
    sources, changes = kata.split(kata.fixed), list(_changes(kata, solution_names, unnoticed))
    recordings = [baseline.calls(key) for key in (COLLECTION, *baseline.tests)]
    modules = [
        search.SearchedModule(file.removesuffix(".py"), file, source, recordings)
        for file, source in sources.items()
    ]
    files = {name: text.encode() for name, text in {**kata.given, **sources}.items()}
    survivors = [
        search.Survivor(
            list(sources).index(edit.file), edit, search.recordings_that_run(baseline, edit)
        )
        for edit, _ in changes
    ]
    findings = search.find(
        baseline.runner.pool, search.SearchedProject(files, ["."], modules), survivors
    )
    reasons: dict[str, str] = {}
    for finding, (_, why) in zip(findings, changes, strict=True):
        if finding.test:
            reasons.setdefault(finding.test, why)
    named = testfile.with_free_names(reasons, [test.id for test in baseline.tests.values()])
    return [Gap(named[test], why) for test, why in reasons.items()]


def _changes(
    kata: Kata, solution_names: Sequence[str], unnoticed: Sequence[str]
) -> Iterator[tuple[Edit, str]]:
    """Yield each change that the suite does not notice, with words for the author."""
    for name, solution in zip(solution_names, kata.solutions, strict=True):
        why = f"The solution {name} answers otherwise. To accept this test, take that solution out."
        if name != REWORDED:  # It differs only in its messages.
            yield from ((edit, why) for edit in trial_of(kata, solution).edits)
    correct = SourceFile(kata.fixed)
    for source in list(dict.fromkeys(unnoticed))[:_MOST_SURVIVORS]:
        file, line = kata.place(kata.fixed, correct.first_line(source))
        why = f"No test notices this change to line {line} of {file}:\n{diff(kata.fixed, source)}"
        yield from ((edit, why) for edit in trial_of(kata, source).edits)


def as_file(gaps: list[Gap]) -> str:
    return testfile.joined([gap.test for gap in gaps], _PREFACE, comments=dict(gaps))

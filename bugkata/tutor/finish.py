"""The finish line: no bug is left in the learner's code, and each has a test."""

import contextlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from bugkata.support.problem import Problem
from bugkata.tutor import hints, lesson, path, record, workspace
from bugkata.tutor.standing import TESTED, Standing
from bugkata.tutor.suite_source import SuiteSource, without_case


@dataclass
class Ending:
    idea: str
    bug: str | None
    """The title of the bug that `test` catches."""
    test: str | None
    code: str
    """The source of that test."""
    full_hints: int
    next_kata: str | None


def is_finished(standing: Standing) -> bool:
    is_correct = standing.check.correct and not standing.red
    return is_correct and all(state == TESTED for _, state in standing.defects())


def most_specific_first(standing: Standing, tests: list[str]) -> list[str]:
    """Sort tests by how few known bugs they catch. The first is the most about any one of them."""
    catches = Counter(test for each in standing.grade.bugs for test in each.caught_by)
    return sorted(tests, key=catches.__getitem__)


def reach(standing: Standing, source: SuiteSource, folder: Path) -> Ending:
    """Note in a workspace that it is finished, and sum it up."""
    kept, next_kata = record.read(folder / record.FILE), None
    if workspace.at(folder):
        if not kept.finished:
            kept.finished = True
            with contextlib.suppress(Problem):  # A read-only workspace can still be graded.
                record.write(folder / record.FILE, kept)
        upcoming = path.upcoming(path.stops(folder.resolve().parent))
        next_kata = upcoming.name if upcoming else None
    ending = Ending(
        standing.grade.kata.teaches, None, None, "", hints.count_full(kept.taken), next_kata
    )
    if bugs := standing.defects():
        first, _ = bugs[0]
        test = most_specific_first(standing, first.caught_by)[0]
        ending.bug, ending.test = first.bug.title, without_case(test)
        ending.idea = lesson.load(standing.grade.kata).ideas.get(first.bug.id, ending.idea)
        ending.code = source.quote(test)
    return ending

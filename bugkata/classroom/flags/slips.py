"""Finding one slip that makes many tests invalid, such as expecting a message's exact words."""

import re
from collections import defaultdict

from bugkata.classroom.course.rubric import Rubric
from bugkata.classroom.marking.result import Result
from bugkata.results.shapes import TestEntry
from bugkata.support.terminal import count, some

_LEAST_TESTS = 3
_LEAST_SHARE = 0.25
"""Two tests are enough if they are this share of the suite."""
_LEAST_LOSS = 10
"""What the missed bugs must be worth, out of 100."""

_PLACE = re.compile(r".+, line \d+: ")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|<[^>]*>""")


def repeated_slip(result: Result, rubric: Rubric) -> str | None:
    """Describe the commonest cause of invalid tests, if it may have cost many marks."""
    by_cause: dict[str, dict[str, TestEntry]] = defaultdict(dict)
    for test in result.tests:
        if test["status"] == "invalid":
            by_cause[_shape(_error(test))].setdefault(_function(test), test)
        if test["misreads"]:
            by_cause[f"misreads {test['misreads']}"].setdefault(_function(test), test)
    alike = max(by_cause.values(), key=len, default={})
    written = len({_function(test) for test in result.tests})
    is_repeated = len(alike) >= _LEAST_TESTS or len(alike) >= max(2, _LEAST_SHARE * written)
    missed = [bug for bug in rubric.bugs if not result.caught(bug.id)]
    if not is_repeated or sum(map(rubric.worth, missed)) < _LEAST_LOSS:
        return None
    names = some([name.rpartition("::")[2] for name in alike])
    return (
        f"One slip seems to make {len(alike)} of its {count(written, 'test')} invalid ({names}), "
        f"and it misses {count(len(missed), 'bug')}: {_error(next(iter(alike.values())))[:200]}"
    )


def _function(test: TestEntry) -> str:
    """The cases of one parametrized test count as one."""
    return test["id"].partition("[")[0]


def _error(test: TestEntry) -> str:
    """Give the first line of what went wrong. It follows the test's own line, if that is quoted."""
    lines = (test["reason"] or "").splitlines() or [""]
    for number, line in enumerate(lines[:-1]):
        if _PLACE.match(line):
            return lines[number + 1]
    return lines[0]


def _shape(error: str) -> str:
    """Blank out quoted text, so that two wrong wordings look alike. Numbers stay."""
    return _QUOTED.sub("''", error)

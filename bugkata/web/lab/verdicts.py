"""All that a lab keeps of a run on the correct code, on a bug or on the kata's own tests.

The learner's code can read whatever shares its process, and can write it into a test's id, a
failure, a warning or a recorded call. So no text is copied from such a run. Every string here is
the kata author's, or the id of a test in the learner's run on their own code.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from msgspec import Struct

from bugkata.grade.check import Check
from bugkata.grade.grading import Grade, Miss
from bugkata.kata.manifest import Kata
from bugkata.tutor.suite_source import without_case
from bugkata.web.view import Place, failure_place

UNKNOWN_TEST = "a test that does not exist on your code"


class TestVerdict(Struct):
    status: Literal["valid", "invalid", "skipped"]
    wrong: bool
    """It fails on every correct solution, and not just on some."""
    failed_at: Place | None
    misreads: str | None
    """The id of a rule."""


class BugVerdict(Struct):
    caught_by: list[str]
    overlooked_by: list[str]
    miss: Miss | None


class SuiteVerdicts(Struct):
    version: str
    """Of the tests."""
    tests: dict[str, TestVerdict] = {}
    """It is empty if the suite could not be graded."""
    bugs: dict[str, BugVerdict] = {}
    tampering: bool = False

    def of(self, test: str) -> TestVerdict | None:
        return self.tests.get(test) or self.tests.get(without_case(test))


class CodeVerdicts(Struct):
    version: str
    """Of the learner's code."""
    remaining: list[str]
    """The ids of the bugs that are still in it."""
    has_other_bugs: bool
    broken_rules: list[str]
    """The rules that those other bugs break, where that is known."""
    examined: bool
    tampering: bool = False


def of_suite(
    version: str, graded: Grade, known_tests: Collection[str], texts: Mapping[str, str]
) -> SuiteVerdicts:
    """`known_tests` are the ids in the run on the learner's own code. `texts` are their files."""
    known = {test: test for test in [*known_tests, *map(without_case, known_tests)]}

    def public(test: str) -> str:
        """A case that exists only on the correct code goes by the name of its function."""
        return known.get(test) or known.get(without_case(test)) or UNKNOWN_TEST

    def all_public(tests: Iterable[str]) -> list[str]:
        return sorted(set(map(public, tests)))

    verdicts = SuiteVerdicts(version, tampering=bool(graded.tampering))
    # The invalid ones come last, so that they win where several cases share a name.
    for test in sorted(graded.tests, key=lambda test: test.status == "invalid"):
        rule = graded.misreads.get(test.id)
        verdicts.tests[public(test.id)] = TestVerdict(
            status=test.status,
            wrong=test.wrong,
            failed_at=failure_place(test.reason or "", texts),
            misreads=rule if rule in graded.kata.rules else None,
        )
    for each in graded.bugs:
        caught_by, overlooked_by = all_public(each.caught_by), all_public(each.overlooked_by)
        verdicts.bugs[each.bug.id] = BugVerdict(caught_by, overlooked_by, each.miss)
    return verdicts


def of_code(version: str, kata: Kata, checked: Check) -> CodeVerdicts:
    broken = {finding["rule"] for finding in checked.findings}
    return CodeVerdicts(
        version=version,
        remaining=[bug.id for bug in checked.remaining],
        has_other_bugs=bool(broken),
        broken_rules=[rule for rule in kata.rules if rule in broken],
        examined=not checked.message,
        tampering=bool(checked.tampering),
    )

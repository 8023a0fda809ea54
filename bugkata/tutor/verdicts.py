"""What grading has found out about a learner's tests and code, as plain data.

A lab stores these, so a new field needs a default.
"""

from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct

from bugkata.calls.comparer import Finding
from bugkata.grade.check import Check
from bugkata.grade.grading import Grade, Miss
from bugkata.kata.manifest import Kata
from bugkata.tutor.flaws import Flaw
from bugkata.tutor.suite_source import Place, SuiteSource, failure_place, without_case

UNKNOWN_TEST = "a test that does not exist on your code"


class TestVerdict(Struct):
    status: Literal["valid", "invalid", "skipped"]
    wrong: bool
    """It fails on every correct solution, and not just on some."""
    failed_at: Place | None
    misreads: str | None
    """The id of a rule."""
    version: str = ""
    """Of this one test."""
    reason: str = ""
    is_example: bool = False
    """It is known to be no property: Hypothesis does not make up its inputs."""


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
    flaws: list[Flaw] = []
    survivors: list[tuple[str, Finding]] | None = None
    """The mutants that no test kills, each by its name. None if the mutants were not run."""


class CodeVerdicts(Struct):
    version: str
    """Of the learner's code."""
    remaining: list[str]
    """The ids of the bugs that it began with, and still has."""
    has_other_bugs: bool
    examined: bool
    tampering: bool = False
    findings: list[Finding] = []
    """Those other bugs."""
    message: str = ""
    """Why it could not be examined."""

    @property
    def correct(self) -> bool:
        return self.examined and not (self.remaining or self.has_other_bugs)


def of_suite(
    graded: Grade, source: SuiteSource, flaws: list[Flaw], version: str = ""
) -> SuiteVerdicts:
    verdicts = SuiteVerdicts(version, tampering=bool(graded.tampering), flaws=flaws)
    baseline = graded.baseline
    assert baseline
    examples = {
        baseline.verdicts[key].id for key, ran in baseline.tests.items() if not ran.is_property
    }
    for test in graded.tests:
        verdicts.tests[test.id] = TestVerdict(
            status=test.status,
            wrong=test.wrong,
            failed_at=failure_place(test.reason or "", source.texts),
            misreads=graded.misreads.get(test.id),
            reason=test.reason or "",
            is_example=test.id in examples,
        )
    for result in graded.bugs:
        verdict = BugVerdict(result.caught_by, result.overlooked_by, result.miss)
        verdicts.bugs[result.bug.id] = verdict
    if graded.mutants is not None:
        survivors = [(mutant["name"], mutant["finding"]) for mutant in graded.survivors]
        verdicts.survivors = [(name, finding) for name, finding in survivors if finding]
    return verdicts


def of_code(checked: Check, findings: list[Finding], version: str = "") -> CodeVerdicts:
    return CodeVerdicts(
        version=version,
        remaining=[bug.id for bug in checked.remaining],
        has_other_bugs=bool(findings),
        examined=not checked.message,
        tampering=bool(checked.tampering),
        findings=findings,
        message=checked.message or "",
    )


def redacted_suite(
    verdicts: SuiteVerdicts, kata: Kata, own_tests: Collection[str], source: SuiteSource
) -> SuiteVerdicts:
    """Copy verdicts for a lab, without any text of the runs that they come from.

    The learner's code can read whatever shares its process, and can write it into a test's id or
    a failure. So each string of the copy is the kata author's, or is one of `own_tests`: the ids
    in a run on the learner's own code.
    """
    known = {test: test for test in [*own_tests, *map(without_case, own_tests)]}

    def public(test: str) -> str:
        """A case that exists only on the correct code goes by the name of its function."""
        return known.get(test) or known.get(without_case(test)) or UNKNOWN_TEST

    def all_public(tests: Iterable[str]) -> list[str]:
        return sorted(set(map(public, tests)), key=[*known, UNKNOWN_TEST].index)

    copy = SuiteVerdicts(verdicts.version, tampering=verdicts.tampering)
    # The invalid ones come last, so that they win where several cases share a name.
    for test, verdict in sorted(verdicts.tests.items(), key=lambda p: p[1].status == "invalid"):
        copy.tests[public(test)] = TestVerdict(
            status=verdict.status,
            wrong=verdict.wrong,
            failed_at=verdict.failed_at,
            misreads=verdict.misreads if verdict.misreads in kata.rules else None,
            version=source.version(public(test)),
            is_example=verdict.is_example,
        )
    for name, bug in verdicts.bugs.items():
        caught_by, overlooked_by = all_public(bug.caught_by), all_public(bug.overlooked_by)
        copy.bugs[name] = BugVerdict(caught_by, overlooked_by, bug.miss)
    copy.flaws = [Flaw(flaw.kind, public(flaw.test), flaw.name) for flaw in verdicts.flaws]
    return copy


def redacted_code(verdicts: CodeVerdicts, kata: Kata) -> CodeVerdicts:
    """Copy verdicts for a lab. Of a bug, only its rule is kept, and whether it is new."""
    findings = [
        Finding(
            rule=finding["rule"] if finding["rule"] in kata.rules else "",
            witness="",
            message="",
            symptom=None,
            introduced=finding.get("introduced", False),
        )
        for finding in verdicts.findings
    ]
    return CodeVerdicts(
        version=verdicts.version,
        remaining=verdicts.remaining,
        has_other_bugs=verdicts.has_other_bugs,
        examined=verdicts.examined,
        tampering=verdicts.tampering,
        findings=findings,
    )

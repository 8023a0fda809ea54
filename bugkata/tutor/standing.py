"""Where a learner stands: what their tests do on their own code, and the state of each bug."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bugkata.calls.steps import Step
from bugkata.engine import coverage
from bugkata.engine.baseline import Baseline
from bugkata.grade.check import Check
from bugkata.grade.grading import BugResult, Grade
from bugkata.grade.runs import coverage_in_text
from bugkata.run.messages import COLLECTION
from bugkata.run.runner import Run

HIDDEN, EXPOSED = "hidden", "exposed"
TESTED, UNTESTED = "fixed with a test", "fixed without a test"


class EndlessCall(NamedTuple):
    calls: list[str]
    """The last of them never returns."""
    lines: list[int]
    """The lines that were under way, the outermost first."""


@dataclass
class Standing:
    """Tests are named by their keys, as in the baseline."""

    grade: Grade
    check: Check
    source: str
    """The learner's code."""
    run: Run = field(default_factory=Run)
    """The suite on that code, as far as the first test that hangs."""
    hang: EndlessCall | None = None

    @property
    def baseline(self) -> Baseline:
        assert self.grade.baseline
        return self.grade.baseline

    @property
    def red(self) -> list[str]:
        """List the valid tests that fail on code that loads."""
        return self.baseline.failing(self.run) if self.hang or not self.check.message else []

    @property
    def green(self) -> list[str]:
        passed = {key for key, outcome in self.run.tests.items() if outcome.status == "passed"}
        return [key for key in self.baseline.tests if key in passed and key in self.baseline.valid]

    def name(self, key: str) -> str:
        verdict = self.baseline.verdicts.get(key)
        return verdict.id if verdict else self.baseline.suite.shown(self.run.tests[key].id)

    def calls(self, key: str) -> list[Step]:
        """Give a test's calls with the correct code's answers, if all were recorded."""
        return [] if key in self.baseline.gaps else self.baseline.calls(key)

    def coverage(self) -> coverage.Coverage | None:
        """Measure what the valid tests run of the learner's own code, if all of them ran."""
        if self.check.message or self.run.stopped or COLLECTION not in self.run.traces:
            return None
        ids = {key: self.name(key) for key in self.baseline.valid}
        return coverage_in_text(self.grade.kata, self.source, self.run.traces, ids)

    def defects(self) -> list[tuple[BugResult, str]]:
        """List the bugs that the learner's code began with, each with its state."""
        return [(each, self.state(each)) for each in self.grade.bugs if each.bug.inherited]

    def state(self, each: BugResult) -> str:
        if each.bug in self.check.remaining:
            return EXPOSED if each.caught_by else HIDDEN
        return TESTED if each.caught_by else UNTESTED

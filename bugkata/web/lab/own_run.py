"""The learner's tests on the learner's code, before any answer has entered the sandbox.

This is the only run of a lab whose text the learner gets to read.
"""

from dataclasses import dataclass, field

from bugkata.engine.coverage import Arc, Coverage
from bugkata.grade.runs import arcs_in_text, coverage_in_text, run_on_source
from bugkata.isolate.pool import Pool
from bugkata.kata.manifest import Kata
from bugkata.run.messages import COLLECTION, NotRun, Outcome, Request
from bugkata.run.runner import Run, Runner
from bugkata.source.subject import Variant
from bugkata.suite.staging import Suite
from bugkata.tutor import suspects
from bugkata.web.view import syntax_error


@dataclass
class OwnRun:
    kata: Kata
    suite: Suite
    source: str
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """By the id that the learner knows."""
    trouble: str = ""
    """Why the tests or the code could not be loaded."""
    run: Run = field(default_factory=Run)

    @property
    def hung(self) -> list[str]:
        return [test for test, outcome in self.outcomes.items() if outcome.status == "stopped"]

    def coverage(self, tests: list[str]) -> Coverage | None:
        if self.trouble or self.hung or COLLECTION not in self.run.traces:
            return None
        ids = {self.outcomes[test].key: test for test in tests}
        return coverage_in_text(self.kata, self.source, self.run.traces, ids)

    def suspect_lines(self, red: str, green: list[str]) -> list[int]:
        """Rank the lines that a red test runs. Those that green tests run too come later."""
        ranked = suspects.rank(self.source, [self._arcs(red)], list(map(self._arcs, green)), None)
        return [suspect.line for suspect in ranked]

    def _arcs(self, test: str) -> list[Arc]:
        trace = self.run.traces.get(self.outcomes[test].key)
        return arcs_in_text(self.kata, self.source, trace.arcs) if trace else []


def run_own(pool: Pool, kata: Kata, suite: Suite, source: str) -> OwnRun:
    """The pool must be new: one that has run the correct code may still hold its text."""
    if trouble := syntax_error(kata.split(source)):
        return OwnRun(kata, suite, source, trouble=trouble)
    until_a_hang = Request(Variant(), allowances={}, most_stops=1)
    run = run_on_source(Runner(pool, suite.staged), kata, source, until_a_hang)
    broken = [_with_file(suite, each) for each in run.unrun.values() if each.status == "broken"]
    outcomes = {suite.shown(outcome.id): outcome for outcome in run.tests.values()}
    return OwnRun(kata, suite, source, outcomes, run.refusal or "\n".join(broken), run)


def _with_file(suite: Suite, unrun: NotRun) -> str:
    file = suite.shown(unrun.id)
    return unrun.reason if unrun.reason.startswith(file) else f"{file}: {unrun.reason}"

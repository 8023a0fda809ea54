"""What one run on a variant shows."""

import sys
from dataclasses import dataclass
from functools import cached_property

from bugkata.engine.baseline import Baseline
from bugkata.engine.trial import TrialResult
from bugkata.run.inputs import ALL_FUNCTIONS
from bugkata.run.messages import SESSION_END, Request, function_of
from bugkata.run.runner import Run


@dataclass(frozen=True)
class Evidence:
    baseline: Baseline
    request: Request
    run: Run

    @cached_property
    def failing(self) -> list[str]:
        """The tests that have failed and count, in the suite's order."""
        return self.baseline.failing(self.run, self.request)

    @property
    def is_conclusive(self) -> bool:
        """Whether the run itself has proved a failure, so that no other is needed.

        The child runs the first test that failed again, up to three times. Before each time, it
        puts the correct function back and sees the test pass. That is proof for a steady test.
        """
        test = self.run.ended.repeated
        is_steady = test in self.baseline.tests and test not in self.baseline.unsteady
        return self.run.ended.passes_without_swap and is_steady

    def has_recurred(self, test: str) -> bool:
        """Tell whether a test has failed more than once here, or for all of its time."""
        return self.run.ended.repeated == test or self._has_timed_out(test)

    @cached_property
    def blocked(self) -> dict[str, str]:
        """What the confinement stopped before a failure, and not on correct code, by test.

        Such a failure may be the confinement's doing, so it shows nothing about the tests.
        """
        if not (self.failing and self.run.blocked):
            return {}
        usual = set().union(*self.baseline.reference.blocked.values())
        ran, first = [*self.run.tests, SESSION_END], self.failing[0]
        later = ran[ran.index(first) + 1 :] if first in ran else []
        return {
            key: min(stopped - usual).what
            for key, stopped in self.run.blocked.items()
            if stopped - usual and key not in later
        }

    def result(self) -> TrialResult:
        agreeing = tuple(key for key in sorted(self.baseline.wrong) if self._has_passed(key))
        if not self.failing:
            return TrialResult(agreeing=agreeing)
        killer = self.failing[0]
        return TrialResult(
            tuple(self.failing), self._has_timed_out(killer), agreeing, inputs=self._inputs(killer)
        )

    def _has_passed(self, test: str) -> bool:
        return self.run.objection(test) is None

    def _has_timed_out(self, test: str) -> bool:
        return test in self.run.tests and self.run.tests[test].timed_out

    def _inputs(self, killer: str) -> frozenset[str] | None:
        """A plugin's verdict at the end may rest on anything that the whole suite does."""
        baseline, run = self.baseline, self.run
        if not baseline.suite.staged.notes_inputs or killer == SESSION_END:
            return None
        used = run.inputs - baseline.reference.collection_inputs
        used.update(sys.intern(f"test {function_of(key)}") for key in [killer, *run.tests])
        untraced = [key for key in list(run.tests)[1:] if key != run.ended.repeated]
        used.update(sys.intern(f"calls {function_of(key)}") for key in untraced)
        if killer not in run.tests:  # Its file could not be loaded.
            used.add(f"file {killer.partition('::')[0]}")
        was_traced = self.request.notes_calls and killer not in untraced
        return frozenset(used if was_traced else [*used, ALL_FUNCTIONS])

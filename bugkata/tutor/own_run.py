"""The learner's tests on the learner's own code. No answer of the kata takes part in this run."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from bugkata.calls.steps import Step
from bugkata.engine.coverage import Arc, Coverage
from bugkata.grade.runs import arcs_in_text, coverage_in_text
from bugkata.kata.manifest import Kata
from bugkata.run.messages import COLLECTION, Outcome
from bugkata.run.runner import Run
from bugkata.tutor.diagnosis import WrongCall
from bugkata.tutor.drawing import Picture
from bugkata.tutor.suspects import Spectrum
from bugkata.tutor.wrong_tests import compared_values


class EndlessCall(NamedTuple):
    calls: list[str]
    """The last of them never returns."""
    lines: list[int]
    """The lines that were under way, the outermost first."""


@dataclass
class OwnRun:
    """Tests and files are named as the learner knows them."""

    kata: Kata
    source: str = ""
    """The learner's code."""
    trouble: str = ""
    """Why that code cannot be loaded."""
    unloaded: dict[str, str] = field(default_factory=dict)
    """The test files that cannot be loaded, each with the reason."""
    tests: dict[str, Outcome] = field(default_factory=dict)
    """They go as far as the first test that hangs."""
    run: Run = field(default_factory=Run)
    green_at_the_start: Callable[[], Collection[str]] = tuple
    """Lists the tests that pass on the code that the learner began with. That may take a run."""
    hangs: dict[str, EndlessCall] = field(default_factory=dict)
    """By test, the call that never returns, if that is known."""
    pictures: dict[str, list[Picture]] = field(default_factory=dict)
    """By failing test, what the code made of its last move, if that was drawn."""
    wrong_calls: dict[str, tuple[WrongCall | None, Spectrum | None]] = field(default_factory=dict)
    """By failing test, what the answer key has found, so that it need not look again."""
    _coverage: dict[frozenset[str], Coverage] = field(default_factory=dict)

    @property
    def failing(self) -> list[str]:
        return [test for test, ended in self.tests.items() if ended.status in ("failed", "stopped")]

    def reason(self, test: str) -> str:
        outcome = self.tests[test]
        return f"It {outcome.reason}." if outcome.status == "stopped" else outcome.reason

    def calls(self, test: str) -> list[Step]:
        """Give a test's calls, with the answers of the learner's code."""
        recording = self.run.recordings.get(self.tests[test].key) if test in self.tests else None
        return recording.steps if recording else []

    def prints_its_answer(self, test: str) -> bool:
        """Tell whether a test got None from the code, and wanted what was printed."""
        printed, compared = self.tests[test].output.strip(), compared_values(self.reason(test))
        return any(None in pair and printed in map(str, pair) for pair in compared if printed)

    def coverage(self, tests: Iterable[str]) -> Coverage | None:
        """Measure what some tests run of the learner's code, if the run came to its end."""
        if self.trouble or self.run.stopped or self.hangs or COLLECTION not in self.run.traces:
            return None
        ids = {self.tests[test].key: test for test in tests}
        if (key := frozenset(ids)) not in self._coverage:
            self._coverage[key] = coverage_in_text(self.kata, self.source, self.run.traces, ids)
        return self._coverage[key]

    def spectrum(self, red: list[str], green: list[str], call: WrongCall | None) -> Spectrum:
        """Give what the tests ran. The first red one is to be explained."""

        def makes_the_call(test: str) -> bool:  # If it does not, its bug is another one.
            return not call or any(f"{call.names[0]}(" in step.code for step in self.calls(test))

        failing = [self._arcs(test, True) for test in [red[0], *filter(makes_the_call, red[1:])]]
        passing = [self._arcs(test, False) for test in green]
        return Spectrum(failing, passing)

    def _arcs(self, test: str, with_shared_fixtures: bool) -> list[Arc]:
        trace = self.run.traces.get(self.tests[test].key)
        if not trace:
            return []
        parts = [trace.arcs, trace.shared_arcs] if with_shared_fixtures else [trace.arcs]
        return [arc for part in parts for arc in arcs_in_text(self.kata, self.source, part)]

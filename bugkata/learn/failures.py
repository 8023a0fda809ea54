"""Why a test is red on the learner's board, or wrong on every board."""

from contextlib import suppress
from functools import cached_property, partial

from bugkata.calls.comparer import Candidate, in_process
from bugkata.calls.player import load
from bugkata.calls.scenarios import Scenarios, compiled
from bugkata.calls.steps import Reply, Step
from bugkata.grade.check import Unusable, scenarios_of
from bugkata.grade.subjects import listing_arcs
from bugkata.judge.coverage import Arc
from bugkata.learn import diagnosis, suspects
from bugkata.learn.diagnosis import WrongCall
from bugkata.learn.standing import Standing

_MOST_REPLAYED = 500


class Failures:
    def __init__(self, standing: Standing, board: Candidate) -> None:
        self._standing, self._board, self._kata = standing, board, standing.grade.kata

    @cached_property
    def scenarios(self) -> Scenarios:
        return scenarios_of(self._kata.reference)

    def wrong_call(self, key: str) -> WrongCall | None:
        steps, own = self._standing.calls(key), self._standing.run.recordings.get(key)
        with suppress(Unusable):
            replies = diagnosis.answers(steps, own.steps) if own else _ask(self._board, steps)
            return diagnosis.wrong_call(self.scenarios, self._board, steps, replies)
        return None

    def suspects(
        self, key: str, call: WrongCall | None, earlier: str | None
    ) -> list[suspects.Suspect]:
        """Leave out the red tests that never make the wrong call, for theirs is another fault."""
        standing, names = self._standing, call.names if call else []
        recordings = standing.run.recordings
        if key not in recordings:
            return []
        alike = [
            other
            for other in standing.red
            if other != key and other in recordings
            if not names or any(f"{names[0]}(" in step.code for step in recordings[other].steps)
        ]
        traces = standing.run.traces

        def arcs(key: str, with_fixtures: bool) -> list[Arc]:
            parts = [traces[key].arcs, traces[key].shared_arcs if with_fixtures else {}]
            return [
                arc for part in parts for arc in listing_arcs(self._kata, standing.source, part)
            ]

        red = [arcs(each, with_fixtures=True) for each in [key, *alike]]
        green = [arcs(each, with_fixtures=False) for each in standing.green if each in traces]
        return suspects.rank(standing.source, red, green, call, earlier)

    def passes_at_the_start(self, key: str) -> bool:
        """Tell whether the inherited module gives all the right answers to a test."""
        steps = self._standing.calls(key)
        if not 0 < len(steps) <= _MOST_REPLAYED:
            return False
        return not diagnosis.compare(self.scenarios, steps, _ask(self._inherited, steps))

    def fails_as_at_the_start(self, steps: list[Step]) -> bool:
        """Tell whether the board's first wrong answer to some calls is the inherited one."""
        right, old = (_ask(each, steps) for each in (self._corrected, self._inherited))
        steps = [Step(step.code, answer) for step, (answer, _) in zip(steps, right, strict=False)]
        with suppress(Unusable):
            if found := diagnosis.compare(self.scenarios, steps, _ask(self._board, steps)):
                return found.step < len(old) and old[found.step][0] == found.actual
        return False

    @property
    def _corrected(self) -> Candidate:
        return in_process(lambda: self.scenarios.fixed)

    @property
    def _inherited(self) -> Candidate:
        module = self._kata.module
        return in_process(partial(load, module, compiled(module, self._kata.buggy)))


def _ask(module: Candidate, steps: list[Step]) -> list[Reply]:
    return next(iter(module([steps[:_MOST_REPLAYED]], 1)), [])

"""Why a test is red on the learner's board, or wrong on every board."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial

from bugkata.calls.comparer import Candidate, in_process
from bugkata.calls.player import load
from bugkata.calls.scenarios import Scenarios, compiled
from bugkata.calls.steps import Reply, Step
from bugkata.grade.check import Unusable, scenarios_of
from bugkata.grade.grading import Grade
from bugkata.learn import diagnosis, suspects
from bugkata.learn.diagnosis import WrongCall
from bugkata.learn.standing import Standing

_MOST_REPLAYED = 500
_MOST_BELIEFS = 10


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
        red = [[*recordings[each].arcs, *recordings[each].fixture_arcs] for each in [key, *alike]]
        green = [recordings[each].arcs for each in standing.green if each in recordings]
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


def beliefs(graded: Grade, name_rules: bool) -> Iterator[tuple[str, str]]:
    """For the first few wrong tests, by id, tell what the rules made of their calls."""
    assert graded.baseline
    wrong = [
        verdict.id
        for key, verdict in graded.baseline.verdicts.items()
        if verdict.wrong and key not in graded.baseline.gaps and graded.recordings.get(verdict.id)
    ]
    for test in wrong[:_MOST_BELIEFS]:
        scenarios, steps = scenarios_of(graded.kata.reference), graded.recordings[test]
        if text := diagnosis.belief(scenarios, steps, lambda rule: f": {rule}" * name_rules):
            yield test, text


def _ask(module: Candidate, steps: list[Step]) -> list[Reply]:
    return next(iter(module([steps[:_MOST_REPLAYED]], 1)), [])

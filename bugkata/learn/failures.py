"""Why a test is red on the learner's code: the call that goes wrong, and the lines to suspect."""

from contextlib import suppress

from bugkata.calls.comparer import Candidate
from bugkata.calls.scenarios import Scenarios
from bugkata.calls.steps import Reply, Step
from bugkata.grade.check import Unusable, scenarios_of
from bugkata.grade.subjects import listing_arcs
from bugkata.judge.coverage import Arc
from bugkata.kata.manifest import Kata
from bugkata.learn import diagnosis, suspects
from bugkata.learn.diagnosis import WrongCall
from bugkata.learn.standing import Standing

_MOST_REPLAYED = 500


def scenarios_if_any(kata: Kata) -> Scenarios | None:
    """Only a kata with scenarios is made to be called in this process. Others may write files."""
    return scenarios_of(kata.reference) if kata.scenarios else None


class Failures:
    def __init__(self, standing: Standing, board: Candidate) -> None:
        self._standing, self._board, self._kata = standing, board, standing.grade.kata

    def wrong_call(self, key: str) -> WrongCall | None:
        steps, own = self._standing.calls(key), self._standing.run.recordings.get(key)
        with suppress(Unusable):
            replies = diagnosis.answers(steps, own.steps) if own else self._ask(steps)
            return diagnosis.wrong_call(scenarios_if_any(self._kata), self._board, steps, replies)
        return None

    def suspects(
        self, key: str, call: WrongCall | None, earlier: str | None
    ) -> list[suspects.Suspect]:
        """Leave out the red tests that never make the wrong call, for theirs is another bug."""
        standing, run = self._standing, self._standing.run
        if key not in run.recordings or key not in run.traces:
            return []

        def makes_the_call(other: str) -> bool:
            steps = run.recordings[other].steps
            return not call or any(f"{call.names[0]}(" in step.code for step in steps)

        others = [each for each in standing.red if each != key and each in run.recordings]
        red = [self._arcs(each, True) for each in [key, *filter(makes_the_call, others)]]
        green = [self._arcs(each, False) for each in standing.green if each in run.traces]
        return suspects.rank(standing.source, red, green, call, earlier)

    def _arcs(self, key: str, with_shared_fixtures: bool) -> list[Arc]:
        trace, source = self._standing.run.traces[key], self._standing.source
        parts = [trace.arcs, trace.shared_arcs] if with_shared_fixtures else [trace.arcs]
        return [arc for part in parts for arc in listing_arcs(self._kata, source, part)]

    def _ask(self, steps: list[Step]) -> list[Reply]:
        return next(iter(self._board([steps[:_MOST_REPLAYED]], 1)), [])

"""Examining the learner's code: the call that goes wrong, and the lines to suspect."""

from contextlib import suppress
from functools import cached_property, partial

from bugkata.calls.comparer import Candidate, gets_right, in_process
from bugkata.calls.player import load
from bugkata.calls.probes import Probes
from bugkata.calls.scenarios import Scenarios, compiled
from bugkata.calls.steps import Reply, Step
from bugkata.engine.coverage import Arc
from bugkata.grade.by_scenarios import scenarios_of
from bugkata.grade.remote_code import Unusable
from bugkata.grade.runs import arcs_in_text
from bugkata.kata.manifest import Kata
from bugkata.kata.witnesses import needs_pytest
from bugkata.tutor import diagnosis, suspects
from bugkata.tutor.diagnosis import WrongCall
from bugkata.tutor.drawing import Artist, Picture
from bugkata.tutor.standing import Standing

_MOST_REPLAYED = 500


def scenarios_if_any(kata: Kata) -> Scenarios | None:
    """Only a kata with scenarios is made to be called in this process. Others may write files."""
    return scenarios_of(kata.reference) if kata.scenarios else None


def in_this_process(kata: Kata, source: str) -> Candidate:
    """Make a candidate of one of the kata's own sources."""
    return in_process(partial(load, kata.module, compiled(kata.module, source)))


class Failures:
    def __init__(self, standing: Standing, board: Candidate) -> None:
        self._standing, self._board, self._kata = standing, board, standing.grade.kata

    @cached_property
    def scenarios(self) -> Scenarios | None:
        return scenarios_if_any(self._kata)

    def wrong_call(self, key: str) -> WrongCall | None:
        steps, own = self._standing.calls(key), self._standing.run.recordings.get(key)
        with suppress(Unusable):
            replies = diagnosis.answers(steps, own.steps) if own else self._ask(steps)
            return diagnosis.wrong_call(self.scenarios, self._board, steps, replies)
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

    def try_out(self, body: str) -> tuple[bool, list[Step]]:
        """Tell whether a witness passes on the learner's code, and give its calls."""
        if not self.scenarios or needs_pytest(body):
            return False, []
        try:
            return Probes(self.scenarios.fixed, self._board).run([body])[0]
        except Unusable:
            return False, []

    def wrong_call_in(self, lines: list[str]) -> WrongCall | None:
        """Find where the learner's code goes wrong in some calls, if it does."""
        scenarios = self.scenarios
        steps = [Step(each.code, each.answer) for each in diagnosis.with_states(scenarios, lines)]
        try:
            replies = self._ask(steps) if steps else []
            return diagnosis.wrong_call(scenarios, self._board, steps, replies)
        except Unusable:
            return None

    def goes_wrong_in(self, key: str) -> bool:
        """Tell whether the learner's code gets a test's calls wrong, even if the test passes."""
        lines = [step.code for step in self._standing.calls(key)]
        steps = diagnosis.with_states(self.scenarios, lines)
        try:
            return bool(steps) and not gets_right(self._board, steps)
        except Unusable:
            return False

    def draw(self, lines: list[str]) -> list[Picture]:
        """Draw what the rules and the learner's code make of the last of some calls."""
        if not self.scenarios:
            return []
        try:
            return Artist(self._kata, self.scenarios.fixed).wrong_code(lines, self._board)
        except Unusable:
            return []

    def has_several_right_answers(self, lines: list[str]) -> bool:
        """Tell whether another correct solution answers some calls differently."""
        steps = diagnosis.with_states(self.scenarios, lines)
        others = (in_this_process(self._kata, source) for source in self._kata.solutions)
        return bool(steps) and not all(gets_right(other, steps) for other in others)

    def _arcs(self, key: str, with_shared_fixtures: bool) -> list[Arc]:
        trace, source = self._standing.run.traces[key], self._standing.source
        parts = [trace.arcs, trace.shared_arcs] if with_shared_fixtures else [trace.arcs]
        return [arc for part in parts for arc in arcs_in_text(self._kata, source, part)]

    def _ask(self, steps: list[Step]) -> list[Reply]:
        return next(iter(self._board([steps[:_MOST_REPLAYED]], 1)), [])

"""The evidence for a step that only the correct code can give: wrong calls, and right answers.

This replays a test's recorded calls in this process, and quotes what the rules make of them. So
it is for a learner on their own machine. A lab and a class give the tutor no answer key.
"""

from contextlib import suppress
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path

from bugkata.calls.comparer import Finding, gets_right, in_this_process
from bugkata.calls.operators import natural
from bugkata.calls.probes import Probes
from bugkata.calls.scenarios import Scenarios
from bugkata.calls.steps import ANY, Difference, Raised, Reply, Step, value_of
from bugkata.grade.by_scenarios import scenarios_of
from bugkata.grade.grading import Grade
from bugkata.grade.remote_code import RemoteCode, Unusable
from bugkata.kata.manifest import Kata
from bugkata.kata.witnesses import needs_pytest
from bugkata.support import files
from bugkata.tutor import diagnosis, wrong_tests
from bugkata.tutor.assess import Assessor, find_hang
from bugkata.tutor.diagnosis import WrongCall
from bugkata.tutor.drawing import Artist, Picture
from bugkata.tutor.own_run import EndlessCall, OwnRun
from bugkata.tutor.suspects import Spectrum
from bugkata.tutor.wrong_tests import Explanation

_MOST_REPLAYED = 500
_MOST_SCENARIOS = 200
_MOST_QUOTED = 2


class AnswerKey:
    def __init__(self, assessor: Assessor, graded: Grade, main: Path | None) -> None:
        """`main` is the learner's main module. Only `misreading` can do without it."""
        self._assessor, self._graded, self._main = assessor, graded, main
        self._kata = assessor.kata

    @cached_property
    def _scenarios(self) -> Scenarios | None:
        """Only a kata with scenarios is made to be called here. Others may write files."""
        return scenarios_of(self._kata.reference) if self._kata.scenarios else None

    @cached_property
    def _code(self) -> RemoteCode:
        assert self._main
        return self._assessor.remote_code(self._main)

    def recorded(self, test: str) -> list[Step]:
        """Give a test's calls with the correct code's answers, as far as they were recorded."""
        return self._graded.recordings.get(test, [])

    def calls(self, test: str) -> list[Step]:
        """Give a test's calls only if they are all that it does with the code."""
        return [] if test in self._partly_recorded else self.recorded(test)

    @cached_property
    def _partly_recorded(self) -> set[str]:
        baseline = self._graded.baseline
        assert baseline
        if "gaps" not in vars(baseline):  # The pool of an earlier save may be closed by now.
            baseline = baseline.on(self._assessor.pool)
        return {verdict.id for key, verdict in baseline.verdicts.items() if key in baseline.gaps}

    def diagnose(self, test: str, own: OwnRun) -> tuple[WrongCall | None, Spectrum | None]:
        """Find the call at which the learner's code goes wrong in a test, and trace it."""
        if test not in own.wrong_calls:
            call = self._wrong_call(test, own.calls(test))
            own.wrong_calls[test] = call, self._spectrum(call) if call else None
        return own.wrong_calls[test]

    def _wrong_call(self, test: str, own: list[Step]) -> WrongCall | None:
        steps = self.calls(test)
        with suppress(Unusable):
            replies = diagnosis.answers(steps, own) if own else self._ask(steps)
            return diagnosis.wrong_call(self._scenarios, self._code, steps, replies)
        return None

    def wrong_call_in(self, witness: str) -> WrongCall | None:
        """Find where the learner's code goes wrong in one of the kata's own tests."""
        lines = diagnosis.as_people_write(self._try_out(witness)[1])
        right = diagnosis.with_states(self._scenarios, lines)
        steps = [Step(step.code, step.answer) for step in right]
        with suppress(Unusable):
            replies = self._ask(steps) if steps else []
            return diagnosis.wrong_call(self._scenarios, self._code, steps, replies)
        return None

    def _spectrum(self, call: WrongCall) -> Spectrum | None:
        """Give the lines of a wrong call, beside those of the kata's own calls of its function."""
        if not (self._main and self._scenarios and call.names[0]):
            return None
        own = self._code.arcs([list(call.lines)])
        if not (own and own[0][-1]):
            return None
        others = self._assessor.spectrum(self._main, call.names[0])
        return Spectrum([own[0][-1], *others.failed], others.passed)

    def hang_in(self, witness: str) -> EndlessCall | None:
        return find_hang(self._code, self._try_out(witness)[1])

    def bug_behind(self, probe: str) -> Finding | None:
        """The check distrusts a probe that passes only because a method of it does nothing."""
        assert self._main
        if not self._try_out(probe)[0]:
            return None
        return next(iter(self._assessor.check(self._main, thorough=True).findings), None)

    def goes_wrong_in(self, test: str) -> bool:
        """Tell whether the learner's code gets a test's calls wrong, even if the test passes."""
        steps = diagnosis.with_states(self._scenarios, [step.code for step in self.calls(test)])
        with suppress(Unusable):
            return bool(steps) and not gets_right(self._code, steps)
        return False

    def draw(self, call: WrongCall) -> list[Picture]:
        """Draw what the rules and the learner's code make of a call."""
        if self._scenarios:
            with suppress(Unusable):
                artist = Artist(self._kata)
                return artist.wrong_code(list(call.lines), self._scenarios.fixed, self._code)
        return []

    def has_several_right_answers(self, call: WrongCall) -> bool:
        """Tell whether another correct solution answers a call differently."""
        steps = diagnosis.with_states(self._scenarios, list(call.lines))
        others = (in_this_process(self._kata.module, text) for text in self._kata.solutions)
        return bool(steps) and not all(gets_right(other, steps) for other in others)

    def misreading(self, test: str, reason: str, name_rules: bool) -> Explanation | None:
        """Tell what the rules made of a wrong test's calls. It failed after the last of them."""
        scenarios, steps = self._scenarios, self.recorded(test)
        if not steps:
            return None
        lines = diagnosis.bearing_on_the_last([step.code for step in steps])
        right = diagnosis.with_states(scenarios, lines) if scenarios else steps[-len(lines) :]
        if not right:
            return None
        lines, later = [step.code for step in right], range(1, len(right))
        changes = [n for n in later if right[n].state != right[n - 1].state]
        refusals = [n for n in later if self._is_refused(right[n - 1], right[n])]
        sentences = []
        if scenarios and refusals:
            number = next((n for n in refusals if n > max(changes, default=0)), refusals[0])
            rule = scenarios.rule(lines, Difference(number, "", right[number].answer, ANY))
            named = f": see '{rule}'" if name_rules else ""
            sentences.append(f"By the rules, {lines[number]} is refused{named}.")
        expected = _disputed(right, reason)
        for number, value in islice(expected.items(), _MOST_QUOTED):
            call, answer = natural(lines[number]), right[number].answer
            sentences.append(f"By the rules, {call} gives {answer}, not {value!r}.")
        about_errors, example = _about_errors(self._kata, right, reason)
        sentences += about_errors
        acted, pictures = max([*changes, *refusals], default=0), []
        if scenarios and acted:
            believed = {lines[n].partition(".")[2]: v for n, v in expected.items() if n > acted}
            pictures = Artist(self._kata).wrong_test(lines[: acted + 1], scenarios.fixed, believed)
        if pictures and not example:
            sentences.append(f"This is what the rules make of {lines[acted]}.")
        text = diagnosis.readable("\n".join(sentences), lines)
        return Explanation(text, example, pictures=pictures) if text else None

    def _is_refused(self, before: Step, step: Step) -> bool:
        """Tell whether a call said no and changed nothing, though its method can change things."""
        says_no = step.answer == "False" or isinstance(step.answer, Raised)
        if not says_no or step.state != before.state or diagnosis.is_reading(step):
            return False
        call = f".{diagnosis.called(step.code)}("
        recordings = self._scenarios.recordings if self._scenarios else []
        using = (steps for steps in recordings if any(call in made.code for made in steps))
        return any(
            call in later.code and later.state != earlier.state
            for steps in islice(using, _MOST_SCENARIOS)
            for earlier, later in pairwise(steps)
        )

    def _try_out(self, witness: str) -> tuple[bool, list[Step]]:
        """Tell whether a witness passes on the learner's code, and give its calls."""
        if self._scenarios and not needs_pytest(witness):
            with suppress(Unusable):
                return Probes(self._scenarios.fixed, self._code).run([witness])[0]
        return False, []

    def _ask(self, steps: list[Step]) -> list[Reply]:
        return next(iter(self._code([steps[:_MOST_REPLAYED]], 1)), [])


def _about_errors(kata: Kata, right: list[Step], reason: str) -> tuple[list[str], str]:
    """Tell of an error that a test did not expect, or expected in vain. Give an example too."""
    error, call = right[-1].answer, diagnosis.last_call(right)
    if not isinstance(error, Raised):
        return [f"By the rules, {call} raises no error."] if "DID NOT RAISE" in reason else [], ""
    if not wrong_tests.has_escaped(error, reason) or error.kinds[0] == "TypeError":
        return [], ""
    if error.kinds[0] not in files.read_text(kata.folder / "SPEC.md"):
        return [], ""  # The rules do not ask for that error, so no test may expect it.
    sentences = [
        f"On the correct code, {call} raises {error.kinds[0]}.",
        "If that is what the rules say, expect it like this:",
    ]
    return sentences, wrong_tests.expecting(error, call)


def _disputed(right: list[Step], reason: str) -> dict[int, object]:
    """Match the failed comparison to the last calls. Give what it expected of each, by number."""
    pairs = wrong_tests.compared_values(reason)
    first = len(right) - len(pairs)
    answers = [value_of(step.answer) for step in right[max(first, 0) :]]
    for sides in (pairs, [(other, one) for one, other in pairs]):
        if [actual for actual, _ in sides] == answers:
            numbered = enumerate(sides, first)
            return {number: wanted for number, (actual, wanted) in numbered if actual != wanted}
    return {}

"""The tutor: the next step for a learner, wherever they read it.

The terminal, the page, a lab and a class's feedback all ask this one tutor. The step follows from
the learner's standing alone. An answer key, where the reader may have one, adds the evidence.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from bugkata.calls.comparer import Finding
from bugkata.calls.operators import natural
from bugkata.grade.grading import BugResult
from bugkata.suite import lint
from bugkata.support.feedback import StepKind
from bugkata.tutor import diagnosis, hints, slips, suspects, wrong_tests
from bugkata.tutor.answer_key import AnswerKey
from bugkata.tutor.diagnosis import WrongCall
from bugkata.tutor.drawing import Picture
from bugkata.tutor.git import is_committed
from bugkata.tutor.hints import Ladder
from bugkata.tutor.own_run import EndlessCall
from bugkata.tutor.slips import Slip
from bugkata.tutor.standing import EXPOSED, HIDDEN, UNTESTED, Standing
from bugkata.tutor.suite_source import Place, failure_place, file_of, short_name
from bugkata.tutor.suspects import Suspect
from bugkata.tutor.wrong_tests import Explanation

_SHOWN_CALLS = 4
_MOST_EXPLAINED = 10
_CRASH = re.compile(r"^(?!Assertion)\w+Error\b", re.MULTILINE)
_NO_TEST = "No tests were found. A test is a function whose name starts with test_."
_NOT_GRADED = (
    "Your tests load on your code, but not on the correct code. Import only what SPEC.md names, "
    "and keep every call inside a test."
)
_NOT_CHECKED = (
    "Your code could not be checked. It may lack something that SPEC.md names, or a call on it "
    "may never return."
)


@dataclass
class Advice:
    kind: StepKind
    text: str
    ladder: Ladder | None = None
    test: str | None = None
    """The test that it is about."""
    evidence: list[str] = field(default_factory=list)
    """Sentences, and lines of a failure."""
    example: str = ""
    """Python that shows the bug, or how to write the test."""
    suspects: list[Suspect] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    place: Place | None = None
    """The line of the learner's files that it is about."""
    rule: str | None = None
    """The rule that it asks for a test of, if the reader may know that."""


class Tutor:
    def __init__(
        self,
        standing: Standing,
        names_rules: bool,
        key: AnswerKey | None = None,
        workspace: Path | None = None,
    ) -> None:
        """Unless it `names_rules`, the tutor names no rule and gives none of the rules' answers.

        Give the `workspace` if the reader has a terminal there, and so can use git and commands.
        """
        self.standing, self._names_rules = standing, names_rules
        self._key, self._workspace = key, workspace
        self._kata, self._own, self._source = standing.kata, standing.own, standing.source

    def next_step(self) -> Advice:
        bugs = chain(self._other_bugs(), self._known_bugs())
        steps = chain(self._ungraded(), bugs, self._missing_property(), self._medal())
        return self.urgent_step or next(steps)

    @cached_property
    def urgent_step(self) -> Advice | None:
        """Give the first step, unless every test runs, is sound and is green."""
        steps = chain(self._unusable(), self._hangs(), self._red(), self.test_repairs())
        return next(steps, None)

    def test_repairs(self) -> Iterator[Advice]:
        """Yield a step for each test that is wrong, that checks nothing, or that has a flaw."""
        yield from map(self._correct, self.standing.with_status("invalid"))
        for slip in self.slips:
            if slip.is_step:
                where = f"It is on line {slip.place.line} of {slip.place.file}."
                sentences = [where] if self._workspace else []  # A page marks the line itself.
                sentences += ["Write it like this:"] if slip.example else []
                evidence = [" ".join(sentences)] if sentences else []
                yield Advice(
                    "invalid", slip.text, None, slip.test, evidence, slip.example, place=slip.place
                )

    def missed_bugs(self) -> Iterator[Advice]:
        """Yield a step for each known bug that no test catches."""
        for result in sorted(self.standing.bugs, key=lambda result: result.bug.private):
            if not result.caught_by:
                text = f"Your tests would miss a bug that breaks {self._about(result.bug.rule)}."
                task = "Test another case."
                if result.miss == "not-reached":
                    task = "Test a part of that rule which no test reaches yet."
                yield self._ask_for_test("strengthen", result, text, task)

    @cached_property
    def slips(self) -> list[Slip]:
        return slips.find(self.standing)

    @cached_property
    def explanations(self) -> dict[str, Explanation]:
        """Explain the first few invalid tests, as far as that can be done."""
        invalid = self.standing.with_status("invalid")[:_MOST_EXPLAINED]
        return {test: why for test in invalid if (why := self._explain(test))}

    def why_invalid(self, test: str) -> str:
        """Say in full why a test does not count."""
        why = self.explanations.get(test, Explanation(""))
        parts = [self.standing.failure_on_correct_code(test), why.text, why.example]
        verdict = self.standing.verdicts[test]
        if verdict.misreads and self._names_rules:
            rule = verdict.misreads
            parts.append(f"It misreads the rule '{rule}': {self._kata.rules[rule]}")
        return "\n".join(filter(None, parts))

    # What keeps the tests from running.

    def _unusable(self) -> Iterator[Advice]:
        standing, own = self.standing, self._own
        if own.trouble:
            yield Advice("repair", own.trouble, place=self._place_in(own.trouble))
        for file, reason in own.unloaded.items():
            yield self._unloaded(file, reason)
        if not own.tests and not standing.verdicts:
            yield Advice("repair", _NO_TEST, evidence=list(map(str, self.slips)))
        if standing.suite and standing.suite_is_current and not standing.suite.tests:
            yield Advice("repair", _NOT_GRADED)
        if standing.code and standing.code_is_current and not standing.code.examined:
            yield Advice("repair", standing.code.message or _NOT_CHECKED)

    def _unloaded(self, file: str, reason: str) -> Advice:
        place = self._place_in(reason) or self._source.loop_in(file)
        text = (
            f"pytest runs no test of {file}, because a line outside the tests fails. If that line "
            "calls your code, move it into a test or a fixture."
        )
        if "has a syntax error" in reason:
            text = f"pytest runs no test of {file}, because Python cannot read it. Correct that."
        causes = [str(slip) for slip in slips.unreadable_strings(self._source)]
        return Advice("repair", text, evidence=[reason, *causes], place=place)

    def _hangs(self) -> Iterator[Advice]:
        for test, hang in self._own.hangs.items():
            call = diagnosis.readable(natural(hang.calls[-1]), hang.calls)
            shown = "\n".join(hang.calls) if len(hang.calls) <= _SHOWN_CALLS else ""
            what = f"{call} never returns, so {short_name(test)} hangs."
            yield self._hang(hang, what, diagnosis.readable(shown, hang.calls), test)
        for test in self.standing.failing:
            if self._own.tests[test].timed_out:
                text = (
                    f"{short_name(test)} never ends on your code. Look at the loops that it runs: "
                    "one may be waiting for an answer that never comes."
                )
                advice = self._failure("hang", test, text)
                advice.place = self._source.loop_in(test) or advice.place
                yield advice
        for finding in self.standing.code.findings if self.standing.code else []:
            if finding["symptom"]:
                yield from self._hang_in(finding["witness"])

    def _hang_in(self, witness: str) -> Iterator[Advice]:
        """Tell of a hang in a test that is not the learner's own."""
        if self._key and (hang := self._key.hang_in(witness)):
            yield self._hang(hang, "One of these calls never returns.", witness)

    def _hang(self, hang: EndlessCall, what: str, example: str, test: str | None = None) -> Advice:
        code = self._kata.code(self._own.source)
        under_way = [code.lines_above[self._kata.file_names[0]] + line for line in hang.lines]
        loops = suspects.loops(self._own.source, under_way)
        lines = loops or under_way[-1:]
        advice = Advice("hang", f"{what} Look at the loops in your code.", test=test)
        if lines:
            advice.place = file, line = Place(*code.place(lines[0]))
            advice.text = f"{what} Look at {'the loop on ' if loops else ''}line {line} of {file}."
        advice.ladder, advice.example = hints.for_hang(), example
        advice.suspects = [Suspect(line, 1.0) for line in lines]
        return advice

    # Tests that fail on the learner's code.

    def _red(self) -> Iterator[Advice]:
        """A test that was green comes first, for the change that broke it is fresh in the mind."""
        standing, red = self.standing, self.standing.red
        for test in red:
            if earlier := standing.last_green.get(test):
                text = f"{short_name(test)} passed before you changed your code, and now it fails."
                yield self._failure("red", test, f"{text} Look at that change first.", earlier)
        for test in red:
            if test in self._own.green_at_the_start():
                text = f"{short_name(test)} passes on the code that you began with, but not now."
                text = f"{text} Look at your changes first."
                yield self._failure("red", test, text, self._kata.buggy)
        for test in red:
            task = "Fix your code until it passes."
            tests = self._source.texts.get(file_of(test), "")
            if self._workspace and not is_committed(self._workspace, tests):
                task = "Commit the test while it is red, then fix your code until it passes."
            yield self._failure("red", test, f"{short_name(test)} has found a bug. {task}")
        for test in standing.failing:
            text = "fails on your code. Either it has found a bug, or it is a wrong test."
            yield self._failure("failing", test, f"{short_name(test)} {text}")

    def _failure(self, kind: StepKind, test: str, text: str, earlier: str | None = None) -> Advice:
        """Explain a test that fails. It passes on the `earlier` source, if one is given."""
        standing, own = self.standing, self._own
        call, calls = self._key.diagnose(test, own) if self._key else (None, None)
        advice = Advice(kind, text, test=test)
        advice.place = self._place_in(own.reason(test)) or self._source.place(test)
        others = [other for other in standing.failing if other != test]
        tests = own.spectrum([test, *others], standing.green, call)
        if tests.failed[0]:
            advice.suspects = suspects.rank(own.source, tests, call, calls, earlier)
        if not own.tests[test].timed_out:
            advice.evidence = [own.reason(test)]
        if self._names_rules:
            advice.pictures = own.pictures.get(test, [])
            self._show_wrong_call(advice, call)
        if own.prints_its_answer(test):
            advice.evidence.append("Your code prints its answer, but it must `return` it.")
        if "DID NOT RAISE" in own.reason(test):
            advice.evidence += map(str, slips.errors_not_raised(self._kata, own.source))
        advice.evidence += [slip.text for slip in self.slips if slip.flaw and slip.test == test]
        exposed = [result for result, state in standing.defects() if state == EXPOSED]
        bugs = [result.bug for result in exposed if test in result.caught_by and not earlier]
        advice.ladder = hints.for_red_test(self._kata, test, bugs if self._names_rules else [])
        return advice

    def _show_wrong_call(self, advice: Advice, call: WrongCall | None) -> None:
        """The wrong call says more than pytest does, so keep only pytest's first line."""
        if self._key and call and not self._key.has_several_right_answers(call):
            advice.evidence = [text.partition("\n")[0] for text in advice.evidence]
            advice.evidence.append(call.sentence)
            advice.pictures = self._key.draw(call)

    # Tests that do not count.

    def _correct(self, test: str) -> Advice:
        verdict, why = self.standing.verdicts[test], self.explanations.get(test, Explanation(""))
        text = f"Correct {short_name(test)}. It does not count as it stands."
        reason = self.standing.failure_on_correct_code(test)
        if why.is_flaw:  # Its expected value may well be right, so the cause comes first.
            text, why = why.text, replace(why, text="")
        elif verdict.wrong:
            text = f"Correct {short_name(test)}. It is a wrong test: it fails on the correct code."
            reason = reason.removeprefix("It fails on the correct code.\n")
        if why.is_slip or why.is_flaw:  # Keep only the line that failed, since that is explained.
            reason = "".join(re.findall(r".*, line \d+: .*", reason)[:1])
        advice = Advice("invalid", text, None, test, [reason, why.text], why.example)
        advice.place = verdict.failed_at if self.standing.suite_is_current else None
        advice.place = advice.place or self._source.loop_in(test) or self._source.place(test)
        if self._names_rules:
            advice.pictures = why.pictures or self._own.pictures.get(test, [])
        if verdict.wrong and not (why.is_slip or why.is_flaw):
            if test in self._own.tests and self._own.tests[test].status == "passed":
                advice.evidence.append(
                    "It passes on your code because your code has the same mistake. Once the "
                    "test is right, it will be red."
                )
            rule = verdict.misreads if self._names_rules else None
            has_crashed = _CRASH.search(reason) is not None
            advice.ladder = hints.for_wrong_test(self._kata, test, rule, has_crashed)
        return advice

    def _explain(self, test: str) -> Explanation | None:
        verdict, own = self.standing.verdicts[test], self._own
        reason, steps = verdict.reason, self._key.recorded(test) if self._key else []
        if not self._key and test in own.failing:
            reason, steps = reason or own.reason(test), own.calls(test)
        if slip := wrong_tests.slip_in(self._kata, self._source, test, reason, steps):
            return slip
        for found in self.slips:  # A patch that a test leaves can spoil only other tests.
            if found.flaw and found.test == test and found.flaw.kind != "patch":
                return Explanation(found.text, found.example, is_flaw=True)
        if self._key and verdict.wrong:
            return self._key.misreading(test, reason, self._names_rules)
        return None

    # What is left when every test is sound and green.

    def _ungraded(self) -> Iterator[Advice]:
        standing = self.standing
        if standing.is_untouched():
            return  # A graded run would only say what is known already.
        if not standing.suite_is_current:
            yield Advice("ungraded", "Your tests pass on your code. Grade them to learn more.")
        if not standing.code_is_current:
            yield Advice("ungraded", "Your tests pass. Grade your work to see what is fixed.")

    def _other_bugs(self) -> Iterator[Advice]:
        """Tell at once of whatever the learner's own changes have broken."""
        if code := self.standing.code:
            yield from map(self._finding, code.findings)
            if code.has_other_bugs:  # A lab of an earlier release kept no more than this.
                yield self._finding(Finding(rule="", witness="", message="", symptom=None))

    def _finding(self, finding: Finding) -> Advice:
        rule, witness = finding["rule"], finding["witness"]
        ladder = hints.for_witness(self._kata, f"fault {rule}", rule, witness)
        shown = [finding["message"]] if self._names_rules else []
        if finding.get("introduced"):
            text = (
                "Your changes broke something that worked before, and no test notices. Add a "
                f"test of {self._about(rule)} that fails, then fix your code."
            )
            advice = Advice("hunt", text, ladder, None, shown)
            if self._key and self._names_rules:
                call, advice.example = self._key.wrong_call_in(witness), witness
                advice.pictures = self._key.draw(call) if call else []
            return advice
        text = f"still breaks {self._about(rule)}, in a case that your tests miss."
        if self.standing.is_incomplete_fix(finding):
            text = f"Your fix is incomplete: your code {text} Write a test that fails."
            return Advice("incomplete", text, ladder, None, shown)
        return Advice("hunt", f"Your code {text} Write a test that fails.", ladder)

    def _known_bugs(self) -> Iterator[Advice]:
        """Take what the learner has begun on first, and then the rest, stage by stage."""
        stage_of = self.standing.lesson.stage_of
        bugs = sorted(self.standing.defects(), key=lambda pair: stage_of(pair[0].bug.rule))
        for result, state in bugs:
            # Some bugs cannot be seen to go until another has gone.
            if state == EXPOSED and set(self.standing.remaining).isdisjoint(result.bug.needs):
                yield from self._hang_in(result.bug.probe)
                yield self._partly_fixed(result)
        for result, state in bugs:
            if state == UNTESTED:
                text = f"Your changes fixed a bug that broke {self._about(result.bug.rule)}."
                task = "No test of yours shows that bug. Write one, so that it stays fixed."
                yield self._ask_for_test("guard", result, text, task)
        for result, state in bugs:
            if state == HIDDEN:
                text = f"Your code has a bug that breaks {self._about(result.bug.rule)}."
                task = "No test of yours shows it yet. Write one that fails."
                if result.miss == "not-triggered":
                    task = "Your tests pass on the cases that they try, so test another case."
                yield self._ask_for_test("hunt", result, text, task)

    def _partly_fixed(self, result: BugResult) -> Advice:
        """Advise on a bug that is still there, although the tests that catch it are green."""
        key, bug = self._key, result.bug
        if key and (finding := key.bug_behind(bug.probe)):
            if finding["rule"] != bug.rule:
                return self._finding(finding)
            bug = replace(bug, probe=finding["witness"])
        call = key.wrong_call_in(bug.probe) if key else None
        ladder = hints.for_rest_of_bug(self._kata, bug, call.sentence if call else "")
        catching = [test for test in self.standing.green if test in result.caught_by]
        turned_green = [test for test in catching if test not in self._own.green_at_the_start()]
        if key and (lax := next(filter(key.goes_wrong_in, turned_green), None)):
            text = (
                f"Your fix is incomplete: {short_name(lax)} passes, but your code still gets its "
                "calls wrong. Make it check more of what they lead to."
            )
            return Advice("incomplete", text, ladder, lax, place=self._source.place(lax))
        test, rule, task = result.caught_by[0], self._about(bug.rule), self._other_case(call)
        advice = Advice("hunt", "", ladder, test, place=self._source.place(test))
        advice.text = f"Your code breaks {rule}, in a case that {short_name(test)} does not try."
        if turned_green:
            advice.kind = "incomplete"
            advice.text = f"Your fix is incomplete: {short_name(test)} passes, but your code still"
            advice.text += f" breaks {rule}."
        advice.text += f" {task}"
        return advice

    def _other_case(self, call: WrongCall | None) -> str:
        """Ask for a test of the kind of input that goes wrong, if no test has tried that kind."""
        if self._key and call and self._names_rules:
            tried = [step.code for test in self.standing.green for step in self._key.calls(test)]
            if kind := diagnosis.untried_input(call.lines[-1], tried):
                return f"No test gives {call.names[0]}() {kind}. Write one that does."
        return "Write a test of another case, one that fails."

    def _missing_property(self) -> Iterator[Advice]:
        if self.standing.lacks_a_property:
            text = (
                "Only examples catch the bugs that you fixed, and this kata is about properties. "
                "With @given, state what is true for every input, so that it catches one of them."
            )
            bug, test_file = self._kata.inherited[0], self.standing.lesson.property_test
            yield Advice("guard", text, hints.for_property(self._kata, bug, test_file))

    def _medal(self) -> Iterator[Advice]:
        for advice in self.missed_bugs():
            advice.text = advice.text.replace("Your tests", "For the medal: your tests", 1)
            yield advice
        survivors = self.standing.suite.survivors if self.standing.suite else None
        for name, found in sorted(survivors or [], key=lambda pair: not pair[1]["witness"]):
            text = (
                "For the medal: your tests miss a mutant, which is a small automatic change to "
                f"the correct code. Test {self._about(found['rule'])} more closely."
            )
            ladder = hints.for_witness(
                self._kata, f"mutant {name}", found["rule"], found["witness"]
            )
            yield Advice("strengthen", text, ladder)
        if survivors is None:
            more = " For the medal, try the mutants: bugkata grade" if self._workspace else ""
            yield Advice("done", f"Your tests catch every known bug.{more}")
        yield Advice("done", "Nothing is left to do in this kata.")

    def _ask_for_test(self, kind: StepKind, missed: BugResult, text: str, task: str) -> Advice:
        """Ask for a test of a known bug. If a test already runs into it, ask for a check."""
        advice = Advice(kind, f"{text} {task}", rule=missed.bug.rule if self._names_rules else None)
        if self._key or not missed.bug.private:
            idea = self.standing.lesson.ideas.get(missed.bug.id)
            advice.ladder = hints.for_bug(self._kata, missed, idea)
        if missed.overlooked_by and self._names_rules:
            test = missed.overlooked_by[0]
            advice.text = f"{text} {short_name(test)} runs into this bug, but {self._lack(test)}."
            advice.place = self._source.place(test)
        return advice

    def _lack(self, test: str) -> str:
        function = self._source.function(test)
        if function and lint.checks_nothing(function, self._source.trees[file_of(test)]):
            return "has no assertion. Add one"
        if function and lint.compares_nothing(function):
            return "its `assert` compares nothing. Compare with the value that the rules give"
        return "does not notice. Make it check more"

    def _about(self, rule: str) -> str:
        return f"the rule '{rule}'" if self._names_rules and rule else "one of the rules"

    def _place_in(self, reason: str) -> Place | None:
        return failure_place(reason, self._source.texts | self._kata.split(self._own.source))

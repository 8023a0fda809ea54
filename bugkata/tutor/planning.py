"""The next step when every test is valid and green: what is left to fix, and what to test."""

from collections.abc import Iterator
from itertools import chain

from bugkata.calls.comparer import Finding
from bugkata.grade.grading import BugResult
from bugkata.suite import lint
from bugkata.tutor import diagnosis, hints, inputs, lesson, regressions
from bugkata.tutor.advice import Advice, Adviser
from bugkata.tutor.diagnosis import WrongCall
from bugkata.tutor.standing import EXPOSED, HIDDEN, UNTESTED
from bugkata.tutor.suite_source import file_of, short_name


class Planner:
    def __init__(self, adviser: Adviser) -> None:
        self._adviser, self._standing, self._detailed = adviser, adviser.standing, adviser.detailed
        self._grade, self._kata = adviser.standing.grade, adviser.standing.grade.kata

    def next_step(self) -> Advice:
        return next(chain(self._broken(), self._known_bugs(), self._medal()))

    def _broken(self) -> Iterator[Advice]:
        """Tell at once of whatever the learner's own changes have broken."""
        if finding := regressions.find(self._adviser):
            yield self._finding(finding)
        yield from map(self._finding, self._standing.check.findings)

    def _finding(self, finding: Finding) -> Advice:
        rule, body = finding["rule"], finding["witness"]
        ladder = hints.for_witness(self._kata, f"fault {rule}", rule, body)
        shown = [finding["message"]] if self._detailed else []
        if finding.get("introduced"):
            text = (
                "Your changes broke something that worked before, and no test notices. Add a "
                f"test of {self._about(rule)} that fails, then fix your code."
            )
            advice = Advice("hunt", text, ladder, None, shown, body if self._detailed else "")
            if self._detailed and (call := self._wrong_call(body)):
                advice.pictures = self._adviser.failures.draw(list(call.lines))
            return advice
        text = f"still breaks {self._about(rule)}, in a case that your tests miss."
        remaining = self._standing.check.remaining
        if any(bug.rule == rule and bug not in remaining for bug in self._kata.inherited):
            text = f"Your fix is incomplete: your code {text} Write a test that fails."
            return Advice("incomplete", text, ladder, None, shown)
        return Advice("hunt", f"Your code {text} Write a test that fails.", ladder)

    def _known_bugs(self) -> Iterator[Advice]:
        """Take what the learner has begun on first, and then the rest, stage by stage."""
        stage_of = lesson.load(self._kata).stage_of
        bugs = sorted(self._standing.defects(), key=lambda pair: stage_of(pair[0].bug.rule))
        waiting = {bug.id for bug in self._standing.check.remaining}
        for each, state in bugs:
            # Some bugs cannot be seen to go until another has gone.
            if state == EXPOSED and waiting.isdisjoint(each.bug.needs):
                yield self._partly_fixed(each)
        for each, state in bugs:
            if state == UNTESTED:
                text = f"Your changes fixed a bug that broke {self._about(each.bug.rule)}."
                task = "No test of yours shows that bug. Write one, so that it stays fixed."
                text = f"{text} {self._overlooked(each) or task}"
                yield Advice("guard", text, hints.for_bug(self._kata, each))
        for each, state in bugs:
            if state == HIDDEN:
                text = f"Your code has a bug that breaks {self._about(each.bug.rule)}."
                task = "No test of yours shows it yet. Write one that fails."
                if each.miss == "not-triggered":
                    task = "Your tests pass on the cases that they try, so test another case."
                text = f"{text} {self._overlooked(each) or task}"
                yield Advice("hunt", text, hints.for_bug(self._kata, each))

    def _partly_fixed(self, each: BugResult) -> Advice:
        """Advise on a bug that is still there, although the tests that catch it are green."""
        standing, adviser, bug = self._standing, self._adviser, each.bug
        passed, steps = adviser.failures.try_out(bug.probe)
        if hang := adviser.hang_in(bug.probe, steps):
            return hang
        if passed:  # The check distrusts that, since a method that the probe needs does nothing.
            for finding in adviser.assessor.check(adviser.path, thorough=True).findings:
                return self._finding(finding)
        call = self._wrong_call(bug.probe)
        ladder = hints.for_rest_of_bug(self._kata, bug, call.sentence if call else "")
        keys = [key for key in standing.green if standing.name(key) in each.caught_by]
        turned_green = [k for k in keys if k not in adviser.assessor.green_at_the_start(standing)]
        if lax := next(filter(adviser.failures.goes_wrong_in, turned_green), None):
            test = standing.name(lax)
            text = (
                f"Your fix is incomplete: {short_name(test)} passes, but your code still gets its "
                "calls wrong. Make it check more of what they lead to."
            )
            return Advice("incomplete", text, ladder, test)
        test, rule, task = each.caught_by[0], self._about(bug.rule), self._other_case(call)
        if not turned_green:
            text = f"Your code breaks {rule}, in a case that {short_name(test)} does not try."
            return Advice("hunt", f"{text} {task}", ladder, test)
        text = f"Your fix is incomplete: {short_name(test)} passes, but your code still breaks"
        return Advice("incomplete", f"{text} {rule}. {task}", ladder, test)

    def _other_case(self, call: WrongCall | None) -> str:
        """Ask for a test of the kind of input that goes wrong, if no test has tried that kind."""
        tried = [step.code for key in self._standing.green for step in self._standing.calls(key)]
        if call and self._detailed and (kind := inputs.untried(call.lines[-1], tried)):
            return f"No test gives {call.names[0]}() {kind}. Write one that does."
        return "Write a test of another case, one that fails."

    def _wrong_call(self, witness: str) -> WrongCall | None:
        steps = self._adviser.failures.try_out(witness)[1]
        return self._adviser.failures.wrong_call_in(diagnosis.as_people_write(steps))

    def _medal(self) -> Iterator[Advice]:
        grade, kata = self._grade, self._kata
        for each in grade.bugs:
            if not each.caught_by:
                rule = self._about(each.bug.rule)
                text = f"For the medal: your tests would miss a bug that breaks {rule}."
                task = "Test that rule." if each.miss == "not-reached" else "Test another case."
                text = f"{text} {self._overlooked(each) or task}"
                yield Advice("strengthen", text, hints.for_bug(kata, each))
        survivors = [(each["name"], each["finding"]) for each in grade.survivors if each["finding"]]
        for name, found in sorted(survivors, key=lambda pair: not pair[1]["witness"]):
            text = (
                "For the medal: your tests miss a mutant, which is a small automatic change to "
                f"the correct code. Test {self._about(found['rule'])} more closely."
            )
            ladder = hints.for_witness(kata, f"mutant {name}", found["rule"], found["witness"])
            yield Advice("strengthen", text, ladder)
        if grade.mutants is None:
            text = "Your tests catch every known bug. For the medal, try the mutants: bugkata grade"
            yield Advice("done", text)
        yield Advice("done", "Nothing is left to do in this kata.")

    def _overlooked(self, each: BugResult) -> str | None:
        """If a test already runs into a bug and passes, ask for the check that it lacks."""
        if not (each.overlooked_by and self._detailed):
            return None
        test, source = each.overlooked_by[0], self._adviser.source
        function = source.function(test)
        if function and lint.checks_nothing(function, source.trees[file_of(test)]):
            return f"{short_name(test)} runs into this bug, but has no assertion. Add one."
        if function and lint.compares_nothing(function):
            lack = "its `assert` compares nothing. Compare with the value that the rules give"
            return f"{short_name(test)} runs into this bug, but {lack}."
        return f"{short_name(test)} runs into this bug, but does not notice. Make it check more."

    def _about(self, rule: str) -> str:
        return f"the rule '{rule}'" if self._detailed and rule else "one of the rules"

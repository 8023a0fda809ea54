"""The next step when every test is valid and green: what is left to fix, and what to test."""

from collections.abc import Iterator
from itertools import chain

from bugkata.calls.comparer import Finding
from bugkata.calls.steps import Step
from bugkata.grade.grading import BugResult
from bugkata.learn import diagnosis, hints
from bugkata.learn.advice import Advice, Adviser
from bugkata.learn.standing import EXPOSED, HIDDEN, UNTESTED


class Planner:
    def __init__(self, adviser: Adviser) -> None:
        self._adviser, self._standing, self._detailed = adviser, adviser.standing, adviser.detailed
        self._grade, self._kata = adviser.standing.grade, adviser.standing.grade.kata
        self._file = adviser.path.name

    def next_step(self) -> Advice:
        partly_fixed = map(self._partly_fixed, self._in_state(EXPOSED))
        found = map(self._finding, self._standing.check.findings)
        return next(chain(partly_fixed, found, self._gaps()))

    def _partly_fixed(self, each: BugResult) -> Advice:
        """The tests that catch this defect are green, and yet its probe fails."""
        standing, failures = self._standing, self._adviser.failures
        passed, steps = self._adviser.try_out(each.bug.probe)
        if hang := self._adviser.hang_in(each.bug.probe, steps):
            return hang
        is_the_old_fault = not passed and failures.fails_as_at_the_start(steps)
        if not is_the_old_fault and (finding := self._other_fault(steps, any_will_do=passed)):
            return self._finding(finding)
        test, rule = each.caught_by[0], self._about(each.bug.rule)
        keys = [key for key in standing.green if standing.name(key) in each.caught_by]
        attempt = f"Write a test that fails. {each.bug.hints[-1] if self._detailed else ''}".strip()
        ladder = hints.for_bug(self._kata, each)
        if standing.source == self._kata.buggy or all(map(failures.passes_at_the_start, keys)):
            text = f"{self._file} breaks {rule}, in a case that {test} does not try."
            return Advice("hunt", f"{text} {attempt}", ladder, test)
        text = f"Your fix is incomplete: {test} passes, but {self._file} still breaks {rule}."
        return Advice("incomplete", f"{text} {attempt}", ladder, test)

    def _other_fault(self, steps: list[Step], any_will_do: bool) -> Finding | None:
        """Search the whole board for a new fault in one of the methods that a probe calls."""
        adviser = self._adviser
        findings = adviser.assessor.check(adviser.path, thorough=True).findings
        asked = {diagnosis.called(step.code) for step in steps[1:] or steps}
        for finding in (each for each in findings if each.get("introduced")):
            calls = adviser.try_out(finding["witness"])[1]
            if any(diagnosis.called(step.code) in asked for step in calls[1:] or calls):
                return finding
        return next(iter(findings), None) if any_will_do else None

    def _finding(self, finding: Finding) -> Advice:
        rule, body, file = finding["rule"], finding["witness"], self._file
        ladder = hints.for_witness(self._kata, f"fault {rule}", rule, body)
        breaks, shown = f"breaks {self._about(rule)}", [finding["message"]] * self._detailed
        if finding.get("introduced"):
            text = f"Your changes have added a fault: {file} {breaks}, and no test notices."
            example = body if self._detailed else ""
            return Advice("hunt", f"{text} Write one that fails.", ladder, None, shown, example)
        text = f"{file} still {breaks}, in a case that your tests miss. Write one that fails."
        remaining = self._standing.check.remaining
        if any(bug.rule == rule and bug not in remaining for bug in self._kata.inherited):
            return Advice("incomplete", f"Your fix is incomplete: {text}", ladder, None, shown)
        return Advice("hunt", text, ladder)

    def _gaps(self) -> Iterator[Advice]:
        grade, kata = self._grade, self._kata
        for each in self._in_state(UNTESTED):
            text = f"A defect is gone, but no test would notice its return. {self._wanted(each)}."
            yield Advice("guard", text, hints.for_bug(kata, each))
        for each in self._in_state(HIDDEN):
            text = f"{self._wanted(each)} that fails on {self._file}."
            yield Advice("hunt", text, hints.for_bug(kata, each))
        for each in (each for each in grade.bugs if not each.caught_by):
            text = f"Your code is correct, but a bug could slip in unseen. {self._wanted(each)}."
            yield Advice("strengthen", text, hints.for_bug(kata, each))
        survivors = [(each["name"], each["finding"]) for each in grade.survivors if each["finding"]]
        for name, found in sorted(survivors, key=lambda pair: not pair[1]["witness"]):
            text = "Every known bug is caught, but a mutant survives. Add a test of "
            ladder = hints.for_witness(kata, f"mutant {name}", found["rule"], found["witness"])
            yield Advice("strengthen", f"{text}{self._about(found['rule'])}.", ladder)
        if grade.mutants is None:
            text = "Every known bug is caught. Now see whether any mutant survives: bugkata grade"
            yield Advice("done", text)
        yield Advice(
            "done", "Nothing: your code is correct and your tests catch everything. Well done."
        )

    def _wanted(self, each: BugResult) -> str:
        """Ask for a test of a bug's rule, in words that fit the tests that are there."""
        rule = self._about(each.bug.rule)
        if each.overlooked_by and self._detailed:
            close = f"{each.overlooked_by[0]} meets it, but checks too little"
            return f"Your tests miss a case of {rule}: {close}. Add a check"
        kin = [other for other in self._grade.bugs if other.bug.rule == each.bug.rule]
        caught = sum(bool(other.caught_by) for other in kin)
        if caught and self._detailed:
            share = f"{caught} of the {len(kin)} known bugs"
            return f"Your tests catch {share} of {rule}, but they miss a case. Write one more"
        return f"Write a test of {rule}"

    def _about(self, rule: str) -> str:
        return f"the rule '{rule}'" if self._detailed and rule else "one of the rules"

    def _in_state(self, wanted: str) -> list[BugResult]:
        """List defects, less those that cannot be seen to go until another has gone."""
        waiting = {bug.id for bug in self._standing.check.remaining}
        return [
            each
            for each, state in self._standing.defects()
            if state == wanted and (state != EXPOSED or waiting.isdisjoint(each.bug.needs))
        ]

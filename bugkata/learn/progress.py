"""Where a learner stands: the state of each inherited defect, and the one next step."""

from dataclasses import dataclass

from bugkata.grade.check import Check
from bugkata.grade.grading import BugResult, Grade

HIDDEN, EXPOSED = "hidden", "exposed"
TESTED, UNTESTED = "fixed with a test", "fixed without a test"


@dataclass
class Progress:
    grade: Grade
    check: Check

    def defects(self) -> list[tuple[BugResult, str]]:
        return [(each, self.state(each)) for each in self.grade.bugs if each.bug.inherited]

    def state(self, each: BugResult) -> str:
        if each.bug in self.check.remaining:
            return EXPOSED if each.caught_by else HIDDEN
        return TESTED if each.caught_by else UNTESTED

    def red_test(self, each: BugResult) -> str:
        """Name a test that catches a defect, and if possible fails on the learner's board."""
        return next((test for test in each.caught_by if test in self.grade.red), each.caught_by[0])

    def next_step(self, name_rules: bool) -> str:
        def about(rule: str) -> str:
            return f"the rule '{rule}'" if name_rules else "one more rule"

        grade, file = self.grade, f"{self.grade.kata.module}.py"
        first = {state: each for each, state in reversed(self.defects())}
        invalid = [test for test in grade.tests if test.status == "invalid"]
        missed = [each for each in grade.bugs if not each.caught_by]
        stuck = "\nIf you are stuck: bugkata hint"
        if self.check.message:
            return self.check.message
        if invalid:
            return f"Correct {invalid[0].id}. It earns nothing while it is invalid."
        if EXPOSED in first:
            return f"Mend {file} until {self.red_test(first[EXPOSED])} passes, then commit."
        if UNTESTED in first:
            return f"Add a test of {about(first[UNTESTED].bug.rule)}, to guard your fix.{stuck}"
        if HIDDEN in first:
            return f"Write a test of {about(first[HIDDEN].bug.rule)} that fails on {file}.{stuck}"
        if self.check.findings:
            return f"{file} still breaks {about(self.check.findings[0]['rule'])}.{stuck}"
        if missed:
            return f"Your code is correct. Now test {about(missed[0].bug.rule)} harder.{stuck}"
        if grade.survivors:
            return f"Every known bug is caught. Now kill the surviving mutants.{stuck}"
        if grade.mutants is None:
            return "Every known bug is caught. Now see whether any mutant survives: bugkata grade"
        return "Nothing: your code is correct and your tests catch everything. Well done."

"""Where a learner stands: all that the tutor is told of their tests, their code and its bugs."""

import ast
from dataclasses import dataclass, field
from functools import cached_property

from bugkata.calls.comparer import Finding
from bugkata.engine.coverage import Coverage
from bugkata.grade.grading import BugResult
from bugkata.kata.manifest import Kata
from bugkata.support import files
from bugkata.tutor import lesson
from bugkata.tutor.flaws import Flaw
from bugkata.tutor.own_run import OwnRun
from bugkata.tutor.suite_source import SuiteSource, file_of, without_case
from bugkata.tutor.verdicts import BugVerdict, CodeVerdicts, SuiteVerdicts, TestVerdict

HIDDEN, EXPOSED = "hidden", "exposed"
TESTED, UNTESTED = "fixed with a test", "fixed without a test"


@dataclass
class Standing:
    """Tests are named as the learner knows them."""

    kata: Kata
    source: SuiteSource
    own: OwnRun
    suite: SuiteVerdicts | None
    code: CodeVerdicts | None
    """Until it is checked, the code is taken to hold every bug that it began with."""
    suite_is_current: bool = True
    code_is_current: bool = True
    """In a lab, the verdicts may be those of earlier files."""
    last_green: dict[str, str] = field(default_factory=dict)
    """By test, an earlier version of the code on which it passed."""

    @cached_property
    def lesson(self) -> lesson.Lesson:
        return lesson.load(self.kata)

    @cached_property
    def verdicts(self) -> dict[str, TestVerdict]:
        """Give the verdicts that still hold. One lapses when its own test changes."""
        tests = self.suite.tests if self.suite else {}
        if self.suite_is_current:
            return tests
        return {
            test: old for test, old in tests.items() if old.version == self.source.version(test)
        }

    def verdict(self, test: str) -> TestVerdict | None:
        """A case that exists only on the learner's code is judged as the others of its function."""
        if test in self.verdicts:
            return self.verdicts[test]
        function = without_case(test)
        cases = [case for name, case in self.verdicts.items() if without_case(name) == function]
        return max(cases, key=lambda case: case.status != "valid", default=None)

    def with_status(self, status: str) -> list[str]:
        return [test for test, verdict in self.verdicts.items() if verdict.status == status]

    @cached_property
    def failing(self) -> list[str]:
        """List the tests that fail on the learner's code, and are not known to be at fault."""
        verdicts = {test: self.verdict(test) for test in self.own.failing}
        return [test for test, known in verdicts.items() if not known or known.status == "valid"]

    @property
    def red(self) -> list[str]:
        """List the valid tests that fail on the learner's code, or that it keeps from loading."""
        valid = self.with_status("valid")
        unrun = [test for test in valid if file_of(test) in self.own.unloaded]
        return [*filter(self.verdict, self.failing), *([] if self.own.trouble else unrun)]

    @cached_property
    def green(self) -> list[str]:
        """List the tests that pass on the learner's code, and are not known to be invalid."""
        passed = [test for test, outcome in self.own.tests.items() if outcome.status == "passed"]
        invalid = set(self.with_status("invalid"))
        return [test for test in passed if test not in invalid]

    @property
    def flaws(self) -> list[Flaw]:
        return (
            [flaw for flaw in self.suite.flaws if flaw.test in self.verdicts] if self.suite else []
        )

    @property
    def flawed_tests(self) -> set[str]:
        """Collect the tests that make the mistake which the kata is about."""
        return {flaw.test for flaw in self.flaws if flaw.kind in self.lesson.flaws}

    def shows_the_idea(self, test: str) -> bool:
        """In a kata on properties, only a property does. Elsewhere, any test that catches a bug."""
        verdict = self.verdicts.get(test)
        return not (self.lesson.property_test and verdict and verdict.is_example)

    @property
    def lacks_a_property(self) -> bool:
        """Tell whether the kata is about properties, and only examples catch its bugs."""
        catching = [test for result, _ in self.defects() for test in result.caught_by]
        return bool(catching) and not any(map(self.shows_the_idea, catching))

    @property
    def examined(self) -> bool:
        """Tell whether nothing is known that keeps the code from being checked."""
        return not (self.own.trouble or self.own.hangs) and (not self.code or self.code.examined)

    @property
    def correct(self) -> bool:
        return self.examined and self.code is not None and self.code.correct

    @property
    def remaining(self) -> list[str]:
        return self.code.remaining if self.code else [bug.id for bug in self.kata.inherited]

    @cached_property
    def bugs(self) -> list[BugResult]:
        """List every known bug of the kata, with what the tests make of it."""
        verdicts, results = self.suite.bugs if self.suite else {}, []
        for bug in self.kata.bugs:
            verdict = verdicts.get(bug.id, BugVerdict([], [], None))
            results.append(BugResult(bug, verdict.caught_by, verdict.miss, verdict.overlooked_by))
        return results

    def defects(self) -> list[tuple[BugResult, str]]:
        """List the bugs that the learner's code began with, each with its state."""
        return [(result, self._state(result)) for result in self.bugs if result.bug.inherited]

    def is_incomplete_fix(self, finding: Finding) -> bool:
        """Tell whether a bug in the code is what is left of one that seems to be fixed."""
        fixed = [bug.rule for bug in self.kata.inherited if bug.id not in self.remaining]
        return finding["rule"] in fixed and not finding.get("introduced")

    def coverage(self) -> Coverage | None:
        return self.own.coverage([*self.green, *self.failing]) if self.examined else None

    def failure_on_correct_code(self, test: str) -> str:
        """In a lab, only the failure on the learner's own code can be quoted."""
        verdict = self.verdicts[test]
        if verdict.reason:
            return verdict.reason
        text = (
            "It does not pass on every correct solution, every time. It may hang, or rely on "
            "chance, on a clock or on something that SPEC.md leaves open."
        )
        if verdict.wrong:
            place = verdict.failed_at if self.suite_is_current else None
            text = f"It fails on the correct code{f', at line {place.line}' if place else ''}."
        if test in self.own.failing:
            text += f"\nOn your code it fails like this:\n{self.own.reason(test)}"
        return text

    def is_untouched(self) -> bool:
        """Tell whether the learner has changed neither the code nor any test of the skeleton."""
        if self.suite or self.own.source != self.kata.buggy or not self.kata.inherited:
            return False
        skeleton = ast.dump(ast.parse(files.read_text(self.kata.folder / "skeleton.py")))
        trees = [self.source.trees.get(file) for file in set(map(file_of, self.own.tests))]
        return all(tree and ast.dump(tree) == skeleton for tree in trees)

    def _state(self, result: BugResult) -> str:
        if result.bug.id in self.remaining:
            return EXPOSED if result.caught_by else HIDDEN
        return TESTED if result.caught_by else UNTESTED

"""A lab's view of a run, and its next step.

The advice of `watch` quotes runs on the correct code and replays a test's calls outside any
sandbox. This takes the same steps in the same order, from the run on the learner's own code and
from verdicts alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from bugkata.grade.grading import BugResult
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.support import files
from bugkata.support.terminal import count
from bugkata.tutor import hints, slips
from bugkata.tutor.hints import Ladder
from bugkata.tutor.suite_source import SuiteSource, short_name
from bugkata.web import view
from bugkata.web.lab.own_run import OwnRun
from bugkata.web.lab.verdicts import BugVerdict, CodeVerdicts, SuiteVerdicts, TestVerdict
from bugkata.web.view import BugState, NextStep, Place, ShownBug, ShownTest, View

_Advice = tuple[NextStep, Ladder | None]

_NOT_FOR_ALL = (
    "It does not pass on every correct solution, every time. It may hang, or rely on chance, on a "
    "clock or on something that the specification leaves open."
)
_NOT_GRADED = (
    "Your tests load on your code, but not on correct code. Import only what the specification "
    "names, and keep every call inside a test."
)
_NOT_CHECKED = (
    "Your code could not be checked. It may lack something that the specification names, or a "
    "call on it may never return."
)
_FROM_THE_RULES = "Take each expected value from the specification, not from what your code gives."
_BY_HAND = "Work the test's calls by hand from the specification. Then follow them in your code."


@dataclass
class LabFeedback:
    kata: Kata
    texts: dict[str, str]
    level: str
    own: OwnRun
    suite: SuiteVerdicts | None
    code: CodeVerdicts | None

    @property
    def suite_version(self) -> str:
        """Verdicts also lapse with the kata and its bugs, and with the ids that they go by."""
        tests = [text for name, text in self.texts.items() if name not in self.kata.file_names]
        return files.digest(self.kata.digest(), *tests, *self.own.outcomes)

    @property
    def code_version(self) -> str:
        return files.digest(self.kata.digest(), self.own.source)

    @property
    def suite_is_current(self) -> bool:
        return self.suite is not None and self.suite.version == self.suite_version

    @property
    def code_is_current(self) -> bool:
        return self.code is not None and self.code.version == self.code_version

    @property
    def can_grade(self) -> bool:
        return bool(self.own.outcomes) and not self.own.trouble

    def view(self, is_grading: bool) -> tuple[View, Ladder | None]:
        tests = self._tests()
        step, ladder = (NextStep("grading", ""), None) if is_grading else next(self._steps(tests))
        counted = [test.id for test in tests if test.state != "wrong"]
        covered = self.own.coverage([test for test in counted if test in self.own.outcomes])
        own_bugs = self.kata.inherited
        others = [bug for bug in self.kata.bugs if bug not in own_bugs]
        shown = View(
            step=step,
            versions=view.versions(self.texts),
            headline=self._headline(),
            tests=tests,
            own_bugs=view.in_order(map(self._bug, own_bugs)),
            other_bugs=view.in_order(map(self._bug, others)),
            marks=view.gutter(tests, step, self.kata, self.own.source, covered),
            coverage=view.coverage_text(covered),
            notes=self._slips(),
            finished=step.kind in ("strengthen", "done"),
        )
        return shown, ladder

    def _headline(self) -> str:
        states = [self._state(bug) for bug in self.kata.inherited]
        text = f"{states.count('tested')} of {count(len(states), 'bug')} fixed, with tests"
        if self.code and self.code.has_other_bugs and set(states) <= {"tested"}:
            return f"{text}, but your code is not right yet"
        return text

    def _slips(self) -> list[str]:
        """Find the slips in the use of pytest that show in the text of the learner's files."""
        source = SuiteSource(self.own.suite)
        found = [*slips.unreadable_strings(source)]
        found += slips.in_other_files(source, self.kata, self.own.source)
        return [*(notice.text for notice in self.own.suite.warnings), *map(str, found)]

    def _tests(self) -> list[ShownTest]:
        verdicts = self.suite if self.suite_is_current else None
        tests = []
        for name, outcome in self.own.outcomes.items():
            verdict = verdicts.of(name) if verdicts else None
            if verdict and verdict.status == "invalid":
                tests.append(self._wrong(name, verdict))
            elif outcome.status == "passed":
                tests.append(ShownTest(name, "passing"))
            elif outcome.status == "skipped":
                tests.append(ShownTest(name, "skipped", outcome.reason))
            else:
                reason = view.reason_for(outcome)
                place = view.failure_place(reason, self.texts)
                is_valid = verdict is not None and verdict.status == "valid"
                tests.append(ShownTest(name, "red" if is_valid else "failing", reason, place))
        return view.with_definitions(tests, SuiteSource(self.own.suite))

    def _wrong(self, name: str, verdict: TestVerdict) -> ShownTest:
        where = f", at line {verdict.failed_at.line}" if verdict.failed_at else ""
        reason = f"It fails on correct code{where}." if verdict.wrong else _NOT_FOR_ALL
        if (rule := verdict.misreads) and self.level != "score":
            reason += f"\nIt misreads the rule '{rule}': {self.kata.rules[rule]}"
        outcome = self.own.outcomes[name]
        if outcome.status in ("failed", "stopped"):
            reason += f"\nOn your code it fails like this:\n{view.reason_for(outcome)}"
        elif verdict.wrong and outcome.status == "passed":
            reason += "\nIt passes on your code only because that is wrong too."
        return ShownTest(name, "wrong", reason, verdict.failed_at)

    def _verdict(self, bug: Bug) -> BugVerdict:
        untried = BugVerdict([], [], None)
        return self.suite.bugs.get(bug.id, untried) if self.suite else untried

    def _state(self, bug: Bug) -> BugState:
        is_caught = bool(self._verdict(bug).caught_by)
        if not bug.inherited:
            return "caught" if is_caught else "missed"
        if self.code is None or bug.id in self.code.remaining:
            return "exposed" if is_caught else "hidden"
        return "tested" if is_caught else "untested"

    def _bug(self, bug: Bug) -> ShownBug:
        is_caught = bool(self._verdict(bug).caught_by)
        is_named = self.level == "full" or (self.level == "rules" and is_caught)
        return ShownBug(
            state=self._state(bug),
            rule=None if self.level == "score" else bug.rule,
            title=bug.title if is_named and not bug.private else None,
        )

    def _steps(self, tests: list[ShownTest]) -> Iterator[_Advice]:
        """Yield the steps that apply, the most urgent first."""
        yield from self._cannot_run(tests)
        passing = [test.id for test in tests if test.state == "passing"]
        for test in tests:
            if test.state in ("red", "failing"):
                yield self._red_step(test, passing)
        if not self.suite_is_current:
            yield (
                NextStep("ungraded", "Your tests pass on your code. Grade them to learn more."),
                None,
            )
        yield from map(self._wrong_step, [test for test in tests if test.state == "wrong"])
        if not self.code_is_current:
            yield (
                NextStep("ungraded", "Your tests pass. Grade your work to see what is fixed."),
                None,
            )
        if not (self.code and self.code.examined):
            yield NextStep("repair", _NOT_CHECKED), None
        yield from self._gaps()

    def _cannot_run(self, tests: list[ShownTest]) -> Iterator[_Advice]:
        if trouble := self.own.trouble:
            place = view.failure_place(trouble, self.texts)
            yield (
                NextStep("repair", "Your files do not load. Correct this:", [trouble], place),
                None,
            )
        if not tests:
            text = "pytest finds no test. A test is a function whose name starts with test_."
            yield NextStep("repair", text), None
        for test in tests:
            if test.id in self.own.hung and test.state != "wrong":
                text = f"{short_name(test.id)} had to be stopped."
                if self.own.outcomes[test.id].cut:
                    text += " Look at the loops that it runs: one of them may never end."
                yield NextStep("hang", text, [test.reason], test.defined_at, test=test.id), None
        if self.suite and self.suite_is_current and not self.suite.tests:
            yield NextStep("repair", _NOT_GRADED), None

    def _red_step(self, test: ShownTest, passing: list[str]) -> _Advice:
        name = short_name(test.id)
        if test.state == "red":
            text = f"Fix your code until {name} passes. That test is right, so it proves a bug."
        else:
            text = f"{name} fails on your code. Either it has found a bug, or it is a wrong test."
        lines = self.own.suspect_lines(test.id, passing)[: view.SUSPECTS]
        suspects = [Place(*self.kata.place(self.own.source, line)) for line in lines]
        step = NextStep(test.state, text, [test.reason], test.failed_at, suspects, test.id)
        exposed = [bug for bug in self.kata.inherited if self._state(bug) == "exposed"]
        rules = [bug.rule for bug in exposed if test.id in self._verdict(bug).caught_by]
        return step, self._nudge(f"red {test.id}", next(iter(rules), None), _BY_HAND)

    def _wrong_step(self, test: ShownTest) -> _Advice:
        text = f"Correct {short_name(test.id)}. It earns nothing while it is wrong."
        place = test.failed_at or test.defined_at
        step = NextStep("invalid", text, [test.reason], place, test=test.id)
        return step, self._nudge(f"invalid {test.id}", None, _FROM_THE_RULES)

    def _nudge(self, key: str, rule: str | None, text: str) -> Ladder:
        return hints.for_repair(self.kata, key, None if self.level == "score" else rule, text)

    def _gaps(self) -> Iterator[_Advice]:
        assert self.code
        for bug in self._in_state("exposed"):
            text = f"Your code still breaks {self._about(bug.rule)}, in a case that your tests "
            yield (
                NextStep("incomplete", f"{text}do not try. Write one that fails."),
                self._hints(bug),
            )
        if self.code.has_other_bugs:
            rule = self._about(next(iter(self.code.broken_rules), ""))
            text = f"Your code breaks {rule}, and no test notices. Look at your last changes."
            yield NextStep("hunt", text), None
        for bug in self._in_state("untested"):
            text = f"A bug is gone, but no test would notice its return. {self._wanted(bug)}."
            yield NextStep("guard", text), self._hints(bug)
        for bug in self._in_state("hidden"):
            yield (
                NextStep("hunt", f"{self._wanted(bug)} that fails on your code."),
                self._hints(bug),
            )
        for bug in self._in_state("missed"):
            text = f"There is another bug that your tests would miss. {self._wanted(bug)}."
            yield NextStep("strengthen", text), self._hints(bug)
        yield NextStep("done", "Nothing is left. Your tests catch every known bug."), None

    def _in_state(self, state: BugState) -> list[Bug]:
        """List bugs, public ones first. One that waits for another's fix comes after that."""
        remaining = set(self.code.remaining) if self.code else set()
        found = [bug for bug in self.kata.bugs if self._state(bug) == state]
        if state == "exposed":
            found = [bug for bug in found if remaining.isdisjoint(bug.needs)]
        return sorted(found, key=lambda bug: bug.private)

    def _wanted(self, bug: Bug) -> str:
        rule, near = self._about(bug.rule), self._verdict(bug).overlooked_by
        if near and self.level != "score":
            return f"{short_name(near[0])} runs into a bug of {rule} unnoticed. Add an assertion"
        return f"Write a test of {rule}"

    def _about(self, rule: str) -> str:
        return f"the rule '{rule}'" if rule and self.level != "score" else "one of the rules"

    def _hints(self, bug: Bug) -> Ladder | None:
        if bug.private:
            return None
        verdict = self._verdict(bug)
        if verdict.caught_by:
            return hints.for_rest_of_bug(self.kata, bug, "")
        return hints.for_bug(self.kata, BugResult(bug, [], verdict.miss))

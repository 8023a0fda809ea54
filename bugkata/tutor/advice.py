"""The next step when something fails: code that does not load, a hang, a red or wrong test."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from bugkata.calls.operators import natural
from bugkata.calls.steps import Step
from bugkata.engine.baseline import Verdict
from bugkata.grade.remote_code import RemoteCode
from bugkata.support.files import decode
from bugkata.tutor import diagnosis, hints, memory, slips, suspects
from bugkata.tutor.assess import Assessor, find_hang
from bugkata.tutor.diagnosis import WrongCall
from bugkata.tutor.drawing import Picture
from bugkata.tutor.failures import Failures
from bugkata.tutor.git import Git, GitFailed
from bugkata.tutor.hints import Ladder
from bugkata.tutor.standing import EXPOSED, EndlessCall, Standing
from bugkata.tutor.suite_source import SuiteSource, file_of, short_name
from bugkata.tutor.suspects import Suspect
from bugkata.tutor.wrong_tests import Explanation

StepKind = Literal[
    "repair", "hang", "red", "invalid", "incomplete", "guard", "hunt", "strengthen", "done"
]

_SHOWN_CALLS = 4
_LOOP_HINT = "Each pass through a loop must bring its end nearer, whichever branch it takes."
_RED_HINT = (
    "Work out the test's calls on paper from SPEC.md. Then follow them through your code, line by "
    "line, and find the first place where the two differ."
)
_WRONG_HINT = "Take each expected value from SPEC.md, never from what your code answers."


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


@dataclass
class Adviser:
    assessor: Assessor
    standing: Standing
    path: Path
    """The learner's main module."""
    source: SuiteSource
    explanations: dict[str, Explanation]
    """Why tests are invalid, by id."""
    detailed: bool
    """If not, the advice names no rule and gives none of the rules' answers."""

    def __post_init__(self) -> None:
        self._grade, self._kata = self.standing.grade, self.standing.grade.kata

    @cached_property
    def board(self) -> RemoteCode:
        return self.assessor.board(self.path)

    @cached_property
    def failures(self) -> Failures:
        return Failures(self.standing, self.board)

    def first_step(self) -> Advice | None:
        """Give the most urgent step, or None if every test runs, is valid and is green."""
        finders = (self._unusable, self._hangs, self._red, self._invalid, self._slips)
        return next((advice for find in finders for advice in find()), None)

    def hang_in(self, body: str, steps: list[Step]) -> Advice | None:
        """Tell of a hang in a test that is not the learner's own."""
        hang = find_hang(self.board, steps)
        return hang and self._hang(hang, "One of these calls never returns.", body)

    def _unusable(self) -> Iterator[Advice]:
        if self.standing.check.message and not self.standing.hang:
            yield Advice("repair", self.standing.check.message)

    def _hangs(self) -> Iterator[Advice]:
        standing = self.standing
        if hang := standing.hang:
            test, calls = standing.name(standing.run.stopped[0]), hang.calls
            call = diagnosis.readable(natural(calls[-1]), calls)
            shown = "\n".join(calls) if len(calls) <= _SHOWN_CALLS else ""
            what = f"{call} never returns, so {short_name(test)} hangs."
            yield self._hang(hang, what, diagnosis.readable(shown, calls), test)
        for key, outcome in standing.run.tests.items():
            if outcome.cut and key in standing.baseline.tests:
                text = (
                    f"{short_name(standing.name(key))} never ends on your code, though it does on "
                    "the correct code. It may be waiting for an answer that never comes."
                )
                yield self._failure("hang", key, text)
        for body in (each["witness"] for each in standing.check.findings if each["symptom"]):
            if advice := self.hang_in(body, self.failures.try_out(body)[1]):
                yield advice

    def _hang(self, hang: EndlessCall, what: str, example: str, test: str | None = None) -> Advice:
        start = self._kata.code(self.standing.source).lines_above[self._kata.file_names[0]]
        under_way = [start + line for line in hang.lines]
        loops = suspects.loops(self.standing.source, under_way)
        lines, place = loops or under_way[-1:], "the loops in your code"
        if lines:
            file, line = self._kata.place(self.standing.source, lines[0])
            place = f"{'the loop on ' if loops else ''}line {line} of {file}"
        return Advice(
            kind="hang",
            text=f"{what} Look at {place}.",
            ladder=hints.for_repair(self._kata, "hang", None, _LOOP_HINT),
            test=test,
            example=example,
            suspects=[Suspect(line, 1.0) for line in lines],
        )

    def _red(self) -> Iterator[Advice]:
        """A test that was green comes first, for the change that broke it is fresh in the mind."""
        standing, start = self.standing, self._kata.buggy
        names = {key: short_name(standing.name(key)) for key in standing.red}
        earlier = memory.last_green(standing, self.source, self.path)
        for key in names:
            if reason := standing.run.load_error(key):
                file = file_of(standing.name(key))
                text = (
                    f"pytest runs no test of {file}, because a line outside the tests fails on "
                    "your code. If that line calls your code, move it into a test or a fixture."
                )
                yield Advice("red", text, None, standing.name(key), [reason])
        for key, name in names.items():
            if key in earlier:
                text = f"{name} passed before you changed your code, and now it fails."
                yield self._failure("red", key, f"{text} Look at that change first.", earlier[key])
        for key, name in names.items():
            if key in self.assessor.green_at_the_start(standing):
                text = f"{name} passes on the code that you began with, but not now."
                yield self._failure("red", key, f"{text} Look at your changes first.", start)
        for key, name in names.items():
            task = "Fix your code until it passes."
            if self._is_uncommitted(standing.name(key)):
                task = "Commit the test while it is red, then fix your code until it passes."
            yield self._failure("red", key, f"{name} has found a bug. {task}")

    def _is_uncommitted(self, test: str) -> bool:
        """Tell whether the workspace has a repository, whose last commit lacks a test."""
        if not (self.path.parent / ".git").exists():
            return False
        try:
            committed = Git(self.path.parent).files("HEAD")
        except GitFailed:
            return False
        text = self.source.texts.get(file_of(test), "")
        return text not in map(decode, committed.values())

    def _failure(self, kind: StepKind, key: str, text: str, earlier: str | None = None) -> Advice:
        """Explain a test that fails. It passes on the `earlier` source, if one is given."""
        run, test = self.standing.run, self.standing.name(key)
        outcome, call = run.tests.get(key), self.failures.wrong_call(key)
        advice = Advice(kind, text, test=test, suspects=self.failures.suspects(key, call, earlier))
        if outcome and outcome.status == "stopped":
            advice.evidence = [] if outcome.cut else [f"It {outcome.reason}."]
        elif not (outcome and outcome.cut):
            advice.evidence = [outcome.reason if outcome else run.load_error(key) or ""]
        if call and self.detailed:
            self._show(advice, call)
        if call and call.should_raise:
            advice.evidence += map(str, slips.errors_not_raised(self._kata, self.standing.source))
        found = [each for each, state in self.standing.defects() if state == EXPOSED]
        bugs = [each.bug for each in found if test in each.caught_by and not earlier]
        rule = bugs[0].rule if bugs else None
        titles = [f"The bug: {bugs[0].title}"] if len(bugs) == 1 else []
        advice.ladder = hints.for_repair(self._kata, f"red {test}", rule, _RED_HINT, *titles)
        return advice

    def _show(self, advice: Advice, call: WrongCall) -> None:
        """Tell the wrong call. It says more than pytest does, so keep only pytest's first line."""
        lines = list(call.lines)
        if self.failures.has_several_right_answers(lines):
            return
        advice.evidence = [text.partition("\n")[0] for text in advice.evidence]
        advice.evidence.append(call.sentence)
        advice.pictures = self.failures.draw(lines)

    def _invalid(self) -> Iterator[Advice]:
        unreadable = {each.file: each for each in slips.unreadable_strings(self.source)}
        for test in self._grade.tests:
            if test.status == "invalid" and test.id in unreadable:
                yield Advice(
                    "invalid", str(unreadable[test.id]), None, test.id, [test.reason or ""]
                )
            elif test.status == "invalid":
                yield self._correct(test)

    def _correct(self, test: Verdict) -> Advice:
        name, why = short_name(test.id), self.explanations.get(test.id, Explanation(""))
        reason = test.reason or ""
        text = f"Correct {name}. It does not count as it stands."
        if test.wrong:
            text = f"Correct {name}. It is a wrong test: it fails on the correct code."
            reason = reason.partition("\n")[2]  # Its first line says the same.
        if why.is_slip:  # Keep only the line that failed, since the slip explains it.
            reason = "".join(re.findall(r".*, line \d+: .*", reason)[:1])
        advice = Advice("invalid", text, None, test.id, [reason, why.text], why.example)
        advice.pictures = why.pictures if self.detailed else []
        if test.wrong and not why.is_slip:
            if self._passes_on_own_code(test):
                advice.evidence.append(
                    "It passes on your code because your code has the same mistake. Once the "
                    "test is right, it will be red."
                )
            rule = self._grade.misreads.get(test.id)
            advice.ladder = hints.for_repair(self._kata, f"invalid {test.id}", rule, _WRONG_HINT)
        return advice

    def _passes_on_own_code(self, test: Verdict) -> bool:
        outcomes = self.standing.run.tests
        keys = [key for key, each in self.standing.baseline.verdicts.items() if each.id == test.id]
        return any(key in outcomes and outcomes[key].status == "passed" for key in keys)

    def _slips(self) -> Iterator[Advice]:
        collected = {file_of(test.id) for test in self._grade.tests}
        misplaced = slips.in_other_files(self.source, self._kata, self.standing.source, collected)
        for each in [*misplaced, *slips.in_test_files(self.source, self._grade)]:
            place = f"It is on line {each.slip.line} of {each.file}."
            if each.slip.example:
                place += " Write it like this:"
            yield Advice("invalid", each.slip.text, evidence=[place], example=each.slip.example)

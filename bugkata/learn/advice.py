"""The next step when something fails: a board that does not load, a hang, a red or wrong test."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from bugkata.calls import witness
from bugkata.calls.probes import Probes
from bugkata.calls.steps import Step
from bugkata.grade.check import Board, Unusable
from bugkata.learn import diagnosis, hints, memory, suspects
from bugkata.learn.assess import Assessor, find_hang
from bugkata.learn.failures import Failures
from bugkata.learn.hints import Ladder
from bugkata.learn.standing import EXPOSED, Hang, Standing
from bugkata.learn.suspects import Suspect

Kind = Literal[
    "repair", "hang", "red", "invalid", "incomplete", "guard", "hunt", "strengthen", "done"
]


@dataclass
class Advice:
    kind: Kind
    text: str
    ladder: Ladder | None = None
    test: str | None = None
    """The test that it is about."""
    evidence: list[str] = field(default_factory=list)
    """Sentences, and lines of a failure."""
    example: str = ""
    """Calls that show the fault, as Python."""
    suspects: list[Suspect] = field(default_factory=list)


_SHOWN_CALLS = 4


class Adviser:
    def __init__(self, assessor: Assessor, standing: Standing, path: Path, detailed: bool) -> None:
        """Unless `detailed`, the advice names no rule and gives none of the rules' answers."""
        self.assessor, self.standing, self.path, self.detailed = assessor, standing, path, detailed
        self._grade, self._kata, self._file = standing.grade, standing.grade.kata, path.name

    @cached_property
    def board(self) -> Board:
        return self.assessor.board(self.path)

    @cached_property
    def failures(self) -> Failures:
        return Failures(self.standing, self.board)

    def first_step(self) -> Advice | None:
        """Give the most urgent step, or None if every test is valid and green."""
        finders = (self._unusable, self._hangs, self._red, self._invalid)
        return next((advice for find in finders for advice in find()), None)

    def try_out(self, body: str) -> tuple[bool, list[Step]]:
        """Tell whether the body of a test passes on the board, and give its calls."""
        try:
            return Probes(self.failures.scenarios.fixed, self.board).run([body])[0]
        except Unusable:
            return False, []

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
            call = diagnosis.readable(witness.natural(calls[-1]), calls)
            shown = (
                diagnosis.readable("\n".join(calls), calls) if len(calls) <= _SHOWN_CALLS else ""
            )
            yield self._hang(hang, f"{call} never returns, so {test} hangs.", shown, test)
        for key, outcome in standing.run.tests.items():
            if outcome.cut and key in standing.baseline.tests:
                text = (
                    f"{standing.name(key)} never ends on your {self._file}, though it does on a "
                    "correct one. It may be waiting for an answer that never comes."
                )
                yield self._failure("hang", key, text)
        for body in (each["witness"] for each in standing.check.findings if each["symptom"]):
            if advice := self.hang_in(body, self.try_out(body)[1]):
                yield advice

    def _hang(self, hang: Hang, what: str, example: str, test: str | None = None) -> Advice:
        loops = suspects.loops(self.standing.source, hang.lines)
        lines = loops or hang.lines[-1:]
        place = f"line {lines[0]} of {self._file}" if lines else f"the loops of {self._file}"
        nudge = "Each pass through a loop must bring its end nearer, whichever branch it takes."
        return Advice(
            kind="hang",
            text=f"{what} Look at {'the loop on ' if loops else ''}{place}.",
            ladder=hints.for_repair(self._kata, "hang", None, nudge),
            test=test,
            example=example,
            suspects=[Suspect(line, 1.0) for line in lines],
        )

    def _red(self) -> Iterator[Advice]:
        """A test that was green comes first, for the change that broke it is fresh in the mind."""
        standing, file = self.standing, self._file
        earlier, red = memory.last_green(standing, self.path), standing.red
        for key in filter(earlier.__contains__, red):
            text = f"{standing.name(key)} passed before you changed {file}, and now it fails."
            yield self._failure("red", key, f"{text} Look at that change first.", earlier[key])
        start = self._kata.buggy
        for key in filter(
            self.failures.passes_at_the_start, red if standing.source != start else []
        ):
            text = f"{standing.name(key)} passes on the {file} that you began with, but not now."
            yield self._failure("red", key, f"{text} Look at your changes first.", start)
        for key in red:
            text = f"Mend {file} until {standing.name(key)} passes, then commit."
            yield self._failure("red", key, f"{text} That test is valid, so it proves a bug.")

    def _failure(self, kind: Kind, key: str, text: str, earlier: str | None = None) -> Advice:
        """Explain a test that fails. It passes on the `earlier` source, if one is given."""
        run, test = self.standing.run, self.standing.name(key)
        outcome, call = run.tests.get(key), self.failures.wrong_call(key)
        advice = Advice(kind, text, test=test, suspects=self.failures.suspects(key, call, earlier))
        if outcome and outcome.status == "stopped":
            advice.evidence = [] if outcome.cut else [f"It {outcome.reason}."]
        elif not (outcome and outcome.cut):
            advice.evidence = [outcome.reason if outcome else run.load_error(key) or ""]
        if call and self.detailed:
            advice.evidence.append(f"First wrong: {call.sentence}")
        nudge = (
            "Work the test's calls by hand from SPEC.md, then follow them through the suspect "
            "lines. `git diff` shows what you have changed since your last commit."
        )
        exposed = [each for each, state in self.standing.defects() if state == EXPOSED]
        bugs = [each.bug for each in exposed if test in each.caught_by and not earlier][:1]
        titles = [f"The test exposes {bug.id}. {bug.title}" for bug in bugs]
        rule = bugs[0].rule if bugs else None
        advice.ladder = hints.for_repair(self._kata, f"red {test}", rule, nudge, *titles)
        return advice

    def _invalid(self) -> Iterator[Advice]:
        keys = {verdict.id: key for key, verdict in self.standing.baseline.verdicts.items()}
        for test in (test for test in self._grade.tests if test.status == "invalid"):
            advice = Advice("invalid", f"Correct {test.id}. It earns nothing while it is invalid.")
            advice.test, key = test.id, keys.get(test.id, "")
            advice.evidence, outcome = [test.reason or ""], self.standing.run.tests.get(key)
            if test.wrong and outcome and outcome.status == "passed":
                advice.evidence += [
                    f"It passes on your {self._file} only because that is wrong too."
                ]
                if self.detailed and (call := self.failures.wrong_call(key)):
                    advice.evidence.append(f"First wrong: {call.sentence}")
            nudge = "Take each expected value from SPEC.md, never from what your code answers."
            rule = self._grade.misreads.get(test.id)
            advice.ladder = hints.for_repair(
                self._kata, f"invalid {test.id}", rule, *[nudge] * test.wrong
            )
            yield advice

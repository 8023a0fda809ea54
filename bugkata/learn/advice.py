"""The one next step, chosen from what the learner's tests really do on their own board."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal

from bugkata.calls import witness
from bugkata.calls.comparer import Finding
from bugkata.calls.probes import Probes
from bugkata.calls.steps import Step
from bugkata.grade.check import Unusable
from bugkata.grade.grading import BugResult
from bugkata.learn import diagnosis, hints, memory, suspects
from bugkata.learn.assess import Assessor, find_hang
from bugkata.learn.failures import Failures
from bugkata.learn.hints import Ladder
from bugkata.learn.standing import EXPOSED, HIDDEN, UNTESTED, Hang, Standing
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


class Adviser:
    def __init__(self, assessor: Assessor, standing: Standing, path: Path, detailed: bool) -> None:
        """Unless `detailed`, the advice names no rule and gives none of the rules' answers."""
        self._assessor, self._standing, self._path = assessor, standing, path
        self._grade, self._kata, self._detailed = standing.grade, standing.grade.kata, detailed
        self._file = path.name
        if path.is_file():
            self._board = assessor.board(path)
            self._failures = Failures(standing, self._board)

    def next_step(self) -> Advice:
        return self.first_step() or next(chain(self._unfinished(), self._gaps()))

    def first_step(self) -> Advice | None:
        """Give the step if the tests' results alone decide it."""
        finders = (self._unusable, self._hangs, self._red, self._invalid)
        return next((advice for find in finders for advice in find()), None)

    def _unusable(self) -> Iterator[Advice]:
        if self._standing.check.message and not self._standing.hang:
            yield Advice("repair", self._standing.check.message)

    def _hangs(self) -> Iterator[Advice]:
        standing = self._standing
        if standing.hang:
            yield self._hang(standing.hang, standing.name(standing.run.stopped[0]))
        for key, outcome in standing.run.tests.items():
            if outcome.cut and key in standing.baseline.tests:
                text = (
                    f"{standing.name(key)} never ends on your {self._file}, though it does on a "
                    "correct one. It may be waiting for an answer that never comes."
                )
                yield self._failure("hang", key, text)
        for finding in standing.check.findings:
            if finding["symptom"] and (hang := find_hang(self._board, self._calls(finding))):
                yield self._hang(hang, None)

    def _hang(self, hang: Hang, test: str | None) -> Advice:
        lines = [line.removeprefix(f"value{n} = " * (n > 0)) for n, line in enumerate(hang.calls)]
        lines = lines if test else [line.replace("value0", "it") for line in lines]
        call = diagnosis.readable(witness.natural(lines[-1]), lines)
        loops = suspects.loops(self._standing.source, hang.lines)
        places = loops or hang.lines[-1:]
        where = f"{'the loop on ' * bool(loops)}line {places[0]} of " if places else ""
        text = f"{call} never returns{f', so {test} hangs' * bool(test)}. Look at {where}"
        advice = Advice("hang", f"{text}{self._file}.", test=test)
        advice.example = diagnosis.readable("\n".join(lines), lines) if len(lines) < 5 else ""
        advice.suspects = [Suspect(line, 1.0) for line in places]
        nudge = "Each pass through a loop must bring its end nearer, whichever branch it takes."
        advice.ladder = hints.for_repair(self._kata, "hang", None, nudge)
        return advice

    def _red(self) -> Iterator[Advice]:
        """A test that was green comes first, for the change that broke it is fresh in the mind."""
        standing, file = self._standing, self._file
        earlier, red = memory.last_green(standing, self._path), standing.red
        for key in filter(earlier.__contains__, red):
            text = f"{standing.name(key)} passed before you changed {file}, and now it fails."
            yield self._failure("red", key, f"{text} Mend or undo that change.", earlier[key])
        start = self._kata.buggy
        for key in filter(self._failures.passes_at_the_start, red * (standing.source != start)):
            text = f"{standing.name(key)} passes on the {file} that you began with, but not now."
            yield self._failure("red", key, f"{text} Mend or undo what broke it.", start)
        for key in red:
            text = f"Mend {file} until {standing.name(key)} passes, then commit."
            yield self._failure("red", key, f"{text} That test is valid, so it proves a bug.")

    def _exposed_by(self, test: str) -> list[BugResult]:
        defects = self._standing.defects()
        return [each for each, state in defects if state == EXPOSED and test in each.caught_by]

    def _failure(self, kind: Kind, key: str, text: str, earlier: str | None = None) -> Advice:
        """Explain a test that fails. It passes on the `earlier` source, if one is given."""
        run, test = self._standing.run, self._standing.name(key)
        outcome, call = run.tests.get(key), self._failures.wrong_call(key)
        advice = Advice(kind, text, test=test, suspects=self._failures.suspects(key, call, earlier))
        if outcome and outcome.status == "stopped":
            advice.evidence = [] if outcome.cut else [f"It {outcome.reason}."]
        elif not (outcome and outcome.cut):
            advice.evidence = [outcome.reason if outcome else run.load_error(key) or ""]
        if call and self._detailed:
            advice.evidence.append(f"First wrong: {call.sentence}")
        nudge = (
            "Work the test's calls by hand from SPEC.md, then follow them through the suspect "
            "lines. `git diff` shows what you have changed since your last commit."
        )
        bugs = [each.bug for each in self._exposed_by(test) if not earlier][:1]
        titles = [f"The test exposes {bug.id}. {bug.title}" for bug in bugs]
        rule = bugs[0].rule if bugs else None
        advice.ladder = hints.for_repair(self._kata, f"red {test}", rule, nudge, *titles)
        return advice

    def _invalid(self) -> Iterator[Advice]:
        keys = {verdict.id: key for key, verdict in self._standing.baseline.verdicts.items()}
        for test in (test for test in self._grade.tests if test.status == "invalid"):
            advice = Advice("invalid", f"Correct {test.id}. It earns nothing while it is invalid.")
            advice.test, key = test.id, keys.get(test.id, "")
            advice.evidence, outcome = [test.reason or ""], self._standing.run.tests.get(key)
            if test.wrong and outcome and outcome.status == "passed":
                advice.evidence += [
                    f"It passes on your {self._file} only because that is wrong too."
                ]
                if self._detailed and (call := self._failures.wrong_call(key)):
                    advice.evidence.append(f"First wrong: {call.sentence}")
            nudge = "Take each expected value from SPEC.md, never from what your code answers."
            rule = self._grade.misreads.get(test.id)
            advice.ladder = hints.for_repair(
                self._kata, f"invalid {test.id}", rule, *[nudge] * test.wrong
            )
            yield advice

    def _unfinished(self) -> Iterator[Advice]:
        """Every test is green here, so a defect that one catches is not wholly gone."""
        for each in self._in_state(EXPOSED):
            yield self._partly_fixed(each)
        yield from map(self._finding, self._standing.check.findings)

    def _partly_fixed(self, each: BugResult) -> Advice:
        passed, steps = self._probe(each.bug.probe)
        if hang := find_hang(self._board, steps):
            return self._hang(hang, None)
        if passed or not self._failures.fails_as_at_the_start(steps):
            # Another fault may be all that fails the probe, or that makes its passing mean nothing.
            findings = self._assessor.check(self._path, thorough=True).findings
            asked = {diagnosis.called(step.code) for step in steps[1:] or steps}
            for finding in sorted(findings, key=lambda found: not found.get("introduced")):
                calls = {diagnosis.called(step.code) for step in self._calls(finding)[1:]}
                if passed or (finding.get("introduced") and len(asked & calls) > 0):
                    return self._finding(finding)
        test, rule = each.caught_by[0], self._about(each.bug.rule)
        keys = [key for key in self._standing.green if self._standing.name(key) in each.caught_by]
        attempt = f" Write a test that fails. {each.bug.hints[-1] * self._detailed}".rstrip()
        ladder = hints.for_bug(self._kata, each)
        if self._standing.source == self._kata.buggy or all(
            map(self._failures.passes_at_the_start, keys)
        ):
            text = f"{self._file} breaks {rule}, in a case that {test} does not try."
            return Advice("hunt", text + attempt, ladder, test)
        text = f"Your fix is incomplete: {test} passes, but {self._file} still breaks {rule}."
        return Advice("incomplete", text + attempt, ladder, test)

    def _finding(self, finding: Finding) -> Advice:
        rule, body = finding["rule"], finding["witness"]
        ladder = hints.for_witness(self._kata, f"fault {rule}", rule, body)
        breaks = f"breaks {self._about(rule)}"
        if finding.get("introduced"):
            text = f"Your changes to {self._file} have added a fault: it {breaks}, and no test "
            advice = Advice("hunt", f"{text}of yours notices. Write one that fails.", ladder)
            if self._detailed:
                advice.evidence, advice.example = [finding["message"]], body
                advice.ladder = Ladder(ladder.key, ladder.hints[:1] + ladder.hints[2:])
            return advice
        text = f"{self._file} still {breaks}, in a case that your tests miss. Write one that fails."
        mended = {bug.rule for bug in self._kata.inherited if bug not in self._remaining}
        if rule not in mended:
            return Advice("hunt", text, ladder)
        advice = Advice("incomplete", f"Your fix is incomplete: {text}", ladder)
        if self._detailed and body:
            calls = [step.code.partition(" = ")[2] for step in self._calls(finding)]
            advice.evidence = [f"Try input like this: {', then '.join(calls[:2])}"]
            advice.evidence = [advice.evidence[0].replace("value0.", "")]
        return advice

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

    @property
    def _remaining(self) -> list[object]:
        return list(self._standing.check.remaining)

    def _in_state(self, wanted: str) -> list[BugResult]:
        """List defects, less those that cannot be seen to go until another has gone."""
        waiting = {bug.id for bug in self._standing.check.remaining}
        return [
            each
            for each, state in self._standing.defects()
            if state == wanted and (state != EXPOSED or waiting.isdisjoint(each.bug.needs))
        ]

    def _probe(self, body: str) -> tuple[bool, list[Step]]:
        try:
            return Probes(self._failures.scenarios.fixed, self._board).run([body])[0]
        except Unusable:
            return False, []

    def _calls(self, finding: Finding) -> list[Step]:
        return self._probe(finding["witness"])[1]

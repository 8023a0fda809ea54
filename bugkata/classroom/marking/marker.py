"""Marking one unpacked submission: its tests, its code, its history and what to do next."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

import msgspec

from bugkata import __version__
from bugkata.calls.comparer import Finding
from bugkata.classroom.course import MARKING_DATE, Part
from bugkata.classroom.flags.copies import cases_in, pasted_solutions
from bugkata.classroom.intake.contents import add_missing_modules, arrange
from bugkata.classroom.marking.deals import StartingCode, Tickets, starting_code
from bugkata.classroom.marking.result import (
    FORMAT_VERSION,
    MOST_STEPS,
    BrokenRule,
    BugOutcome,
    CheckedCode,
    NextStep,
    Result,
    git_version,
    versions,
    versions_text,
)
from bugkata.engine.baseline import Ungradable
from bugkata.grade.check import Check, check, examiner_for
from bugkata.grade.grading import Grade, grade
from bugkata.grade.remote_code import Unusable, stage_code
from bugkata.isolate import clock
from bugkata.isolate.pool import MachineProblem, Pool, Wrapper
from bugkata.isolate.sandbox import reading
from bugkata.kata.manifest import Kata
from bugkata.kata.members import members, rule_of
from bugkata.kata.mutants import Mutant
from bugkata.results.grade import grade_report
from bugkata.results.model import TestEntry
from bugkata.suite.staging import stage
from bugkata.support import files
from bugkata.support.feedback import Feedback
from bugkata.support.problem import Problem
from bugkata.tutor import history, verdicts
from bugkata.tutor.advice import Tutor
from bugkata.tutor.assess import Assessor
from bugkata.tutor.git import Git, GitTooOld
from bugkata.tutor.own_run import OwnRun
from bugkata.tutor.standing import Standing
from bugkata.tutor.suite_source import SuiteSource

_WORTH_A_LOOK = ("unloaded", "never-imports")


@dataclass(frozen=True)
class Marker:
    """All that a result depends on, apart from the submission and its deal."""

    kata: Kata
    mutants: list[Mutant] | None
    specification: str
    sandbox: Wrapper | None
    today: date = MARKING_DATE
    """The date that the tests and the code see."""

    def digest(self) -> str:
        kata, programs = self.kata, versions_text(versions())
        settings = [FORMAT_VERSION, __version__, self.mutants is None, self.sandbox is None]
        settings.append(self.today.isoformat())
        return files.digest(kata.digest(), kata.buggy, self.specification, programs, repr(settings))

    def stages(
        self, folder: Path, repository: Path | None = None, deal: Tickets = ()
    ) -> Iterator[Result]:
        """Yield the result as it grows, so that slow code or a long history does not cost the rest.

        Raise MachineProblem for a failure that is not the submission's.
        """
        with clock.fixed_at(self.today):
            yield from self._stages(folder, repository, deal)

    def _stages(self, folder: Path, repository: Path | None, deal: Tickets) -> Iterator[Result]:
        later: list[Part] = ["test_first"] if repository else []
        with Pool(1, sandbox=self.sandbox) as pool:
            contents = arrange(folder, self.kata)
            result, graded = self._suite(pool, contents.folder, ceiling=folder)
            start = starting_code(self.kata, deal, contents.main)
            add_missing_modules(contents, start.kata)
            result.notes[:0] = contents.notes
            result.versions = versions()
            result.pasted = list(pasted_solutions(contents.trees, start.kata))
            if start.is_dealt:
                result.dealt = [bug.id for bug in start.kata.inherited]
            checked = None
            if contents.main:
                yield msgspec.structs.replace(result, unmarked=["defects", "correct", *later])
                checked = self._add_code(result, start.kata, contents.main)
                _add_doubt(result, start)
            if graded:
                assessor = Assessor(start.kata, pool, pool, sandbox=self.sandbox)
                result.steps = next_steps(assessor, graded, contents.main, checked)
        if repository and "test_first" not in result.unmarked:
            yield msgspec.structs.replace(result, unmarked=[*result.unmarked, *later])
            self._add_history(result, start.kata, repository)
        yield result

    def _add_code(self, result: Result, kata: Kata, path: Path) -> Check | None:
        try:
            checked, result.code = self._examine(kata, path)
            result.tampering += checked.tampering
        except MachineProblem:
            raise
        except Problem as problem:
            result.notes.append(f"Its code could not be checked: {problem}")
            result.unmarked += ["defects", "correct"]
            return None
        return checked

    def _examine(self, kata: Kata, path: Path) -> tuple[Check, CheckedCode]:
        """Many learners hand in the code just as they got it, and that is examined only once."""
        if kata is self.kata and kata.read_code(path) == kata.buggy:
            return self._handout
        checked = check(kata, path, sandbox=self.sandbox)
        return checked, checked_code(checked, kata, path, self.sandbox)

    @cached_property
    def _handout(self) -> tuple[Check, CheckedCode]:
        """Examine a clean copy, so that no learner's other files bear on a classmate's mark."""
        kata = self.kata
        with tempfile.TemporaryDirectory(prefix="bugkata-") as folder:
            for name, text in {**kata.given, **kata.split(kata.buggy)}.items():
                files.write(Path(folder, name), text)
            path = Path(folder, kata.file_names[0])
            checked = check(kata, path, sandbox=self.sandbox)
            return checked, checked_code(checked, kata, path, self.sandbox)

    def _add_history(self, result: Result, kata: Kata, repository: Path) -> None:
        """Find out which came first, each bug's test or its fix. git runs in the sandbox."""
        kata, sandbox = replace(kata, bugs=kata.inherited), self.sandbox
        git = Git(repository, [*reading(sandbox, repository), "git", "--git-dir=."])
        with Pool(1, sandbox=sandbox) as pool:
            try:
                found = history.read(kata, git, pool, sandbox)
            except MachineProblem:
                raise
            except Problem as problem:
                result.notes.append(f"Its history could not be read: {problem}.")
                # The lack of a good git on this machine must not cost the learner marks.
                if isinstance(problem, GitTooOld) or not git_version():
                    result.unmarked.append("test_first")
                return
        result.orders = {story.bug.id: story.order for story in found.stories}
        if found.is_cut_short:
            result.notes.append(f"Only its last {len(found.moments)} commits were graded.")

    def _suite(self, pool: Pool, folder: Path, ceiling: Path) -> tuple[Result, Grade | None]:
        try:
            graded = grade(pool, self.kata, stage(folder, self.kata, ceiling), self.mutants)
        except MachineProblem:
            raise
        except Problem as problem:
            tampering = problem.tampering if isinstance(problem, Ungradable) else []
            return Result(str(problem).replace(f"{folder}{os.sep}", ""), tampering=tampering), None
        return _result(graded, self.specification), graded


def _add_doubt(result: Result, start: StartingCode) -> None:
    """Credit no fix on the learner's own word. Their word that they fixed nothing is enough."""
    admits_no_fix = not start.is_guessed and result.code and result.code.remaining == result.dealt
    if not start.is_stated and admits_no_fix:
        return
    if not start.is_stated:
        result.unmarked += ["defects", "test_first"]
    if start.doubt:
        result.notes.insert(0, start.doubt)


def _result(graded: Grade, specification: str) -> Result:
    report = grade_report(graded, Feedback.FULL if graded.survivors else Feedback.SCORE)
    coverage = graded.coverage
    return Result(
        tests=[
            TestEntry(id=t.id, status=t.status, reason=t.reason, misreads=graded.misreads.get(t.id))
            for t in graded.tests
        ],
        bugs={
            outcome.bug.id: BugOutcome(
                outcome.caught_by, outcome.miss, outcome.overlooked_by, outcome.unconfirmed
            )
            for outcome in graded.bugs
        },
        line_coverage=report["coverage"]["line"],
        branch_coverage=report["coverage"]["branch"],
        lines_not_run=sorted(coverage.statements - coverage.run_by.keys()),
        mutation=report["mutation"],
        survivors=report["survivors"],
        warnings=report["warnings"],
        notes=[notice.text for notice in graded.warnings if notice.kind in _WORTH_A_LOOK],
        tampering=graded.tampering,
        cases=cases_in(graded, specification),
        beliefs={
            graded.misreads.get(test.id, ""): test.reason or ""
            for test in graded.tests
            if test.wrong
        },
    )


def checked_code(check: Check, kata: Kata, path: Path, sandbox: Wrapper | None) -> CheckedCode:
    """Turn the check of the code at `path` into what is stored and marked."""
    code = CheckedCode(
        message=check.message,
        remaining=[bug.id for bug in check.remaining],
        broken=_broken(check, kata),
        unexamined=check.unexamined,
    )
    if check.message:
        return code
    blamed = {broken.rule for broken in code.broken} | {bug.rule for bug in check.remaining}
    code.unchecked = [rule for rule in _unchecked(check, kata) if rule not in blamed]
    others = [rule for rule in kata.rules if rule not in {*blamed, *code.unchecked}]
    # Scenarios can show that every mistake was in the handout, whose bugs hide no rule.
    is_as_handed_out = kata.scenarios and not any(broken.is_new for broken in code.broken)
    if code.broken and others and not is_as_handed_out:
        code.hidden = _hidden(others, kata, path, sandbox)
    code.kept = [rule for rule in others if rule not in code.hidden]
    return code


def _broken(check: Check, kata: Kata) -> list[BrokenRule]:
    return [
        BrokenRule(
            rule=finding["rule"],
            message=finding["message"],
            symptom=finding["symptom"],
            witness=finding["witness"] and kata.test_file(finding["rule"], finding["witness"]),
            is_new=_is_new(finding, check, kata),
        )
        for finding in check.findings
    ]


def _is_new(finding: Finding, check: Check, kata: Kata) -> bool:
    if finding.get("introduced") or not check.remaining:
        return True
    # A reference test that failed on the handout too may now fail for another reason.
    return not kata.scenarios and all(bug.rule != finding["rule"] for bug in check.remaining)


def _unchecked(check: Check, kata: Kata) -> list[str]:
    """List the rules that are only about functions which nothing examined."""
    rules = {part.title: rule_of(part, kata.rules) for part in members(kata.fixed)}
    examined = {rule for title, rule in rules.items() if title not in check.unexamined}
    unexamined = set(rules.values()) - examined
    return [rule for rule in kata.rules if rule in unexamined]


def _hidden(rules: list[str], kata: Kata, path: Path, sandbox: Wrapper | None) -> list[str]:
    """Name those of the rules whose own mistakes may be hidden behind an earlier one.

    `check` blames each failure on one rule, so code whose constructor raises breaks only one.
    If code fails most witnesses, a rule counts as kept only if one of its own witnesses passes.
    """
    bugs = [bug for bug in kata.bugs if bug.witness and bug.rule in rules]
    if not bugs:
        return []
    with Pool(1, warm=False, sandbox=sandbox) as pool:
        code, witnesses = stage_code(path.resolve(), kata), [bug.witness for bug in bugs]
        try:
            passes = examiner_for(kata, sandbox).passes(pool, code, witnesses)
        except Unusable:
            return rules
    if 2 * sum(passes) >= len(bugs):
        return []
    shown = {bug.rule for bug, passed in zip(bugs, passes, strict=True) if passed}
    return [rule for rule in rules if rule not in shown]


def next_steps(
    assessor: Assessor, graded: Grade, main: Path | None, checked: Check | None
) -> dict[str, list[NextStep]]:
    """Give the steps for each level of feedback, which a course may change after the marking."""
    assert graded.baseline
    kata, suite = assessor.kata, graded.baseline.suite
    source = SuiteSource(suite)
    found = verdicts.of_suite(graded, source, assessor.flaws(graded))
    standing = Standing(kata, source, OwnRun(kata), found, None)
    if main and checked:
        known = {bug.rule for bug in checked.remaining}
        new = [f for f in checked.findings if f.get("introduced") or f["rule"] not in known]
        standing.code = verdicts.of_code(checked, new)
        if not checked.message:
            standing.own = assessor.own_run(suite, main)
    steps = {names_rules: _steps(Tutor(standing, names_rules)) for names_rules in (False, True)}
    return {level.value: steps[level.shows_rules] for level in Feedback}


def _steps(tutor: Tutor) -> list[NextStep]:
    """Begin with the learner's next step. Then name the rules with the most bugs missed."""
    first = [tutor.next_step()] if tutor.standing.code else []
    missed = list(tutor.missed_bugs())
    misses = Counter(advice.rule for advice in missed)
    missed.sort(key=lambda advice: -misses[advice.rule])
    steps: dict[str, NextStep] = {}
    for advice in [*first, *tutor.test_repairs(), *missed]:
        if advice.kind != "done":
            step = NextStep(advice.kind, advice.text, advice.rule)
            steps.setdefault(advice.rule or advice.text, step)
    return list(steps.values())[:MOST_STEPS]

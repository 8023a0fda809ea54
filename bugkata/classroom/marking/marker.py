"""Marking one unpacked submission: its tests, its code and its history."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from bugkata.classroom.course.rules import Part
from bugkata.classroom.flags.material import cases_in
from bugkata.classroom.flags.pasted import pasted_solutions
from bugkata.classroom.intake.contents import add_missing_modules, arrange
from bugkata.classroom.marking import own_code, versions
from bugkata.classroom.marking.deals import StartingCode, Tickets, starting_code
from bugkata.classroom.marking.result import BugOutcome, Result
from bugkata.engine.baseline import Ungradable
from bugkata.grade.check import check
from bugkata.grade.grading import Grade, grade
from bugkata.isolate.pool import MachineProblem, Pool, Wrapper
from bugkata.isolate.sandbox import reading
from bugkata.kata.manifest import Kata
from bugkata.kata.mutants import Mutant
from bugkata.results import data
from bugkata.results.shapes import TestEntry
from bugkata.suite.staging import stage
from bugkata.support.problem import Problem
from bugkata.tutor import history
from bugkata.tutor.git import Git, GitTooOld

_WORTH_A_LOOK = ("unloaded", "never-imports")


@dataclass(frozen=True)
class Marker:
    """All that a result depends on, apart from the submission and its deal."""

    kata: Kata
    mutants: list[Mutant] | None
    specification: str
    sandbox: Wrapper | None

    def stages(
        self, folder: Path, repository: Path | None = None, deal: Tickets = ()
    ) -> Iterator[Result]:
        """Yield the result as it grows, so that slow code or a long history does not cost the rest.

        Raise MachineProblem for a failure that is not the submission's.
        """
        with Pool(1, sandbox=self.sandbox) as pool:
            contents = arrange(folder, self.kata)
            result = self._suite(pool, contents.folder, ceiling=folder)
        start = starting_code(self.kata, deal, contents.board)
        add_missing_modules(contents, start.kata)
        result.notes[:0] = contents.notes
        result.versions = versions.installed()
        result.pasted = list(pasted_solutions(contents.trees, start.kata))
        if start.is_dealt:
            result.dealt = [bug.id for bug in start.kata.inherited]
        later: list[Part] = ["test_first"] if repository else []
        if contents.board:
            yield msgspec.structs.replace(result, unmarked=["defects", "correct", *later])
            self._add_code(result, start.kata, contents.board)
            _add_doubt(result, start)
        if repository and "test_first" not in result.unmarked:
            yield msgspec.structs.replace(result, unmarked=[*result.unmarked, *later])
            self._add_history(result, start.kata, repository)
        yield result

    def _add_code(self, result: Result, kata: Kata, path: Path) -> None:
        try:
            checked = check(kata, path, sandbox=self.sandbox)
            result.tampering += checked.tampering
            result.code = own_code.summarise(checked, kata, path, self.sandbox)
        except MachineProblem:
            raise
        except Problem as problem:
            result.notes.append(f"Its code could not be checked: {problem}")
            result.unmarked += ["defects", "correct"]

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
                if isinstance(problem, GitTooOld) or not versions.of_git():
                    result.unmarked.append("test_first")
                return
        result.orders = {story.bug.id: story.order for story in found.stories}
        if found.is_cut_short:
            result.notes.append(f"Only its last {len(found.moments)} commits were graded.")

    def _suite(self, pool: Pool, folder: Path, ceiling: Path) -> Result:
        try:
            graded = grade(pool, self.kata, stage(folder, self.kata, ceiling), self.mutants)
        except MachineProblem:
            raise
        except Problem as problem:
            tampering = problem.tampering if isinstance(problem, Ungradable) else []
            return Result(str(problem).replace(f"{folder}{os.sep}", ""), tampering=tampering)
        return _result(graded, self.specification)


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
    report = data.grade_data(graded, "full" if graded.survivors else "score")  # The quicker.
    coverage = graded.coverage
    return Result(
        tests=[
            TestEntry(id=t.id, status=t.status, reason=t.reason, misreads=graded.misreads.get(t.id))
            for t in graded.tests
        ],
        bugs={
            each.bug.id: BugOutcome(each.caught_by, each.miss, each.overlooked_by, each.unconfirmed)
            for each in graded.bugs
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

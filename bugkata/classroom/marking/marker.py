"""Marking one unpacked submission: its suite, and its board where there is one."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from bugkata.classroom.course.rules import Part
from bugkata.classroom.flags.material import cases_in
from bugkata.classroom.flags.pasted import pasted_solutions
from bugkata.classroom.intake.contents import arrange
from bugkata.classroom.marking.result import Board, BugOutcome, Result
from bugkata.grade.check import Check, check
from bugkata.grade.grading import Grade, grade
from bugkata.isolate.pool import MachineProblem, Pool, Wrapper
from bugkata.isolate.sandbox import reading
from bugkata.judge.baseline import Ungradable
from bugkata.kata.manifest import Kata
from bugkata.kata.mutants import Mutant
from bugkata.learn import history
from bugkata.learn.git import Git
from bugkata.report import data
from bugkata.report.checking import check_data
from bugkata.report.shapes import TestEntry
from bugkata.suite.staging import stage
from bugkata.support.problem import Problem

_WORTH_A_LOOK = ("unloaded", "never-imports")


@dataclass(frozen=True)
class Marker:
    """All that a result depends on, apart from the submission."""

    kata: Kata
    mutants: list[Mutant] | None
    specification: str
    sandbox: Wrapper | None

    def stages(self, folder: Path, repository: Path | None = None) -> Iterator[Result]:
        """Yield the result as it grows, so that a slow board or history does not cost the rest.

        Raise MachineProblem if a fault is not the submission's.
        """
        with Pool(1, sandbox=self.sandbox) as pool:
            contents = arrange(folder, self.kata)
            result = self._suite(pool, contents.folder)
        result.notes[:0] = contents.notes
        result.pasted = list(pasted_solutions(contents.trees, self.kata))
        later: list[Part] = ["test_first"] if repository else []
        if contents.board:
            yield msgspec.structs.replace(result, unmarked=["defects", *later])
            self._add_board(result, contents.board)
        if repository:
            yield msgspec.structs.replace(result, unmarked=later)
            self._add_history(result, repository)
        yield result

    def _add_board(self, result: Result, path: Path) -> None:
        try:
            result.board = _board(check(self.kata, path, sandbox=self.sandbox), self.kata)
        except MachineProblem:
            raise
        except Problem as problem:
            result.notes.append(f"Its board could not be checked: {problem}")

    def _add_history(self, result: Result, repository: Path) -> None:
        """Find out which came first, each defect's test or its fix. git runs in the sandbox."""
        kata, sandbox = replace(self.kata, bugs=self.kata.inherited), self.sandbox
        git = Git(repository, [*reading(sandbox, repository), "git", "--git-dir=."])
        with Pool(1, sandbox=sandbox) as pool:
            try:
                found = history.read(kata, git, pool, sandbox)
            except MachineProblem:
                raise
            except Problem as problem:
                result.notes.append(f"Its history could not be read: {problem}.")
                return
        result.orders = {story.bug.id: story.order for story in found.stories}
        if found.is_cut_short:
            result.notes.append(f"Only its last {len(found.moments)} commits were graded.")

    def _suite(self, pool: Pool, folder: Path) -> Result:
        try:
            graded = grade(pool, self.kata, stage(folder, self.kata, ceiling=folder), self.mutants)
        except MachineProblem:
            raise
        except Problem as problem:
            tampering = problem.tampering if isinstance(problem, Ungradable) else []
            return Result(str(problem).replace(f"{folder}{os.sep}", ""), tampering=tampering)
        return _result(graded, self.specification)


def _board(checked: Check, kata: Kata) -> Board:
    symptoms = [each["message"] for each in check_data(checked, kata, "rules")["findings"]]
    return Board(check_data(checked, kata, "full"), symptoms)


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

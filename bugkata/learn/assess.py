"""Grading a suite and, where there is one, checking the board beside it."""

from pathlib import Path

from bugkata.grade.check import Check, check
from bugkata.grade.grading import Grade, grade
from bugkata.isolate.pool import Pool
from bugkata.kata import mutants
from bugkata.kata.manifest import Kata
from bugkata.learn.progress import Progress
from bugkata.suite.staging import Suite
from bugkata.support.terminal import Status


def grade_workspace(
    pool: Pool, kata: Kata, suite: Suite, mutation: bool, board: Path | None
) -> tuple[Grade, Progress | None]:
    """Do the work, with progress on standard error."""
    with Status() as status:
        checked = None
        if board and board.is_file():
            status.stage(f"Checking {board.name}")
            checked = check(kata, board, thorough=False)
        elif board:
            checked = Check("", kata.inherited, [], f"{board.name} is missing. Put it back.")
        if mutation:
            status.stage("Preparing the mutants")
        made = mutants.load(kata, pool) if mutation else None
        source = checked.source if checked and not checked.message else None
        result = grade(pool, kata, suite, made, source, status.stage)
    return result, Progress(result, checked) if checked else None

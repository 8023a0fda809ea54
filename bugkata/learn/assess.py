"""Grading a suite and checking the board beside it, without repeating what has not changed."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from bugkata.calls.steps import Raised, Step, hangs
from bugkata.grade.board import StagedBoard
from bugkata.grade.check import Board, Check, Unusable, check, stage_board
from bugkata.grade.grading import Announcer, Grade, grade, quietly
from bugkata.grade.mutation import mutants_of
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.manifest import Kata
from bugkata.learn.standing import Hang, Standing
from bugkata.run import variants
from bugkata.suite.staging import Suite, is_test_file
from bugkata.support import files

_IDLE_SUFFIXES = (".html", ".swp", ".swo", ".tmp", ".bak")
_CHECKS_KEPT = 20


class Assessor:
    """A save or a commit changes the tests or the board, and seldom both."""

    def __init__(
        self,
        kata: Kata,
        pool: Pool,
        board_pool: Pool,
        announce: Announcer = quietly,
        sandbox: Wrapper | None = None,
    ) -> None:
        """The board is sent its calls through `board_pool`, which never holds an answer."""
        self.kata, self.pool, self.board_pool = kata, pool, board_pool
        self._announce, self._sandbox = announce, sandbox
        self._graded: tuple[str, Grade] | None = None
        self._checks: dict[str, Check] = {}

    def grade(self, suite: Suite, mutation: bool = False) -> Grade:
        key = files.digest(_digest(suite.staged.files), repr(suite.names), str(mutation))
        if not self._graded or self._graded[0] != key:
            if mutation:
                self._announce("Preparing the mutants")
            made = mutants_of(self.kata, self.pool) if mutation else None
            self._graded = key, grade(self.pool, self.kata, suite, made, announce=self._announce)
        return self._graded[1]

    def check(self, path: Path, thorough: bool = False) -> Check:
        if not path.is_file():
            return self._unexamined(f"{path.name} is missing. Put it back.")
        staged = self._stage(path).files
        own = {name: data for name, data in staged.items() if not is_test_file(Path(name))}
        key = files.digest(_digest(own), files.read_bytes(path), str(thorough))
        if key not in self._checks:
            self._announce(f"Checking {path.name}")
            self._checks = dict(list(self._checks.items())[-_CHECKS_KEPT:])
            self._checks[key] = check(self.kata, path, thorough, self._sandbox, self.board_pool)
        return self._checks[key]

    def board(self, path: Path) -> Board:
        return Board(self.board_pool, self._stage(path))

    def standing(self, graded: Grade, path: Path) -> Standing:
        """Run the tests on the board. One that hangs is not worth a check, which would be slow."""
        if not path.is_file():
            return Standing(graded, self.check(path), "")
        standing = Standing(graded, self._unexamined(""), files.read_text(path))
        baseline = standing.baseline
        self._announce(f"Running the tests on {path.name}")
        request = baseline.request(variants.of_board(self.kata.module, standing.source), None, True)
        request = request._replace(explain=True, record="all", most_stops=1)
        baseline.runner.pool = self.pool
        [standing.run] = baseline.runner.run([request])
        for key in standing.run.stopped[:1]:
            standing.hang = find_hang(self.board(path), standing.calls(key))
        if standing.hang:
            standing.check = self._unexamined(f"A call on {path.name} never returns.")
        else:
            standing.check = self.check(path)
        return standing

    def _stage(self, path: Path) -> StagedBoard:
        return stage_board(path.resolve(), self.kata)

    def _unexamined(self, why: str) -> Check:
        return Check("", self.kata.inherited, [], why)


def find_hang(board: Board, steps: Sequence[Step]) -> Hang | None:
    """Send calls to a board, to learn which of them never returns."""
    try:
        replies = next(board([list(steps)], 1), []) if steps else []
    except Unusable:
        return None
    for number, (answer, _) in enumerate(replies):
        if isinstance(answer, Raised) and hangs(answer):
            lines = [int(word) for word in answer.message.split() if word.isdecimal()]
            return Hang([step.code for step in steps[: number + 1]], lines)
    return None


def _digest(contents: dict[str, bytes]) -> str:
    """Hash files, but for pages and what editors leave behind."""
    return files.digest(
        *(
            files.digest(name, data)
            for name, data in sorted(contents.items())
            if PurePosixPath(name).suffix not in _IDLE_SUFFIXES and not name.endswith("~")
        )
    )

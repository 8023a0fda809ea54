"""Grading a suite and checking the code beside it, without repeating what has not changed.

In this package, as in the grader, `board` stands for the learner's own code, whatever the kata.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from bugkata.calls.comparer import Finding
from bugkata.calls.steps import Raised, Step, hangs
from bugkata.grade.check import Check, check
from bugkata.grade.grading import Announcer, Grade, grade, quietly
from bugkata.grade.mutation import mutants_of
from bugkata.grade.remote_code import RemoteCode, StagedCode, Unusable, stage_code
from bugkata.grade.runs import run_on_source
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.manifest import Kata
from bugkata.run.runner import Run
from bugkata.source.hidden import undisguised
from bugkata.source.subject import Variant
from bugkata.suite.folder import is_test_file
from bugkata.suite.staging import Suite
from bugkata.support import files
from bugkata.tutor.standing import EndlessCall, Standing

_IDLE_SUFFIXES = (".html", ".swp", ".swo", ".tmp", ".bak")
_CHECKS_KEPT = 20
_MOST_HANGS_SOUGHT = 3


class Assessor:
    """A save or a commit changes the tests or the code, and seldom both."""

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
        self._suite = ""
        self._grades: dict[bool | None, Grade] = {}
        self._run: tuple[str, Run, EndlessCall | None] | None = None
        self._green_at_the_start: set[str] | None = None
        self._checks: dict[str, Check] = {}
        self.searched: tuple[Check, Finding | None] | None = None
        """The latest check after which the code was searched for new bugs, and what was found."""

    def grade(self, suite: Suite, mutation: bool = False) -> Grade:
        grades = self._grades_of(suite)
        if mutation not in grades:
            if mutation:
                self._announce("Preparing the mutants")
            made = mutants_of(self.kata, self.pool) if mutation else None
            baseline = next((each.baseline for each in grades.values()), None)
            grades.pop(None, None)
            grades[mutation] = grade(self.pool, self.kata, suite, made, baseline, self._announce)
        return grades[mutation]

    def glance(self, suite: Suite, path: Path) -> Standing:
        """Find out only which tests are valid, and what they do on the board. That is quick."""
        grades = self._grades_of(suite)
        if not grades:
            grades[None] = grade(self.pool, replace(self.kata, bugs=[]), suite)
        return self._tested([*grades.values()][-1], path)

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

    def board(self, path: Path) -> RemoteCode:
        return RemoteCode(self.board_pool, self._stage(path))

    def standing(self, graded: Grade, path: Path) -> Standing:
        """Run the tests on the board. One that hangs is not worth a check, which would be slow."""
        standing = self._tested(graded, path)
        if not standing.hang:
            standing.check = self.check(path)
        return standing

    def green_at_the_start(self, standing: Standing) -> set[str]:
        """Give the keys of the tests that pass on the code that the learner began with."""
        if standing.source == self.kata.buggy:
            return set(standing.green)
        if self._green_at_the_start is None:
            baseline = standing.baseline.on(self.pool)
            request = baseline.request(undisguised(self.kata.split(self.kata.buggy)))
            [run] = baseline.runner.run([request._replace(most_stops=1)])
            self._green_at_the_start = {k for k, t in run.tests.items() if t.status == "passed"}
        return self._green_at_the_start

    def _tested(self, graded: Grade, path: Path) -> Standing:
        """Until it is checked, the board is taken to load and to hold every bug."""
        if not path.is_file():
            return Standing(graded, self.check(path), "")
        standing = Standing(graded, self._unexamined(None), self.kata.read_code(path))
        if not self._run or self._run[0] != standing.source:
            self._announce(f"Running the tests on {path.name}")
            baseline = standing.baseline.on(self.pool)
            like = baseline.request(Variant())._replace(most_stops=1)
            run = run_on_source(baseline.runner, self.kata, standing.source, like)
            self._run = standing.source, run, self._hang_in(run, standing, path)
        _, standing.run, standing.hang = self._run
        if standing.hang:
            standing.check = self._unexamined(f"A call on {path.name} never returns.")
        return standing

    def _hang_in(self, run: Run, standing: Standing, path: Path) -> EndlessCall | None:
        """Tell a call that never returns from a test that never stops calling."""
        cut = [key for key, outcome in run.tests.items() if outcome.cut]
        for key in dict.fromkeys([*run.stopped, *cut[:_MOST_HANGS_SOUGHT]]):
            if hang := find_hang(self.board(path), standing.calls(key)):
                run.stopped = [key]
                return hang
        return None

    def _grades_of(self, suite: Suite) -> dict[bool | None, Grade]:
        """Give the grades so far: with mutants, without them, or under None without bugs either."""
        key = files.digest(_digest(suite.staged.files), repr(suite.names))
        if key != self._suite:
            self._suite, self._grades, self._run = key, {}, None
            self._green_at_the_start = None
        return self._grades

    def _stage(self, path: Path) -> StagedCode:
        return stage_code(path.resolve(), self.kata)

    def _unexamined(self, why: str | None) -> Check:
        return Check("", self.kata.inherited, [], why)


def find_hang(board: RemoteCode, steps: Sequence[Step]) -> EndlessCall | None:
    """Send calls to a board, to learn which of them never returns."""
    try:
        replies = next(board([list(steps)], 1), []) if steps else []
    except Unusable:
        return None
    for number, (answer, _) in enumerate(replies):
        if isinstance(answer, Raised) and hangs(answer):
            lines = [int(word) for word in answer.message.split() if word.isdecimal()]
            return EndlessCall([step.code for step in steps[: number + 1]], lines)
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

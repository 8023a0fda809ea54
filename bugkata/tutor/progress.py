"""Assessing a workspace: its grade, how far the learner is, and the next step."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bugkata.engine.baseline import Ungradable
from bugkata.engine.coverage import Coverage
from bugkata.grade.grading import Grade
from bugkata.suite.staging import Suite
from bugkata.tutor import finish, slips, wrong_tests
from bugkata.tutor.advice import Advice, Adviser
from bugkata.tutor.assess import Assessor
from bugkata.tutor.finish import Ending
from bugkata.tutor.planning import Planner
from bugkata.tutor.standing import Standing
from bugkata.tutor.suite_source import SuiteSource

_PARAMETRIZE_ERRORS = ("uses no argument", '"parametrize"', "expected a sequence of values")
_PARAMETRIZE_HELP = (
    "With parametrize, the test takes each name as a parameter, and each row is a tuple with one "
    "value for each name:\n"
    '@pytest.mark.parametrize(("given", "expected"), [(1, 2), (3, 4)])\n'
    "def test_something(given, expected):"
)


@dataclass
class Progress:
    standing: Standing
    advice: Advice
    ending: Ending | None = None
    """It is there once the learner has reached the finish line."""

    def coverage(self) -> Coverage | None:
        return self.standing.coverage()


def glance(assessor: Assessor, suite: Suite, board: Path, feedback: str) -> Progress | None:
    """Tell what the tests do on the learner's code, before the slower work.

    Give None if the tests or the code may not load.
    """
    source, detailed = SuiteSource(suite), feedback != "score"
    with _explaining(source, assessor, board):
        standing = assessor.glance(suite, board)
    if standing.run.unrun or standing.run.refusal or not standing.run.tests:
        return None
    explanations = wrong_tests.explain(standing.grade, source, detailed)
    advice = Adviser(assessor, standing, board, source, explanations, detailed).first_step()
    return Progress(standing, advice or Advice("done", ""))


def assess(
    assessor: Assessor, suite: Suite, board: Path | None, mutation: bool, feedback: str
) -> tuple[Grade, Progress | None]:
    """Grade a suite. If `board` names the learner's main module, say where they stand too."""
    source, detailed = SuiteSource(suite), feedback != "score"
    with _explaining(source, assessor, board):
        graded = assessor.grade(suite, mutation)
    explanations = wrong_tests.explain(graded, source, detailed)
    explained = replace(graded, tests=list(graded.tests))
    for number, test in enumerate(graded.tests):
        if why := explanations.get(test.id):
            reason = f"{test.reason}\n{why.text}\n{why.example}".rstrip()
            explained.tests[number] = replace(test, reason=reason)
    if not board:
        return explained, None
    standing = assessor.standing(graded, board)
    adviser = Adviser(assessor, standing, board, source, explanations, detailed)
    progress = Progress(standing, adviser.first_step() or Planner(adviser).next_step())
    if finish.is_finished(standing):
        progress.ending = finish.reach(standing, source, board.parent)
    return explained, progress


@contextlib.contextmanager
def _explaining(source: SuiteSource, assessor: Assessor, board: Path | None) -> Iterator[None]:
    """If there is no test to grade, add the slips that may be why."""
    try:
        yield
    except Ungradable as problem:
        code = assessor.kata.read_code(board) if board and board.is_file() else ""
        found = [
            *slips.unreadable_strings(source),
            *slips.in_other_files(source, assessor.kata, code),
        ]
        lines = [str(problem), *map(str, found)]
        if any(words in str(problem) for words in _PARAMETRIZE_ERRORS):
            lines.append(_PARAMETRIZE_HELP)
        problem.args = ("\n".join(lines),)
        raise

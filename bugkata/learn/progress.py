"""Assessing a workspace: its grade, the state of its defects and the next step."""

from dataclasses import dataclass, replace
from pathlib import Path

from bugkata.grade.grading import Grade
from bugkata.judge import coverage
from bugkata.learn.advice import Advice, Adviser
from bugkata.learn.assess import Assessor
from bugkata.learn.failures import beliefs
from bugkata.learn.planning import Planner
from bugkata.learn.standing import Standing
from bugkata.suite.staging import Suite


@dataclass
class Progress:
    standing: Standing
    advice: Advice

    def coverage(self) -> coverage.Coverage | None:
        return self.standing.coverage()


def glance(assessor: Assessor, suite: Suite, board: Path, feedback: str) -> Progress | None:
    """Tell what the tests do on the board, before the slower work. None if it may not load."""
    standing = assessor.glance(suite, board)
    if standing.run.unrun or standing.run.refusal or not standing.run.tests:
        return None
    advice = Adviser(assessor, standing, board, feedback != "score").first_step()
    return Progress(standing, advice or Advice("done", ""))


def assess(
    assessor: Assessor, suite: Suite, board: Path | None, mutation: bool, feedback: str
) -> tuple[Grade, Progress | None]:
    """Grade a suite, and the board beside it if there is one."""
    detailed = feedback != "score"
    graded = assessor.grade(suite, mutation)
    said = dict(beliefs(graded, detailed))
    tests = [
        replace(test, reason=f"{test.reason}\n{said[test.id]}") if test.id in said else test
        for test in graded.tests
    ]
    graded = replace(graded, tests=tests)
    if not board:
        return graded, None
    standing = assessor.standing(graded, board)
    adviser = Adviser(assessor, standing, board, detailed)
    return graded, Progress(standing, adviser.first_step() or Planner(adviser).next_step())

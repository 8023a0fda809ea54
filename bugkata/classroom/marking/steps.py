"""What the tutor would tell the author of a submission to do next."""

from collections import Counter
from pathlib import Path

from bugkata.classroom.marking.result import NextStep
from bugkata.grade.check import Check
from bugkata.grade.grading import Grade
from bugkata.support.feedback import Feedback
from bugkata.tutor import verdicts
from bugkata.tutor.advice import Tutor
from bugkata.tutor.assess import Assessor
from bugkata.tutor.own_run import OwnRun
from bugkata.tutor.standing import Standing
from bugkata.tutor.suite_source import SuiteSource

MOST_STEPS = 3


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

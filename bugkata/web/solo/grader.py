"""What the worker of one learner does with a job: all that `watch` does on a save."""

from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection

from bugkata.engine.baseline import Ungradable
from bugkata.isolate.pool import MachineProblem, Pool
from bugkata.kata.manifest import Kata
from bugkata.suite.staging import stage
from bugkata.support.feedback import Feedback
from bugkata.support.problem import Problem
from bugkata.tutor.assess import Assessor
from bugkata.tutor.progress import assess, assess_tests, ungradable
from bugkata.tutor.workspace import Workspace
from bugkata.web import attack, view
from bugkata.web.learner import AttackJob
from bugkata.web.view import Answer, NextStep, View

_LEVEL = Feedback.RULES


@dataclass
class SoloJob:
    here: Workspace
    kata: Kata
    texts: dict[str, str]
    """The files that the page shows."""


def work(jobs: int, connection: Connection) -> None:
    with Pool(jobs) as pool, Pool(1, warm=False) as own_pool:
        assessor = None
        while job := connection.recv():
            if isinstance(job, AttackJob):
                connection.send(attack.play(job, pool))
                connection.send(None)
                continue
            if assessor is None or assessor.kata != job.kata:
                assessor = Assessor(job.kata, pool, own_pool)
            try:
                for answer in answers(job, assessor):
                    connection.send(answer)
            except MachineProblem:
                raise
            except Problem as problem:
                connection.send(Answer(view.of_problem(str(problem), job.texts)))
            connection.send(None)


def answers(job: SoloJob, assessor: Assessor) -> Iterator[Answer]:
    """The tests' results come first, then the bugs, and the mutants once nothing else is left."""
    suite, main = stage(job.here.folder, job.kata), job.here.main_module(job.kata)
    try:
        early = assess_tests(assessor, suite, main, _LEVEL, in_terminal=False)
    except Ungradable as refusal:
        shown = view.of(ungradable(job.kata, suite, main, str(refusal)), job.texts, _LEVEL, [])
        shown.headline = ""  # Nothing new is known of the bugs.
        yield Answer(shown)
        return
    if early:
        tests = view.shown_tests(early)
        yield Answer(View(NextStep("grading", ""), view.versions(job.texts), tests=tests))
    for with_mutants in (False, True):
        graded, progress = assess(assessor, suite, main, with_mutants, _LEVEL, in_terminal=False)
        assert progress
        shown = view.of(progress, job.texts, _LEVEL, [notice.text for notice in graded.warnings])
        if with_mutants or progress.advice.kind != "done":
            yield Answer(shown, progress.advice.ladder)
            return
        shown.step = NextStep("grading", "")
        yield Answer(shown)

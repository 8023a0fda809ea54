"""What the worker of one learner does with a job: all that `watch` does on a save."""

from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection

from bugkata.grade.grading import Grade
from bugkata.isolate.pool import MachineProblem, Pool
from bugkata.kata.manifest import Kata
from bugkata.results.grade import grade_report
from bugkata.results.model import GradeReport
from bugkata.suite.staging import stage
from bugkata.support.feedback import Feedback
from bugkata.support.problem import Problem
from bugkata.tutor.assess import Assessor
from bugkata.tutor.progress import Progress, assess, glance
from bugkata.tutor.standing import EXPOSED, HIDDEN, TESTED, UNTESTED, Standing
from bugkata.tutor.suite_source import SuiteSource
from bugkata.tutor.workspace import Workspace
from bugkata.web import view
from bugkata.web.view import Answer, BugState, NextStep, Place, ShownBug, ShownTest, View

_LEVEL = Feedback.RULES
_STATES: dict[str, BugState] = {
    HIDDEN: "hidden",
    EXPOSED: "exposed",
    UNTESTED: "untested",
    TESTED: "tested",
}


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
            if assessor is None or assessor.kata != job.kata:
                assessor = Assessor(job.kata, pool, own_pool)
            try:
                for answer in _answers(job, assessor):
                    connection.send(answer)
            except MachineProblem:
                raise
            except Problem as problem:
                connection.send(_not_graded(job, str(problem)))
            connection.send(None)


def _answers(job: SoloJob, assessor: Assessor) -> Iterator[Answer]:
    """The tests' results come first, then the bugs, and the mutants once nothing else is left."""
    suite, main = stage(job.here.folder, job.kata), job.here.board(job.kata)
    if early := glance(assessor, suite, main, _LEVEL):
        tests = _tests(early.standing, grade_report(early.standing.grade, _LEVEL), job.texts)
        yield Answer(View(NextStep("grading", ""), view.versions(job.texts), tests=tests))
    for with_mutants in (False, True):
        graded, progress = assess(assessor, suite, main, with_mutants, _LEVEL)
        assert progress
        shown = _view(job, graded, progress)
        if with_mutants or progress.advice.kind != "done":
            yield Answer(shown, progress.advice.ladder)
            return
        shown.step = NextStep("grading", "")
        yield Answer(shown)


def _not_graded(job: SoloJob, why: str) -> Answer:
    text, _, evidence = why.partition("\n")
    step = NextStep(
        "repair", text, [evidence] if evidence else [], view.failure_place(why, job.texts)
    )
    marks = view.gutter([], step, job.kata, "", None)
    return Answer(View(step, view.versions(job.texts), marks=marks))


def _view(job: SoloJob, graded: Grade, progress: Progress) -> View:
    report, standing = grade_report(graded, _LEVEL, progress), progress.standing
    entry, covered = report["progress"], progress.coverage()
    assert entry
    tests = _tests(standing, report, job.texts)
    about = next((test for test in tests if test.id == entry["test"]), None)
    place = (about.failed_at or about.defined_at) if about else None
    syntax_error = view.syntax_error(job.kata.split(standing.source))
    said = "\n".join([syntax_error, entry["next"], *entry["evidence"]])
    step = NextStep(
        kind=entry["step"],
        text=entry["next"],
        evidence=entry["evidence"],
        place=place or view.failure_place(said, job.texts),
        suspects=list(map(Place, entry["suspect_files"], entry["suspects"]))[: view.SUSPECTS],
        test=entry["test"],
        example=entry["example"] or "",
        drawings=entry["drawings"],
    )
    own_bugs = [
        ShownBug(_STATES[bug["state"]], bug["rule"], bug["title"]) for bug in entry["defects"]
    ]
    other_bugs = [
        ShownBug("caught", each.bug.rule, each.bug.title)
        if each.caught_by
        else ShownBug("missed", each.bug.rule, None)
        for each in graded.bugs
        if not each.bug.inherited
    ]
    return View(
        step=step,
        versions=view.versions(job.texts),
        headline=entry["goal"]["text"],
        stage=entry["stage"]["text"] if entry["stage"] else "",
        tests=tests,
        own_bugs=view.in_order(own_bugs),
        other_bugs=view.in_order(other_bugs),
        marks=view.gutter(tests, step, job.kata, standing.source, covered),
        coverage=view.coverage_text(covered),
        notes=report["warnings"],
        finished=entry["finished"],
        ending=entry["ending"],
    )


def _tests(standing: Standing, report: GradeReport, texts: dict[str, str]) -> list[ShownTest]:
    outcomes = {standing.name(key): outcome for key, outcome in standing.run.tests.items()}
    tests = []
    for entry in report["tests"]:
        name, reason, outcome = entry["id"], entry["reason"] or "", outcomes.get(entry["id"])
        if entry["status"] == "invalid":
            tests.append(ShownTest(name, "wrong", reason, view.failure_place(reason, texts)))
        elif outcome is None or outcome.status == "skipped":
            tests.append(ShownTest(name, "skipped", reason or "It was not run on your code."))
        elif outcome.status == "passed":
            tests.append(ShownTest(name, "passing"))
        else:
            reason = view.reason_for(outcome)
            tests.append(ShownTest(name, "red", reason, view.failure_place(reason, texts)))
    return view.with_definitions(tests, SuiteSource(standing.baseline.suite))

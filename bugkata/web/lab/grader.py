"""What a lab's worker does with a job. Each job gets a new sandbox, which ends with it.

The tutor is the terminal's, but it gets no answer key, and only verdicts that hold no text.
"""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from multiprocessing.connection import Connection
from pathlib import Path

from bugkata.engine.baseline import Ungradable
from bugkata.grade.remote_code import Unusable
from bugkata.isolate import clock
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.manifest import Kata
from bugkata.suite.staging import Suite, stage
from bugkata.support import files
from bugkata.support.feedback import Feedback
from bugkata.tutor import verdicts
from bugkata.tutor.advice import Advice, Tutor
from bugkata.tutor.assess import Assessor
from bugkata.tutor.drawing import Artist
from bugkata.tutor.own_run import OwnRun
from bugkata.tutor.progress import progress_of
from bugkata.tutor.record import Record
from bugkata.tutor.standing import Standing
from bugkata.tutor.suite_source import SuiteSource
from bugkata.tutor.verdicts import CodeVerdicts, SuiteVerdicts
from bugkata.web import attack, view
from bugkata.web.learner import AttackJob
from bugkata.web.view import Answer, NextStep

PYTEST_INI = "[pytest]\npythonpath = .\n"
_MOST_DRAWN = 5


@dataclass
class LabJob:
    kata: Kata
    texts: dict[str, str]
    """The learner's files."""
    level: str
    graded: bool
    suite: SuiteVerdicts | None
    code: CodeVerdicts | None
    """These two come from the learner's last graded run."""
    record: Record = field(default_factory=Record)
    """The hints that the learner has taken, and whether they have finished."""
    is_limited: bool = False
    """The learner has only so many graded runs."""

    def answers(self, folder: Path, pool: Pool, sandbox: Wrapper) -> Iterator["LabAnswer"]:
        return answers(self, folder, pool, sandbox)


class LabAnswer(Answer):
    suite: SuiteVerdicts | None = None
    code: CodeVerdicts | None = None
    was_graded: bool = False
    """It has used one of the learner's graded runs."""


def work(sandbox: Wrapper, today: date, connection: Connection) -> None:
    """The sandbox starts before its job arrives, so the learner does not wait for that."""
    while True:
        with clock.fixed_at(today), Pool(1, sandbox=sandbox) as pool:
            job = connection.recv()
            if isinstance(job, AttackJob):
                connection.send(attack.play(job, pool, sandbox))
            else:
                with tempfile.TemporaryDirectory(prefix="bugkata-") as folder:
                    for answer in job.answers(Path(folder).resolve(), pool, sandbox):
                        connection.send(answer)
            connection.send(None)


def answers(job: LabJob, folder: Path, pool: Pool, sandbox: Wrapper | None) -> Iterator[LabAnswer]:
    """The pool must be new: one that has run the correct code may still hold its text."""
    kata, main = job.kata, folder / job.kata.file_names[0]
    suite = staged(kata, job.texts, folder)
    assessor = Assessor(kata, pool, pool, sandbox=sandbox)
    own = assessor.own_run(suite, main)
    _draw_failures(own, assessor, main)

    # Verdicts also lapse with the kata and its bugs, and with the ids that they go by.
    tests = [text for name, text in job.texts.items() if name not in kata.file_names]
    suite_version = files.digest(kata.digest(), *tests, *own.tests)
    code_version = files.digest(kata.digest(), own.source)
    standing = Standing(kata, SuiteSource(suite), own, job.suite, job.code)
    standing.suite_is_current = job.suite is not None and job.suite.version == suite_version
    standing.code_is_current = job.code is not None and job.code.version == code_version

    can_grade = job.graded and own.tests and not (own.trouble or own.unloaded)
    if job.is_limited and own.run.stopped:
        can_grade = False  # That would spend a run on what this one has already shown.
    grades_suite = can_grade and not standing.suite_is_current
    checks_code = can_grade and not standing.code_is_current
    # A check of code that hangs would only hang again, many times.
    is_grading = bool(grades_suite or (checks_code and not _has_hanging_code(standing)))
    yield _answer(job, suite, standing, is_grading)
    if not is_grading:
        return

    # From here on the sandbox holds answers. Whatever comes out of it must be redacted.
    checked = _check(assessor, main, code_version) if checks_code and not own.run.stopped else None
    if grades_suite:
        graded = _grade(assessor, suite, standing, suite_version)
        standing = replace(standing, suite=graded, suite_is_current=True)
    if standing.suite and not standing.suite.tests:
        # The tests do not load on the correct code. The run is free, so it tells nothing else.
        standing.suite.bugs = job.suite.bugs if job.suite else {}
        yield _answer(job, suite, standing)
        return
    if checks_code and not checked and not _has_hanging_code(standing):
        checked = _check(assessor, main, code_version)
    if checked:
        standing = replace(standing, code=checked, code_is_current=True)
    yield _answer(job, suite, standing, was_graded=True)


def staged(kata: Kata, texts: dict[str, str], folder: Path) -> Suite:
    """Write a learner's files into a folder, as they would lie in a workspace."""
    for name, text in {**texts, "pytest.ini": PYTEST_INI}.items():
        files.write(folder / name, text)
    return stage(folder, kata, ceiling=folder)


def _has_hanging_code(standing: Standing) -> bool:
    """A test that is invalid hangs on any code, so it says nothing about the learner's."""
    return any(standing.own.tests[test].status == "stopped" for test in standing.failing)


def _check(assessor: Assessor, main: Path, version: str) -> CodeVerdicts:
    found = verdicts.of_code(assessor.check(main), assessor.findings(main), version)
    return verdicts.redacted_code(found, assessor.kata)


def _draw_failures(own: OwnRun, assessor: Assessor, main: Path) -> None:
    """Send each failing test's calls to the learner's code, in the sandbox, and draw its state."""
    artist = Artist(own.kata)
    for test in own.failing[:_MOST_DRAWN]:
        if not own.tests[test].timed_out:
            lines = [step.code for step in own.calls(test)]
            with contextlib.suppress(Unusable):
                own.pictures[test] = artist.last_change(lines, assessor.remote_code(main))


def _grade(assessor: Assessor, suite: Suite, standing: Standing, version: str) -> SuiteVerdicts:
    try:
        graded = assessor.grade(suite)
    except Ungradable as refusal:
        return SuiteVerdicts(version, tampering=bool(refusal.tampering))
    found = verdicts.of_suite(graded, standing.source, assessor.flaws(graded), version)
    return verdicts.redacted_suite(found, standing.kata, standing.own.tests, standing.source)


def _answer(
    job: LabJob,
    suite: Suite,
    standing: Standing,
    is_grading: bool = False,
    was_graded: bool = False,
) -> LabAnswer:
    level = Feedback(job.level)
    tutor = Tutor(standing, level.shows_rules)
    progress = progress_of(tutor, job.record, Advice("ungraded", "") if is_grading else None)
    shown = view.of(progress, job.texts, level, [notice.text for notice in suite.warnings])
    if is_grading:
        shown.step = NextStep("grading", "")
    elif standing.suite and standing.suite.bugs:
        is_current = standing.suite_is_current and standing.code_is_current
        shown.from_last_grade = not (is_current and standing.suite.tests)
    return LabAnswer(shown, progress.advice.ladder, standing.suite, standing.code, was_graded)

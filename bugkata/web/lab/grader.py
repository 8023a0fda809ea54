"""What a lab's worker does with a job. Each job gets a new sandbox, which ends with it."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from bugkata.engine.baseline import Ungradable
from bugkata.grade.check import check
from bugkata.grade.grading import grade
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.manifest import Kata
from bugkata.suite.staging import stage
from bugkata.support import files
from bugkata.web.lab import verdicts
from bugkata.web.lab.feedback import LabFeedback
from bugkata.web.lab.own_run import run_own
from bugkata.web.lab.verdicts import CodeVerdicts, SuiteVerdicts
from bugkata.web.view import Answer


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


class LabAnswer(Answer):
    suite: SuiteVerdicts | None = None
    code: CodeVerdicts | None = None
    was_graded: bool = False
    """It has used one of the learner's graded runs."""


def work(sandbox: Wrapper, connection: Connection) -> None:
    """The sandbox starts before its job arrives, so the learner does not wait for that."""
    while True:
        with Pool(1, sandbox=sandbox) as pool:
            job = connection.recv()
            with tempfile.TemporaryDirectory(prefix="bugkata-") as folder:
                for answer in _answers(job, Path(folder).resolve(), pool, sandbox):
                    connection.send(answer)
            connection.send(None)


def _answers(job: LabJob, folder: Path, pool: Pool, sandbox: Wrapper) -> Iterator[LabAnswer]:
    kata, main = job.kata, folder / job.kata.file_names[0]
    for name, text in {**job.texts, "pytest.ini": "[pytest]\npythonpath = .\n"}.items():
        files.write(folder / name, text)
    suite = stage(folder, kata, ceiling=folder)
    own = run_own(pool, kata, suite, kata.read_code(main))
    feedback = LabFeedback(kata, job.texts, job.level, own, job.suite, job.code)

    grades_suite = job.graded and feedback.can_grade and not feedback.suite_is_current
    checks_code = job.graded and feedback.can_grade and not feedback.code_is_current
    checks_code = checks_code and not own.hung  # A check would only hang again, many times.
    yield _answer(feedback, is_grading=grades_suite or checks_code)

    # From here on the sandbox holds answers. Only `verdicts` may read what comes out of it.
    if checks_code:
        checked = check(kata, main, thorough=False, sandbox=sandbox, pool=pool)
        feedback.code = verdicts.of_code(feedback.code_version, kata, checked)
    if grades_suite:
        version = feedback.suite_version
        try:
            graded = grade(pool, kata, suite)
            feedback.suite = verdicts.of_suite(version, graded, own.outcomes, job.texts)
        except Ungradable as refusal:
            feedback.suite = SuiteVerdicts(version, tampering=bool(refusal.tampering))
    if grades_suite or checks_code:
        yield _answer(feedback, was_graded=True)


def _answer(feedback: LabFeedback, is_grading: bool = False, was_graded: bool = False) -> LabAnswer:
    view, ladder = feedback.view(is_grading)
    return LabAnswer(view, ladder, feedback.suite, feedback.code, was_graded)

"""Marking many submissions at once, and keeping each result so that a later run can go on."""

import contextlib
import json
import multiprocessing
import signal
import tempfile
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from bugkata import __version__
from bugkata.classroom import marking
from bugkata.classroom.archive import Unpacker
from bugkata.classroom.intake import Submission
from bugkata.classroom.marking import Data, Rubric
from bugkata.isolate.pool import MachineProblem, Wrapper
from bugkata.isolate.scratch import remove
from bugkata.suite.gather import walk
from bugkata.support import files
from bugkata.support.problem import Problem


@dataclass
class Job:
    number: int
    submission: Submission
    notes: list[str]
    result: Data
    digest: str = ""
    finished: bool = True
    """False if the machine failed, so that the next run must try again."""


class Batch:
    def __init__(self, rubric: Rubric, sandbox: Wrapper | None, store: Path, jobs: int) -> None:
        self.rubric, self.sandbox, self.store, self.jobs = rubric, sandbox, store, jobs
        self._running: dict[Connection, tuple[BaseProcess, Job, Path]] = {}
        settings = [__version__, rubric.feedback, rubric.mutants is None, sandbox is None]
        self._salt = files.digest(rubric.kata.digest(), json.dumps(settings))

    def mark_all(self, submissions: list[Submission]) -> Generator[Job, None, None]:
        """Yield each submission's job as it ends."""
        with tempfile.TemporaryDirectory(prefix="bugkata-") as temporary:
            try:
                for number, submission in enumerate(submissions):
                    yield from self._start(
                        number, submission, Path(temporary, str(number)).resolve()
                    )
                    yield from self._collect(until=self.jobs - 1)
                yield from self._collect(until=0)
            finally:
                for process, _, _ in self._running.values():
                    process.terminate()
                for process, _, _ in self._running.values():
                    process.join()

    def _start(self, number: int, submission: Submission, folder: Path) -> Iterator[Job]:
        """Set a worker going, or yield the job at once if it needs none."""
        unpacker = Unpacker(folder / "submission", list(submission.notes))
        unpacker.folder.mkdir(parents=True)
        job = Job(number, submission, unpacker.notes, {})
        try:
            unpacker.unpack(submission.entries)
            job.digest = _digest(unpacker.folder)
            job.result = self._stored(job)
        except MachineProblem as problem:
            raise Problem(f"{problem} Free some space, then run the command again.") from problem
        except Problem as problem:
            job.result = marking.ungraded(self.rubric, str(problem))
        if job.result:
            remove(folder)
            yield job
            return
        context = multiprocessing.get_context("fork")
        reader, writer = context.Pipe(duplex=False)
        process = context.Process(target=self._work, args=(unpacker.folder, reader, writer))
        process.start()
        writer.close()
        self._running[reader] = (process, job, folder)

    def _work(self, folder: Path, reader: Connection, writer: Connection) -> None:
        signal.signal(signal.SIGINT, lambda *_: None)  # The parent ends its workers.
        reader.close()
        try:
            reply: Data | str = marking.mark(folder, self.rubric, self.sandbox)
        except Exception as error:  # Whatever it is, it must not stop the rest of the class.
            reply = str(error) if isinstance(error, Problem) else repr(error)
        with contextlib.suppress(BrokenPipeError):
            writer.send(reply)

    def _collect(self, until: int) -> Iterator[Job]:
        while len(self._running) > until:
            reader = wait(list(self._running))[0]
            assert isinstance(reader, Connection)
            try:
                reply = reader.recv()
            except (EOFError, OSError):
                reply = "Its worker was killed."
            process, job, folder = self._running.pop(reader)
            reader.close()
            process.join()
            remove(folder)
            if isinstance(reply, str):
                job.result, job.finished = marking.ungraded(self.rubric, reply), False
            else:
                job.result = reply | {"submission_hash": job.digest}
                files.write(self._path(job), json.dumps(job.result))
            yield job

    def _path(self, job: Job) -> Path:
        return self.store / f"{job.digest[:16]}-{self._salt[:16]}.json"

    def _stored(self, job: Job) -> Data:
        """Give the result of an earlier run, or nothing if there is none or it is damaged."""
        with contextlib.suppress(Problem, ValueError, AttributeError):
            result: Data = json.loads(files.read_text(self._path(job)))
            whole = result.keys() >= marking.ungraded(self.rubric, "").keys()
            if whole and result["format_version"] == marking.FORMAT_VERSION:
                return result
        return {}


def _digest(folder: Path) -> str:
    paths = sorted({*walk(folder), *folder.rglob(".pytest.*")})
    return files.digest(
        *(
            files.digest(str(path.relative_to(folder)), path.read_bytes())
            for path in paths
            if path.is_file()
        )
    )

"""Marking many submissions at once, each within a budget of time."""

import os
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import msgspec

from bugkata.classroom.course import Part
from bugkata.classroom.intake.archive import unpack, workplace
from bugkata.classroom.intake.download import Submission
from bugkata.classroom.marking.marker import Marker
from bugkata.classroom.marking.result import (
    Result,
    ResultStore,
    StoreKey,
    git_version,
)
from bugkata.isolate.scratch import remove
from bugkata.isolate.worker import Worker
from bugkata.support import files
from bugkata.support.problem import Problem

_SLOW_SECONDS = 15


@dataclass(eq=False)
class Job:
    """One submission's marking. The result stays on disk, so that memory does not grow."""

    submission: Submission
    notes: list[str] = field(default_factory=list)
    """What was left out of it."""
    key: StoreKey = field(default_factory=StoreKey)
    unstored: Result | None = None
    finished: bool = True
    """False if the machine failed, so that the next run must try again."""

    def result(self, store: ResultStore) -> Result:
        if result := self.unstored or store.get(self.key):
            return result
        raise Problem(f"A result in {store.folder} went missing. Run the command again.")


@dataclass
class _Running:
    job: Job
    folder: Path
    started: float
    named_after: float
    so_far: Result | None = None


class _Reply(NamedTuple):
    state: Literal["so-far", "done", "failed"]
    result: Result


class Batch:
    def __init__(
        self,
        marker: Marker,
        store: ResultStore,
        jobs: int,
        budget: float,
        tell: Callable[[str], None],
    ) -> None:
        self.marker, self.store, self.jobs = marker, store, jobs
        self.budget, self.tell = budget, tell
        self._idle: list[Worker] = []
        self._running: dict[Worker, _Running] = {}

    def mark_all(self, submissions: list[Submission]) -> Generator[Job, None, None]:
        """Yield each submission's job as it ends."""
        with workplace() as temporary:
            try:
                for number, submission in enumerate(submissions):
                    job, folder = Job(submission, [*submission.remarks]), temporary / str(number)
                    if self._needs_marking(job, folder):
                        yield from self._collect(until=self.jobs - 1)
                        self._start(job, folder)
                    else:
                        remove(folder)
                        yield job
                yield from self._collect(until=0)
            finally:
                for worker in [*self._idle, *self._running]:
                    worker.stop()

    def _needs_marking(self, job: Job, folder: Path) -> bool:
        """Unpack a submission, and look for its result."""
        has_bugs_to_fix = self.marker.kata.inherited or job.submission.deal
        history = folder / "repository" if has_bugs_to_fix else None
        if refusal := unpack(job.submission.entries, folder / "submission", job.notes, history):
            job.unstored = Result(refusal)
            return False
        deal = " ".join(job.submission.deal)
        if (folder / "repository").is_dir():
            job.key = StoreKey(_digest(folder), f"{deal} {git_version()}")
        else:
            job.key = StoreKey(_digest(folder / "submission"), deal)
        stored = self.store.get(job.key)
        return not stored or (stored.over_budget or self.budget) < self.budget

    def _start(self, job: Job, folder: Path) -> None:
        worker = (
            self._idle.pop() if self._idle else Worker(partial(_work, self.marker), folder.parent)
        )
        named_after = min(_SLOW_SECONDS, self.budget / 2)
        self._running[worker] = _Running(job, folder, time.monotonic(), named_after)
        worker.send((folder, job.submission.deal))

    def _collect(self, until: int) -> Iterator[Job]:
        while len(self._running) > until:
            ready = wait([worker.connection for worker in self._running], timeout=0.25)
            for worker, running in list(self._running.items()):
                ended = self._hear(worker) if worker.connection in ready else self._time(worker)
                if ended:
                    del self._running[worker]
                    remove(running.folder)
                    yield running.job

    def _hear(self, worker: Worker) -> bool:
        running = self._running[worker]
        try:
            reply: _Reply = worker.receive()
        except Problem:
            reply = _Reply("failed", Result("Its worker was killed."))
        state, result = reply
        if state == "so-far":
            running.so_far = result
        elif state == "done":
            self.store.put(running.job.key, result)
            self._idle.append(worker)
        else:
            running.job.unstored, running.job.finished = result, False
            worker.stop()
        return state != "so-far"

    def _time(self, worker: Worker) -> bool:
        """Name a slow submission, and stop one that is past its budget."""
        running = self._running[worker]
        spent = time.monotonic() - running.started
        if spent > self.budget:
            worker.stop()
            message = f"Marking it took more than {self.budget:g} s."
            result = running.so_far or Result(message, unmarked=[*get_args(Part)])
            stopped = msgspec.structs.replace(result, over_budget=self.budget)
            self.store.put(running.job.key, stopped)
        elif spent > running.named_after:
            running.named_after *= 3
            student = running.job.submission.student
            self.tell(f"Still marking {student}: {spent:.0f} s of its budget of {self.budget:g}.")
        return spent > self.budget


def _work(marker: Marker, connection: Connection) -> None:
    """In a worker: mark one submission after another."""
    while True:
        folder, deal = connection.recv()
        try:
            repository = next(folder.glob("repository"), None)
            for result in marker.stages(folder / "submission", repository, deal):
                connection.send(_Reply("so-far", result))
            connection.send(_Reply("done", result))
        except Exception as error:  # Whatever it is, it must not stop the rest of the class.
            message = str(error) if isinstance(error, Problem) else repr(error)
            connection.send(_Reply("failed", Result(message)))


def _digest(folder: Path) -> str:
    paths = sorted(folder.rglob("*"), key=lambda path: path.parts)
    return files.digest(
        *(
            files.digest(os.fsencode(path.relative_to(folder).as_posix()), path.read_bytes())
            for path in paths
            if path.is_file()
        )
    )

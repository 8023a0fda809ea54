"""Work that nobody waits for, such as marking. It goes behind the learners' own runs."""

import asyncio
import contextlib
import os
import sqlite3
import time
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from bugkata.isolate.worker import LOW_PRIORITY, Worker
from bugkata.support.problem import Problem
from bugkata.web.runs import RunQueue

_PAUSE_SECONDS = 0.2
_SECONDS_AFTER_AN_ERROR = 10
_MOST_SECONDS = 300


class Task(NamedTuple):
    call: Callable[[], object]
    """This goes to a worker process, so it must be a partial of a module's function."""
    keep: Callable[[Any], "Task | None"]
    """Is given what the call returned, back in the server. It may give the task that follows."""
    give_up: Callable[[], None]


TaskSource = Callable[[], Task | None]


class LabQueue(RunQueue):
    """A queue of runs that also does tasks. No task starts while a learner's run is waiting."""

    task_sources: Sequence[TaskSource] = ()
    """Each gets a worker of its own."""

    def open(self) -> None:
        super().open()
        self._tasks |= {asyncio.create_task(self._do_tasks(source)) for source in self.task_sources}

    async def _do_tasks(self, next_task: TaskSource) -> None:
        while True:
            try:
                await self._use_one_worker(next_task)
            except (OSError, sqlite3.Error):  # Such as a full disk, which may get better.
                traceback.print_exc()
                await asyncio.sleep(_SECONDS_AFTER_AN_ERROR)

    async def _use_one_worker(self, next_task: TaskSource) -> None:
        """Do tasks until one fails."""
        task = await self._wait_for(next_task)
        worker = Worker(_work)
        try:
            while True:
                sequel = task.keep(await _reply(worker, task))
                task = await self._wait_for(next_task, sequel)
        except Problem:
            task.give_up()
        finally:
            await asyncio.to_thread(worker.stop)

    async def _wait_for(self, next_task: TaskSource, sequel: Task | None = None) -> Task:
        while self._waiting or (task := sequel or next_task()) is None:
            await asyncio.sleep(_PAUSE_SECONDS)
        return task


async def _reply(worker: Worker, task: Task) -> object:
    await asyncio.to_thread(worker.send, task.call)
    end = time.monotonic() + _MOST_SECONDS
    while time.monotonic() < end:
        with contextlib.suppress(TimeoutError):
            return await asyncio.to_thread(worker.receive, _PAUSE_SECONDS)
    raise Problem("The task took too long.")


def _work(connection: Connection) -> None:
    os.nice(LOW_PRIORITY)
    while True:
        call = connection.recv()
        connection.send(call())

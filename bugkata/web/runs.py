"""The queue of runs. It is fair: first come, first served, and one place for each learner."""

import asyncio
import contextlib
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from bugkata.isolate.worker import Worker
from bugkata.support.problem import Problem
from bugkata.web import limits
from bugkata.web.learner import File, Learner
from bugkata.web.limits import Denied
from bugkata.web.view import Answer

T = TypeVar("T")
_POLL_SECONDS = 0.25


@dataclass
class _Run:
    learner: Learner
    kata: str
    graded: bool
    is_slow: bool = False
    files: list[File] = field(default_factory=list)
    """As they were when it started."""
    is_outdated: bool = False
    """The learner has asked for a run of other files."""


class _Replaced(Exception):
    """An outdated run has taken too long, and makes way for the new one."""


class RunQueue:
    """All of this runs on the server's event loop, so it needs no locks."""

    def __init__(
        self,
        new_worker: Callable[[], Worker],
        turns: int,
        slow_runs: int,
        seconds: float,
        runs_a_minute: float = limits.RUNS_A_MINUTE,
    ) -> None:
        """`turns` runs go at full speed. `slow_runs` more may go on after their turn."""
        self._new_worker, self._turns = new_worker, turns
        self._slow_runs, self._seconds = slow_runs, seconds
        self._runs_a_minute = runs_a_minute
        self._waiting: dict[str, _Run] = {}
        self._running: dict[str, _Run] = {}
        self._troubles: dict[tuple[str, str], str] = {}
        self._asked: dict[str, deque[float]] = defaultdict(deque)
        self._news: dict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._idle: list[Worker] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._threads = ThreadPoolExecutor(2 * (turns + slow_runs))

    def open(self) -> None:
        """Start the workers, with one to spare for the first slow run."""
        self._idle = [self._new_worker() for _ in range(self._turns + min(self._slow_runs, 1))]

    async def close(self) -> None:
        self._waiting.clear()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.gather(*(self._in_thread(worker.stop) for worker in self._idle))

    def add(self, learner: Learner, kata: str, graded: bool) -> None:
        """A learner who is already waiting keeps their place, and gets one run for both asks."""
        self._count(learner.key)
        earlier = self._waiting.get(learner.key)
        if earlier and earlier.kata == kata:
            graded = graded or earlier.graded
        self._waiting[learner.key] = _Run(learner, kata, graded)
        self._troubles.pop((learner.key, kata), None)
        if running := self._running.get(learner.key):
            # One of a few graded runs was asked for on purpose, so it goes on to its end.
            is_counted = running.graded and learner.rules(running.kata).graded_runs is not None
            running.is_outdated = not is_counted and learner.files(kata) != running.files
        self._start_runs()

    def place(self, key: str, kata: str) -> int | None:
        """Give the place of a run in the queue from 1, or 0 while it is under way."""
        if key in self._running and self._running[key].kata == kata:
            return 0
        if key in self._waiting and self._waiting[key].kata == kata:
            return list(self._waiting).index(key) + 1
        return None

    def trouble(self, key: str, kata: str) -> str:
        """Say why a learner's last run did not end, if it did not."""
        return self._troubles.get((key, kata), "")

    async def wait_for_news(self, key: str, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._news[key].wait(), seconds)

    def _tell(self, key: str) -> None:
        if event := self._news.pop(key, None):
            event.set()

    def _count(self, key: str) -> None:
        asked, now = self._asked[key], time.monotonic()
        while asked and asked[0] < now - 60:
            asked.popleft()
        if len(asked) >= self._runs_a_minute:
            raise Denied(
                429,
                f"The limit is {self._runs_a_minute} runs a minute. Your work is saved. "
                "Wait a moment, then run again.",
            )
        asked.append(now)

    def _start_runs(self) -> None:
        for key in list(self._waiting):
            if sum(not run.is_slow for run in self._running.values()) >= self._turns:
                return
            if key not in self._running:
                self._running[key] = self._waiting.pop(key)
                task = asyncio.create_task(self._do(self._running[key]))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
                self._tell(key)

    async def _do(self, run: _Run) -> None:
        key = run.learner.key
        try:
            run.files = run.learner.files(run.kata)
            with contextlib.suppress(_Replaced):
                await self._on_a_worker(run, run.learner.job(run.kata, run.graded))
        except (Problem, Denied, OSError) as problem:
            self._troubles[key, run.kata] = str(problem)
        finally:
            del self._running[key]
            self._tell(key)
            self._start_runs()

    async def _on_a_worker(self, run: _Run, job: object) -> None:
        # The one that has waited longest has had the most time to get ready.
        worker = self._idle.pop(0) if self._idle else self._new_worker()
        try:
            await self._in_thread(lambda: worker.send(job))
            started = time.monotonic()
            while answer := await self._next_answer(run, worker, started):
                run.learner.keep(run.kata, answer)
                self._tell(run.learner.key)
        except BaseException:
            await self._in_thread(worker.stop)
            raise
        self._idle.append(worker)

    async def _next_answer(self, run: _Run, worker: Worker, started: float) -> Answer | None:
        while (seconds := time.monotonic() - started) < self._seconds:
            if seconds > limits.TURN_SECONDS:
                if run.is_outdated:
                    raise _Replaced
                self._step_aside(run, worker)
            with contextlib.suppress(TimeoutError):
                answer: Answer | None = await self._in_thread(lambda: worker.receive(_POLL_SECONDS))
                return answer
        raise Problem(
            f"The run was stopped after {self._seconds:g} s. Look for a loop that never ends, "
            "or make the slowest tests smaller."
        )

    def _step_aside(self, run: _Run, worker: Worker) -> None:
        """If someone is waiting for this run's turn, hand it over."""
        slow_runs = sum(other.is_slow for other in self._running.values())
        is_wanted = self._waiting.keys() - self._running.keys()
        if is_wanted and not run.is_slow and slow_runs < self._slow_runs:
            run.is_slow = True
            worker.lower_priority()
            self._start_runs()

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

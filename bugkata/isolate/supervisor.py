"""Doing untrusted work in a child process, under limits on time, memory and output."""

import contextlib
import sys
from pathlib import Path
from time import monotonic
from typing import Protocol

from bugkata.isolate.child import Work, out_of_memory, perform
from bugkata.isolate.journal import Attempt, Journal, Stop
from bugkata.isolate.spawning import Spawner
from bugkata.isolate.system import Usage, native
from bugkata.support.limits import BACKSTOP_SECONDS, KATA, MB, Limits
from bugkata.support.problem import Problem

if sys.platform == "linux":
    from bugkata.isolate.linux import ForkedChild

_TICK = 0.1
_UNWATCHED_SECONDS = 2.0
# Where a child's CPU time cannot be read, this share of the time on the clock stands for it.
_WALL_SHARE = 0.5
_SECONDS_TO_TIDY_UP = 3.0

spawner: Spawner | None = None
"""Set by a host that does not fork."""
_is_requested = False


class Child(Protocol):
    pid: int
    journal: Journal

    def wait(self, seconds: float) -> int | None: ...

    def usage(self) -> Usage: ...


def supervise(
    work: Work, argument: object, output: Path, limits: Limits = KATA, reuse: bool = False
) -> Attempt:
    """Call a function in a child, which reports through its journal.

    With `reuse`, the work resets all that it relies on, so a child that is costly to start may
    go on to the next task.
    """
    if sys.platform == "linux" and not spawner:
        fork = ForkedChild(lambda journal: perform(journal, work, argument, output, limits, False))
        try:
            stop = _watch(fork, output, limits)
        finally:
            fork.end()
        return fork.journal.read(stop)
    assert spawner
    child, is_kept = spawner.take(reuse), False
    try:
        child.start(work, argument, output, limits, reuse)
        stop = _watch(child, output, limits)
        is_kept = reuse and stop is None
    finally:
        spawner.keep(child) if is_kept else child.end()
    return child.journal.read(stop)


def _watch(child: Child, output: Path, limits: Limits) -> Stop | None:
    clock = _Clock(child, limits)
    while (code := child.wait(_TICK)) is None:
        exit_if_requested()
        with contextlib.suppress(OSError):
            if child.journal.progress().steps and output.stat().st_size > limits.output_bytes:
                return _flood(limits)
        if stop := clock.tick():
            if stop.kind == "time":
                native.announce_time_up(child.pid)
                _wait_a_little(child)
            return stop
    if child.journal.progress().finished:
        return None
    if code == native.FLOODED:
        return _flood(limits)
    if crash := native.crash(code):
        return Stop("exit", f"crashes the Python interpreter ({crash})")
    return Stop("exit", f"exits the Python interpreter (status {code}). Remove the call that exits")


def _wait_a_little(child: Child) -> None:
    deadline = monotonic() + _SECONDS_TO_TIDY_UP
    while child.wait(_TICK) is None and monotonic() < deadline:
        exit_if_requested()


def _flood(limits: Limits) -> Stop:
    return Stop(
        "output",
        f"prints or writes more than {limits.output_bytes // MB} MB, so it was stopped at the "
        "output limit, ahead of the time limit. Look for a loop that never ends",
    )


class _Clock:
    """Charges a child for CPU time and for sleep, but not for waiting on a busy machine."""

    def __init__(self, child: Child, limits: Limits) -> None:
        self.child, self.limits, self.step = child, limits, -1
        self.cpu: float | None = None
        self.spent = self.waited = 0.0
        self.started = self.then = monotonic()

    def tick(self) -> Stop | None:
        journal = self.child.journal
        progress, now = journal.progress(), monotonic()
        passed, self.then = min(now - self.then, 2 * _TICK), now
        moved_on = progress.steps != self.step
        if moved_on:
            self.step, self.spent, self.waited = progress.steps, 0.0, 0.0
            if now - self.started < _UNWATCHED_SECONDS:  # Measuring costs more than most runs.
                self.cpu = None
                return None
        usage = self.child.usage()
        charge = self._charge(usage, passed) if progress.steps else 0  # Python is still starting.
        journal.spent += charge
        if moved_on or journal.progress().steps != self.step:
            return None
        self.spent += charge
        self.waited += passed
        return self._verdict(usage, progress.seconds)

    def _charge(self, usage: Usage, passed: float) -> float:
        if usage.cpu is None:
            return _WALL_SHARE * passed
        earlier, self.cpu = self.cpu, usage.cpu
        if earlier is None:
            return 0
        used = max(usage.cpu - earlier, 0.0)
        return passed if usage.asleep and used < passed / 5 else used

    def _verdict(self, usage: Usage, seconds: float) -> Stop | None:
        if usage.memory > self.limits.memory_bytes:
            return out_of_memory(self.limits)
        if usage.processes > self.limits.processes:
            return Stop("processes", f"starts more than {self.limits.processes} processes")
        if self.spent > seconds:
            return Stop(
                "time",
                f"runs past the time limit of {round(seconds, 1):g} s. "
                "Look for a loop that never ends, a long sleep or a wait for something",
            )
        if self.waited > max(BACKSTOP_SECONDS, 5 * seconds):
            raise Problem("The machine is too busy to time the tests. Try again with fewer --jobs.")
        return None


def request_end(*_: object) -> None:
    """Ask a host to end at a safe moment.

    A signal handler can run anywhere, even in a finalizer, where Python would print an exception
    and go on. So the handler only notes the request, and each wait in a host checks for it.
    """
    global _is_requested
    _is_requested = True


def exit_if_requested() -> None:
    if _is_requested:
        sys.exit()

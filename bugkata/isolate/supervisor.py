"""Doing untrusted work in a child process, under limits on time, memory and output."""

import os
import select
import signal
import traceback
from collections.abc import Callable
from pathlib import Path
from time import monotonic, sleep
from typing import NoReturn, TypeVar

from bugkata.isolate import system
from bugkata.isolate.journal import Attempt, Journal, Stop
from bugkata.support import limits
from bugkata.support.problem import Problem

T = TypeVar("T")

_TICK = 0.1
_UNWATCHED_SECONDS = 2.0

MEMORY = Stop("memory", f"uses more than {limits.MEMORY_BYTES // limits.MB} MB of memory")
_FLOOD = Stop(
    "output",
    f"prints or writes more than {limits.OUTPUT_BYTES // limits.MB} MB, so it was stopped at the "
    "output limit, ahead of the time limit. Look for a loop that never ends",
)


def supervise(work: Callable[[Journal, T], None], argument: T, output: Path) -> Attempt:
    """Call a function in a child, which reports through its journal."""
    journal = Journal()
    earlier = {process.pid for process in system.descendants()}
    ended, alive = os.pipe()
    pid = os.fork()
    if pid == 0:
        _child(work, argument, journal, output)
    os.close(alive)
    try:
        stop = _watch(pid, ended, journal)
    finally:
        os.close(ended)
        system.sweep(spare=earlier)
    return journal.close(stop)


def _child(
    work: Callable[[Journal, T], None], argument: T, journal: Journal, output: Path
) -> NoReturn:
    try:
        journal.adopt()
        system.confine(output)
        work(journal, argument)
        journal.finish()
    except MemoryError:
        journal.give_up(MEMORY)
    except BaseException as error:
        what = traceback.format_exception_only(error)[-1].strip()
        journal.give_up(Stop("exit", f"ends the run with {what}"))
    finally:
        os._exit(1)


def _watch(pid: int, ended: int, journal: Journal) -> Stop | None:
    clock = _Clock(pid)
    while True:
        if select.select([ended], [], [], _TICK)[0] and not journal.progress().finished:
            sleep(_TICK / 10)  # It is dying, or has closed the pipe and runs on.
        if journal.progress().finished:
            os.waitpid(pid, 0)
            return None
        dead, status = os.waitpid(pid, os.WNOHANG)
        if dead:
            code = os.waitstatus_to_exitcode(status)
            return None if journal.progress().finished else _death(code)
        if stop := clock.tick(journal):
            system.kill(pid)
            os.waitpid(pid, 0)
            return stop


def _death(code: int) -> Stop:
    if code == -signal.SIGXFSZ:
        return _FLOOD
    if code < 0:
        return Stop("exit", f"crashes the Python interpreter ({signal.strsignal(-code)})")
    return Stop("exit", f"exits the Python interpreter (status {code}). Remove the call that exits")


class _Clock:
    """Charges a child for CPU time and for sleep, but not for waiting on a busy machine."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.step = -1
        self.cpu: float | None = None
        self.spent = self.waited = 0.0
        self.started = self.then = monotonic()

    def tick(self, journal: Journal) -> Stop | None:
        progress, now = journal.progress(), monotonic()
        passed, self.then = min(now - self.then, 2 * _TICK), now
        moved_on = progress.steps != self.step
        if moved_on:
            self.step, self.spent, self.waited = progress.steps, 0.0, 0.0
            if now - self.started < _UNWATCHED_SECONDS:  # Measuring costs more than most runs.
                self.cpu = None
                return None
        usage, charge = system.usage(self.pid), 0.0
        if self.cpu is not None:
            used = max(usage.cpu - self.cpu, 0.0)
            charge = passed if usage.asleep and used < passed / 5 else used
        self.cpu = usage.cpu
        journal.spent += charge
        if moved_on or journal.progress().steps != self.step:
            return None
        self.spent += charge
        self.waited += passed
        return self._verdict(usage, progress.seconds)

    def _verdict(self, usage: system.Usage, seconds: float) -> Stop | None:
        if usage.memory > limits.MEMORY_BYTES:
            return MEMORY
        if usage.processes > limits.PROCESSES:
            return Stop("processes", f"starts more than {limits.PROCESSES} processes")
        if self.spent > seconds:
            return Stop(
                "time",
                f"runs past the time limit of {seconds:.2g} s. "
                "Look for a loop that never ends, a long sleep or a wait for something",
            )
        if self.waited > limits.BACKSTOP_SECONDS:
            raise Problem("The machine is too busy to time the tests. Try again with fewer --jobs.")
        return None

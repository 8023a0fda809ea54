"""Doing untrusted work in a forked child, under limits on time, memory and output."""

import os
import resource
import select
import signal
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from bugkata.isolate import processes
from bugkata.isolate.journal import Journal
from bugkata.support import limits
from bugkata.support.problem import Problem

_TICK = 0.1
_OUT_OF_MEMORY = 97

MEMORY = f"uses more than {limits.MEMORY_BYTES // limits.MB} MB of memory"
FLOOD = (
    f"prints or writes more than {limits.OUTPUT_BYTES // limits.MB} MB, so it was stopped at the "
    "output limit, ahead of the time limit. Look for a loop that never ends"
)

private_descriptors: list[int] = []
"""The host's own channels, which no child keeps."""


def supervise(work: Callable[[Journal], None], output: Path) -> tuple[list[list[Any]], str]:
    """Return the child's events and, if it did not finish, what its last step did wrong."""
    journal = Journal()
    earlier = {process.pid for process in processes.descendants()}
    ended, alive = os.pipe()
    pid = os.fork()
    if pid == 0:
        _child(work, journal, output)
    os.close(alive)
    try:
        complaint = _watch(pid, ended, journal)
    finally:
        os.close(ended)
        processes.sweep(spare=earlier)
    events = journal.close()
    if events and events[-1][0] == "give up":
        complaint = events.pop()[1]
    return events, complaint


def confine(output: Path) -> None:
    """Cut a new child off from its parent's session and channels, and limit it."""
    os.setsid()
    processes.adopt_orphans()
    while private_descriptors:
        os.close(private_descriptors.pop())
    sink = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)
    os.dup2(sink, 1)
    os.dup2(sink, 2)
    os.close(sink)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    for kind, most in [
        (resource.RLIMIT_DATA, limits.MEMORY_BYTES),
        (resource.RLIMIT_FSIZE, limits.OUTPUT_BYTES),
        (resource.RLIMIT_CORE, 0),
    ]:
        try:
            resource.setrlimit(kind, (most, most))
        except (ValueError, OSError):  # Already lower, or not offered: the watch still holds.
            continue


def out_of_memory() -> NoReturn:
    os._exit(_OUT_OF_MEMORY)


def _child(work: Callable[[Journal], None], journal: Journal, output: Path) -> NoReturn:
    try:
        journal.adopt()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        confine(output)
        work(journal)
        journal.finish()
    except MemoryError:
        out_of_memory()
    except BaseException as error:
        journal.give_up(f"ends the run with {traceback.format_exception_only(error)[-1].strip()}")
    finally:
        os._exit(1)


def _watch(pid: int, ended: int, journal: Journal) -> str:
    clock = _StepClock(pid)
    while True:
        if select.select([ended], [], [], _TICK)[0] and not journal.progress().finished:
            time.sleep(_TICK / 10)  # It is dying, or has closed the pipe and runs on.
        if journal.progress().finished:
            os.waitpid(pid, 0)
            return ""
        dead, status = os.waitpid(pid, os.WNOHANG)
        if dead:
            return "" if journal.progress().finished else _death(os.waitstatus_to_exitcode(status))
        if complaint := clock.tick(journal):
            processes.kill(pid)
            os.waitpid(pid, 0)
            return complaint


def _death(code: int) -> str:
    if code == _OUT_OF_MEMORY:
        return MEMORY
    if code == -signal.SIGXFSZ:
        return FLOOD
    if code < 0:
        return f"crashes the Python interpreter ({signal.strsignal(-code)})"
    return f"exits the Python interpreter (status {code}). Remove the call that exits"


class _StepClock:
    """Charges a step for CPU time and for sleep, but not for waiting its turn on a busy machine."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.step = -1
        self.cpu: float | None = None
        self.spent = self.waited = 0.0
        self.then = time.monotonic()

    def tick(self, journal: Journal) -> str:
        progress, now = journal.progress(), time.monotonic()
        passed, self.then = min(now - self.then, 2 * _TICK), now
        if progress.steps != self.step:
            self.step, self.cpu, self.spent, self.waited = progress.steps, None, 0.0, 0.0
            return ""
        usage = processes.usage(self.pid)
        if self.cpu is not None:
            used = max(usage.cpu - self.cpu, 0.0)
            self.spent += passed if usage.asleep and used < passed / 5 else used
        self.cpu = usage.cpu
        self.waited += passed
        if journal.progress().steps != self.step:
            return ""
        if usage.memory > limits.MEMORY_BYTES:
            return MEMORY
        if usage.processes > limits.PROCESSES:
            return f"starts more than {limits.PROCESSES} processes"
        if self.spent > progress.seconds:
            return (
                f"runs past the time limit of {progress.seconds:.2g} s. "
                "Look for a loop that never ends, a long sleep or a wait for something"
            )
        if self.waited > limits.BACKSTOP_SECONDS:
            raise Problem("The machine is too busy to time the tests. Try again with fewer --jobs.")
        return ""

"""Finding, measuring and ending the processes that a test starts."""

import contextlib
import os
import signal
import sys
from collections.abc import Container
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import psutil

_PR_SET_CHILD_SUBREAPER = 36

if sys.platform == "linux":
    import ctypes

    _prctl = ctypes.CDLL(None).prctl


class Usage(NamedTuple):
    cpu: float
    memory: int
    processes: int
    asleep: bool


def adopt_orphans() -> None:
    """Become the parent of any descendant that loses its own, so that none can slip away."""
    if sys.platform == "linux":
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants() -> "list[psutil.Process]":
    """List the live processes below this one. The usual answer, none, costs one system call."""
    if sys.platform == "linux":
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return []
    import psutil

    alive = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def usage(pid: int) -> Usage:
    """Add up a process and all below it."""
    import psutil

    cpu, memory, asleep, family = 0.0, 0, True, []
    with contextlib.suppress(psutil.Error):
        family = [head := psutil.Process(pid), *head.children(recursive=True)]
    for process in family:
        with contextlib.suppress(psutil.Error), process.oneshot():
            cpu += sum(process.cpu_times()[:4])
            memory = max(memory, process.memory_info().rss)
            asleep &= process.status() not in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return Usage(cpu, memory, len(family), asleep)


def kill(pid: int) -> None:
    """Kill a child, and the process group that it leads."""
    for send in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            send(pid, signal.SIGKILL)


def sweep(spare: Container[int] = ()) -> None:
    """Kill and reap every descendant."""
    while strays := [process for process in descendants() if process.pid not in spare]:
        for process in strays:
            kill(process.pid)
        for process in strays:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(process.pid, 0)

"""What differs between operating systems: limiting, measuring and ending processes."""

import contextlib
import os
import resource
import signal
import stat
import sys
from collections.abc import Callable, Container
from pathlib import Path
from signal import setitimer
from typing import TYPE_CHECKING, NamedTuple

from bugkata.support import limits

if TYPE_CHECKING:
    import psutil

_PR_SET_CHILD_SUBREAPER = 36

if sys.platform == "linux":
    import ctypes

    _prctl = ctypes.CDLL(None).prctl


private_descriptors: list[int] = []
"""The host's own channels, which no child keeps."""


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


def commands() -> list[tuple[int, str]]:
    """List the id and the command line of each live process below this one."""
    found = []
    for process in descendants():
        with contextlib.suppress(Exception):  # It has just ended.
            found.append((process.pid, " ".join(process.cmdline())))
    return found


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


def confine(output: Path) -> None:
    """Cut a new child off from its parent's session and channels, and limit it."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.setsid()
    adopt_orphans()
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
        with contextlib.suppress(ValueError, OSError):  # Already lower, or not offered.
            resource.setrlimit(kind, (most, most))


def open_files() -> set[int]:
    """Give the inodes of the regular files that this process has open."""
    inodes = set()
    for name in os.listdir("/dev/fd"):  # noqa: PTH208
        with contextlib.suppress(OSError):
            if stat.S_ISREG((status := os.fstat(int(name))).st_mode):
                inodes.add(status.st_ino)
    return inodes


class Alarm:
    """Calls a function in the main thread once some CPU time is used up, and then every 50 ms."""

    def __init__(self, ring: Callable[[], None]) -> None:
        signal.signal(signal.SIGPROF, lambda *_: ring())

    def set(self, seconds: float) -> None:
        """Start the alarm, or stop it with 0."""
        setitimer(signal.ITIMER_PROF, seconds, 0.05)

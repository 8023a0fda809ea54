"""Children that are forks, which Linux lets us measure exactly and sweep up after."""

import contextlib
import ctypes
import os
import select
import stat
import sys
from collections.abc import Callable, Container
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING

from bugkata.isolate import posix
from bugkata.isolate.journal import Journal
from bugkata.isolate.system import Usage

assert sys.platform == "linux"

if TYPE_CHECKING:
    import psutil

_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl

private_descriptors: list[int] = []
"""The host's own channels, which no child keeps."""


class ForkedChild:
    def __init__(self, work: Callable[[Journal], None]) -> None:
        """`work` does not return."""
        self.journal = Journal()
        self._earlier = {process.pid for process in descendants()}
        self._ended, alive = os.pipe()
        self.pid, self._is_reaped = os.fork(), False
        if self.pid == 0:
            try:
                detach()
                work(self.journal)
            finally:
                os._exit(1)
        os.close(alive)

    def wait(self, seconds: float) -> int | None:
        """Give the exit code if the child is done within so many seconds."""
        if select.select([self._ended], [], [], seconds)[0] and not self._has_finished():
            sleep(seconds / 10)  # It is dying, or has closed the pipe and runs on.
        dead, status = os.waitpid(self.pid, 0 if self._has_finished() else os.WNOHANG)
        self._is_reaped = bool(dead)
        return os.waitstatus_to_exitcode(status) if dead else None

    def usage(self) -> Usage:
        """Add up the child and all below it."""
        import psutil

        cpu, memory, asleep, family = 0.0, 0, True, []
        with contextlib.suppress(psutil.Error):
            family = [head := psutil.Process(self.pid), *head.children(recursive=True)]
        for process in family:
            with contextlib.suppress(psutil.Error), process.oneshot():
                cpu += sum(process.cpu_times()[:4])
                memory = max(memory, process.memory_info().rss)
                asleep &= process.status() not in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        return Usage(memory, len(family), cpu, asleep)

    def end(self) -> None:
        if not self._is_reaped:
            posix.kill(self.pid)
            os.waitpid(self.pid, 0)
        os.close(self._ended)
        sweep(spare=self._earlier)

    def _has_finished(self) -> bool:
        return self.journal.progress().finished


def detach() -> None:
    """Cut a new fork off from its parent's process group and channels."""
    os.setpgid(0, 0)
    adopt_orphans()
    while private_descriptors:
        os.close(private_descriptors.pop())


def lower_session(pid: int, nice: int) -> None:
    """Give a process's whole session a lower priority.

    Linux may share the CPU out among sessions first (autogroup), and each host has its own. The
    nice value of a process then counts for nothing against any other host.
    """
    with contextlib.suppress(OSError):
        Path(f"/proc/{pid}/autogroup").write_text(str(nice), encoding="ascii")


def adopt_orphans() -> None:
    """Become the parent of any descendant that loses its own, so that none can slip away."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants() -> "list[psutil.Process]":
    """List the live processes below this one. The usual answer, none, costs one system call."""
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


def sweep(spare: Container[int] = ()) -> None:
    """Kill and reap every descendant."""
    while strays := [process for process in descendants() if process.pid not in spare]:
        for process in strays:
            posix.kill(process.pid)
        for process in strays:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(process.pid, 0)


def open_files() -> set[int]:
    """Give the inodes of the regular files and the sockets that this process has open."""
    inodes = set()
    for path in Path("/dev/fd").iterdir():
        with contextlib.suppress(OSError):
            status = os.fstat(int(path.name))
            if stat.S_ISREG(status.st_mode) or stat.S_ISSOCK(status.st_mode):
                inodes.add(status.st_ino)
    return inodes

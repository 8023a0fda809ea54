"""Starting, limiting and ending processes on Linux and macOS."""

import contextlib
import mmap
import os
import resource
import select
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bugkata.support.limits import Limits

assert sys.platform != "win32"

if TYPE_CHECKING:
    from subprocess import Popen

DETACHED: dict[str, Any] = {"start_new_session": True}
"""Options for Popen that keep Ctrl-C from a child, which its parent ends in good order."""
ALARM = signal.SIGPROF
FLOODED = -signal.SIGXFSZ
"""The exit code of a child that has written too much."""


def python() -> str:
    return os.path.realpath(sys.executable)


def environment(folder: Path) -> dict[str, str]:
    """Give the few variables that a host needs."""
    kept = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
    return {**kept, "PATH": os.defpath, "HOME": f"{folder}/home", **temporary(folder)}


def temporary(folder: Path) -> dict[str, str]:
    return {"TMPDIR": f"{folder}/tmp"}


def share_memory(size: int, folder: Path) -> tuple[mmap.mmap, str, dict[str, Any]]:
    """Give memory for a new process, the name to open it by, and options for Popen."""
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - The options keep it open.
    file.truncate(size)
    memory, descriptor = mmap.mmap(file.fileno(), size), _Descriptor(file.fileno())
    descriptor.file = file
    return memory, str(int(descriptor)), {"pass_fds": [descriptor]}


class _Descriptor(int):
    file: object


def open_memory(size: int, name: str) -> mmap.mmap:
    memory = mmap.mmap(int(name), size)
    os.close(int(name))
    return memory


def limit_self(limits: Limits) -> None:
    """The supervisor limits memory. The system would count the whole stack of each thread."""
    for number in (signal.SIGXFSZ, signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    for kind, most in [(resource.RLIMIT_FSIZE, limits.output_bytes), (resource.RLIMIT_CORE, 0)]:
        with contextlib.suppress(ValueError, OSError):  # Already lower, or not offered.
            resource.setrlimit(kind, (most, most))


def peak_memory() -> int:
    """Give the most bytes that this process has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def announce_time_up(pid: int) -> None:
    """End a process, unless it has asked to tidy up first."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGXCPU)


def call_when_time_is_up(function: Callable[[], None]) -> None:
    signal.signal(signal.SIGXCPU, lambda *_: function())


def call_when_closed(pipe: int, function: Callable[[], None]) -> None:
    """Call a function soon after the reader of a pipe is gone, even if it was killed."""
    poll = select.poll()
    poll.register(pipe, select.POLLERR)

    def look(*_: object) -> None:
        if poll.poll(0):
            function()

    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)


def crash(code: int) -> str | None:
    """Name the crash that an exit code stands for, if it does."""
    return signal.strsignal(-code) if code < 0 else None


def kill(pid: int) -> None:
    """Kill a process, and the process group that it leads."""
    for send in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            send(pid, signal.SIGKILL)


class Family:
    """A process that was started detached, and all that it starts."""

    def __init__(self, process: "Popen[bytes]") -> None:
        self._process = process
        self._seen: list[Any] = []

    def limit(self, limits: Limits) -> None:
        """The process limits itself, and its supervisor does the rest."""

    def count(self) -> int:
        """Count its processes, and remember them in case they lose their parent."""
        import psutil

        with contextlib.suppress(psutil.Error):
            self._seen = psutil.Process(self._process.pid).children(recursive=True)
        return 1 + len(self._seen)

    def end(self) -> None:
        if self._process.poll() is None:
            self.count()
        for process in self._seen:
            if process.is_running():
                kill(process.pid)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

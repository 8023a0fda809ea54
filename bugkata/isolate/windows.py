"""Starting, limiting and ending processes on Windows, where a job object holds a family."""

import ctypes
import mmap
import os
import signal
import subprocess
import sys
import uuid
from collections.abc import Callable
from ctypes import wintypes
from pathlib import Path
from typing import Any

from bugkata.support.limits import KATA, Limits

assert sys.platform == "win32"

DETACHED: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
"""Options for Popen that keep Ctrl-C from a child, which its parent ends in good order."""
ALARM = signal.SIGFPE  # Any signal that Python can simulate, and that nothing else sends.
FLOODED = None

_KEPT = ("COMSPEC", "PATH", "PATHEXT", "SYSTEMDRIVE", "SYSTEMROOT", "WINDIR")
_ACCOUNTING, _EXTENDED_LIMITS = 1, 9
_LIMIT_MEMORY, _NO_CRASH_DIALOG, _KILL_ON_CLOSE = 0x100, 0x400, 0x2000
_FIRST_ERROR_STATUS = 0x80000000

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with names for just the fields that are set."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("counters", ctypes.c_uint64 * 6),
        ("process_memory", ctypes.c_size_t),
        ("other_memory", ctypes.c_size_t * 3),
    )


class _Accounting(ctypes.Structure):
    _fields_ = (
        ("times", ctypes.c_int64 * 4),
        ("totals", wintypes.DWORD * 2),
        ("active", wintypes.DWORD),
        ("ended", wintypes.DWORD),
    )


def python() -> str:
    """Give the interpreter itself. A virtual environment's python.exe only launches it."""
    return str(getattr(sys, "_base_executable", sys.executable))


def environment(folder: Path) -> dict[str, str]:
    """Give the few variables that a host needs."""
    kept = {name: os.environ[name] for name in _KEPT if name in os.environ}
    homes = dict.fromkeys(("HOME", "USERPROFILE"), str(folder / "home"))
    return {**kept, **homes, "USERNAME": "learner", **temporary(folder)}


def temporary(folder: Path) -> dict[str, str]:
    return dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder / "tmp"))


def share_memory(size: int, folder: Path) -> tuple[mmap.mmap, str, dict[str, Any]]:
    """Give memory for a new process, the name to open it by, and options for Popen."""
    name = f"bugkata-{uuid.uuid4().hex}"
    return open_memory(size, name), name, {}


def open_memory(size: int, name: str) -> mmap.mmap:
    return mmap.mmap(-1, size, tagname=name)


def limit_self(limits: Limits) -> None:
    """The job object and the supervisor hold a child to its limits."""


def peak_memory() -> int:
    """The job object refuses memory past the limit, so there is no need to look."""
    return 0


def announce_time_up(pid: int) -> None:
    """Windows has no signal for this, so the process gets no time to tidy up."""
    kill(pid)


def call_when_time_is_up(function: Callable[[], None]) -> None:
    pass


def call_when_closed(pipe: int, function: Callable[[], None]) -> None:
    """Windows has no timer signal, so a host notices a closed pipe only between two tasks."""


def crash(code: int) -> str | None:
    """Name the crash that an exit code stands for, if it does."""
    return f"status {code:#x}" if code >= _FIRST_ERROR_STATUS else None


def kill(pid: int) -> None:
    try:
        os.kill(pid, signal.SIGTERM)
    except OSError:  # It has ended.
        return


class Family:
    """A process and all that it starts. They end when the process that holds the job does."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process
        self._job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
        self.limit(KATA)
        handle = wintypes.HANDLE(int(vars(process)["_handle"]))
        self._require(_kernel.AssignProcessToJobObject(self._job, handle))

    def limit(self, limits: Limits) -> None:
        flags = _LIMIT_MEMORY | _NO_CRASH_DIALOG | _KILL_ON_CLOSE
        most = _Limits(flags=flags, process_memory=limits.memory_bytes)
        data, size = ctypes.byref(most), ctypes.sizeof(most)
        self._require(_kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, data, size))

    def _require(self, success: int) -> None:
        if not success:
            self._process.kill()
            raise ctypes.WinError(ctypes.get_last_error())

    def count(self) -> int:
        counts = _Accounting()
        size = ctypes.sizeof(counts)
        _kernel.QueryInformationJobObject(self._job, _ACCOUNTING, ctypes.byref(counts), size, None)
        return int(counts.active)

    def end(self) -> None:
        _kernel.TerminateJobObject(self._job, 1)
        _kernel.CloseHandle(self._job)
        self._process.wait()

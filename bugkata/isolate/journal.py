"""A child's record of its progress, in memory that its supervisor shares.

Nothing is lost when the child dies, no test can close it, and a write costs no system call.
"""

import json
import mmap
import os
import struct
from typing import Any, NamedTuple, NoReturn

from bugkata.support import limits

_HEADER = struct.Struct("qqd?")


class Progress(NamedTuple):
    length: int
    steps: int
    seconds: float
    """The time limit of the step under way."""
    finished: bool


class Journal:
    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 64 * limits.MB)
        self._writer = 0
        self._length = _HEADER.size
        self._steps = 0
        self._seconds = limits.IMPORT_SECONDS
        self._publish()

    def adopt(self) -> None:
        """Make the calling process the only one that may write."""
        self._writer = os.getpid()

    def begin(self, seconds: float) -> None:
        """Start a new step, with its own time limit."""
        self._steps += 1
        self._seconds = seconds
        self._publish()

    def add(self, *event: Any) -> None:
        line = json.dumps(event).encode() + b","
        start, self._length = self._length, self._length + len(line)
        self._publish(start, line)

    def finish(self) -> NoReturn:
        self._publish(finished=True)
        os._exit(0)

    def give_up(self, reason: str) -> NoReturn:
        """End the process, and blame the step under way."""
        self.add("give up", reason)
        os._exit(1)

    def progress(self) -> Progress:
        return Progress(*_HEADER.unpack_from(self._memory))

    def close(self) -> list[list[Any]]:
        """Return the events."""
        with self._memory:
            text = self._memory[_HEADER.size : self.progress().length]
        events: list[list[Any]] = json.loads(b"[%b]" % text.rstrip(b","))
        return events

    def _publish(self, start: int = 0, line: bytes = b"", finished: bool = False) -> None:
        if self._writer not in (0, os.getpid()):  # A test forked, and its copy ran on.
            os._exit(0)
        self._memory[start : start + len(line)] = line
        header = _HEADER.pack(self._length, self._steps, self._seconds, finished)
        self._memory[: len(header)] = header

"""A child's record of its progress, in memory that its supervisor shares.

Nothing is lost when the child dies, no test can close it, and a write costs no system call.
"""

import mmap
import os
import struct
from os import getpid
from typing import Literal, NamedTuple, NoReturn, TypeVar

import msgspec
from msgspec import msgpack

from bugkata.support import limits

T = TypeVar("T")

_PROGRESS = struct.Struct("qqqd?")
_SPENT = struct.Struct("d")
_SPENT_AT, _STOP_AT, _EVENTS_AT = 64, 128, 4096
SIZE = 256 * limits.MB


class Stop(msgspec.Struct, frozen=True):
    """Why a child did not finish. The text completes a sentence about the step under way."""

    kind: Literal["time", "memory", "output", "processes", "exit"]
    text: str


class Attempt(msgspec.Struct):
    """What one child did."""

    journal: bytes
    stop: Stop | None

    def events(self, kind: type[T]) -> list[T]:
        """Decode the journal. A child that has damaged it has done nothing, and is stopped."""
        try:
            return msgpack.decode(self.journal, type=list[kind])  # type: ignore[valid-type]
        except (msgspec.MsgspecError, ValueError, RecursionError):
            self.stop = Stop("exit", "damages the record of its own results")
            return []


class JournalState(NamedTuple):
    length: int
    events: int
    steps: int
    seconds: float
    """The time limit of the step under way."""
    finished: bool


class Journal:
    def __init__(self, memory: mmap.mmap | None = None) -> None:
        self._memory = mmap.mmap(-1, SIZE) if memory is None else memory
        self._writer = 0
        self._length, self._events, self._steps = _EVENTS_AT, 0, 0
        self._seconds = limits.IMPORT_SECONDS
        self._publish(0, bytes(_EVENTS_AT))

    def adopt(self) -> None:
        """Make the calling process the only one that may write."""
        self._writer = getpid()

    def begin(self, seconds: float) -> None:
        """Start a new step, with its own time limit."""
        self._steps += 1
        self._seconds = seconds
        self._publish()

    def add(self, event: object) -> None:
        data = msgpack.encode(event)
        if self._length + len(data) > SIZE:
            self.give_up(Stop("output", f"reports more than {SIZE // limits.MB} MB of results"))
        start, self._length = self._length, self._length + len(data)
        self._events += 1
        self._publish(start, data)

    def pause(self) -> None:
        """Say that the work is done, in a child that stays for more."""
        self._publish(finished=True)

    def finish(self) -> NoReturn:
        self.pause()
        os._exit(0)

    def give_up(self, stop: Stop) -> NoReturn:
        """End the process, and blame the step under way."""
        text = stop.text[:600].encode(errors="replace").decode().replace("\0", "")
        self._publish(_STOP_AT, msgspec.json.encode(Stop(stop.kind, text)))
        os._exit(1)

    def progress(self) -> JournalState:
        return JournalState(*_PROGRESS.unpack_from(self._memory))

    @property
    def spent(self) -> float:
        """The CPU time and sleep that the supervisor has counted for the child so far."""
        return float(_SPENT.unpack_from(self._memory, _SPENT_AT)[0])

    @spent.setter
    def spent(self, seconds: float) -> None:
        _SPENT.pack_into(self._memory, _SPENT_AT, seconds)

    def read(self, stop: Stop | None = None) -> Attempt:
        """Give the events. The child's own reason for stopping goes before `stop`."""
        progress = self.progress()
        array = struct.pack(">BI", 0xDD, progress.events % 2**32)  # MessagePack's header.
        events = array + self._memory[_EVENTS_AT : progress.length]
        given = self._memory[_STOP_AT:_EVENTS_AT].rstrip(b"\0")
        try:
            return Attempt(events, msgspec.json.decode(given, type=Stop) if given else stop)
        except (msgspec.MsgspecError, ValueError):
            return Attempt(events, stop)

    def _publish(self, start: int = 0, data: bytes = b"", finished: bool = False) -> None:
        if self._writer not in (0, getpid()):  # A test forked, and its copy ran on.
            os._exit(0)
        self._memory[start : start + len(data)] = data
        state = (self._length, self._events, self._steps, self._seconds, finished)
        self._memory[: _PROGRESS.size] = _PROGRESS.pack(*state)

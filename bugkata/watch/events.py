"""Saves and key presses, and a pool whose work they cancel."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue
from threading import Event, Thread

import click
from click.termui import raw_terminal

from bugkata.isolate.journal import Attempt
from bugkata.isolate.pool import Pool, Service, Ticker
from bugkata.support.problem import Problem
from bugkata.tutor.workspace import Workspace

SAVE, QUIT = "save", "q"

_POLL_SECONDS = 0.04
_SETTLE_SECONDS = 0.015
# Reading a large folder may take up this share of a core.
_SHARE = 0.05


class Cancelled(BaseException):
    """The run under way is of no more use. No `except Exception` may swallow this."""


class Events:
    def __init__(self, here: Workspace) -> None:
        self._here = here
        self.queue: SimpleQueue[str] = SimpleQueue()
        """Holds SAVE, or the key that was pressed."""
        self.stale = Event()
        """Is set by a save, and by the key that quits."""
        self.has_keys = sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Put the terminal back at the end, even if the thread is still waiting for a key."""
        with raw_terminal() if self.has_keys else contextlib.nullcontext():
            Thread(target=self._poll, daemon=True).start()
            if self.has_keys:
                Thread(target=self._read_keys, daemon=True).start()
            yield

    def _poll(self) -> None:
        """Post a save once the files have changed, and two readings in a row agree."""
        seen = previous = ""
        while True:
            started = time.thread_time()
            try:
                current = self._here.digest()
            except (OSError, Problem):  # An editor is swapping a file.
                current = "unreadable"
            if current == previous != seen:
                seen = current
                self._post(SAVE)
            rest = max(_POLL_SECONDS, (time.thread_time() - started) / _SHARE)
            time.sleep(min(rest, 2) if current == seen else _SETTLE_SECONDS)
            previous = current

    def _read_keys(self) -> None:
        with contextlib.suppress(KeyboardInterrupt, EOFError, OSError):
            while (keys := click.getchar().lower()) and QUIT not in keys and "\x03" not in keys:
                for key in keys if keys.isalpha() else ():
                    self.queue.put(key)
        self._post(QUIT)

    def _post(self, event: str) -> None:
        self.stale.set()
        self.queue.put(event)


class CancellablePool(Pool):
    """A pool that raises Cancelled as soon as its work is stale. It must then be closed."""

    def __init__(self, jobs: int, warm: bool, is_stale: Callable[[], bool]) -> None:
        super().__init__(jobs, warm)
        self._is_stale = is_stale

    def serve(
        self, service: Service, arguments: Sequence[object], tick: Ticker | None = None
    ) -> list[Attempt]:
        def tick_or_cancel(done: int, total: int) -> None:
            if self._is_stale():
                raise Cancelled
            if tick:
                tick(done, total)

        return super().serve(service, arguments, tick_or_cancel)

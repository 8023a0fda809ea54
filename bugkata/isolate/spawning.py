"""Children that are new Pythons. One is always starting, so that the next task seldom waits."""

import contextlib
import importlib
import mmap
import subprocess
import sys
from pathlib import Path
from time import monotonic, sleep

from bugkata.isolate import channel, launch
from bugkata.isolate.child import Work, perform
from bugkata.isolate.journal import SIZE, Journal
from bugkata.isolate.system import Usage, native
from bugkata.support.limits import Limits

_POLL_SECONDS = 0.002
_COUNT_EVERY = 10


class SpawnedChild:
    def __init__(self, folder: Path, preload: str) -> None:
        self._memory, name, options = native.share_memory(SIZE, folder)
        at_home = not sys.flags.no_site
        self._process = subprocess.Popen(
            launch.command(__name__, [name, preload], sys.path, at_home),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            cwd=folder,
            **options | native.DETACHED,
        )
        self.pid = self._process.pid
        self._family = native.Family(self._process)
        self._looks, self._processes = 0, 1
        self.journal = Journal(self._memory)

    def start(
        self, work: Work, argument: object, output: Path, limits: Limits, reuse: bool
    ) -> None:
        assert self._process.stdin
        self._family.limit(limits)
        self.journal = Journal(self._memory)
        with contextlib.suppress(OSError):  # `wait` will tell how it died.
            channel.send_task(self._process.stdin, (work, argument, output, limits, reuse))

    def wait(self, seconds: float) -> int | None:
        """Give the exit code, or 0, if the child is done within so many seconds."""
        deadline = monotonic() + seconds
        while not self.journal.progress().finished:
            if self._process.poll() is not None or monotonic() > deadline:
                return self._process.returncode
            sleep(_POLL_SECONDS)
        return 0

    def usage(self) -> Usage:
        import psutil

        self._looks += 1
        if self._looks % _COUNT_EVERY == 0:  # This may scan the whole process table.
            self._processes = self._family.count()
        try:
            return Usage(psutil.Process(self._process.pid).memory_info().rss, self._processes)
        except psutil.Error:
            return Usage(0, self._processes)

    def end(self) -> None:
        self._family.end()
        with contextlib.suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()


class Spawner:
    """A host's supply of children."""

    def __init__(self, folder: Path, preload: str) -> None:
        self._folder, self._preload = folder, preload
        self._waiting: SpawnedChild | None = SpawnedChild(folder, preload)
        self._kept: SpawnedChild | None = None

    def take(self, reuse: bool) -> SpawnedChild:
        """Give a child. One that has done some work is given only to work that may `reuse` it."""
        if reuse and self._kept:
            child, self._kept = self._kept, None
            return child
        child, self._waiting = self._waiting or SpawnedChild(self._folder, self._preload), None
        if not reuse:
            self._waiting = SpawnedChild(self._folder, self._preload)
        return child

    def keep(self, child: SpawnedChild | None) -> None:
        """Keep a child for more of the same work, and end the one that was kept before."""
        if self._kept:
            self._kept.end()
        self._kept = child

    def close(self) -> None:
        self.keep(None)
        if self._waiting:
            self._waiting.end()


def main(memory_name: str, preload: str) -> None:
    tasks, _ = launch.take_pipes()
    memory: mmap.mmap = native.open_memory(SIZE, memory_name)
    if preload:
        importlib.import_module(preload)
    while task := channel.receive_task(tasks):
        perform(Journal(memory), *task)

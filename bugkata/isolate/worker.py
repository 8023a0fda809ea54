"""A process that does whole jobs for a server or a class, and can be stopped at any moment.

A worker runs only bugkata's own code, so its replies are trusted. It opens a `Pool` for the tests.
"""

import contextlib
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from bugkata.isolate.scratch import remove
from bugkata.support.problem import Problem

Program = Callable[[Connection], None]
"""What a worker does: receive a job, send its replies, and so on for ever."""

_FAILED = "The run failed, through no mistake of yours. Run again. The server's output says more."
# This leaves about a tenth of a core on a busy machine, so that an honest, long run still ends.
LOW_PRIORITY = 10


class Worker:
    def __init__(self, program: Program, workplace: Path | None = None) -> None:
        """A `workplace` holds the worker's temporary files. It is removed if the caller dies."""
        # A new Python must not import from the current folder, which may hold learners' files.
        os.environ["PYTHONSAFEPATH"] = "1"
        self._folder = Path(tempfile.mkdtemp(prefix="bugkata-", dir=workplace))
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        arguments = (program, theirs, self._folder, workplace or self._folder)
        self._process = context.Process(target=_main, args=arguments, daemon=True)
        self._process.start()
        theirs.close()

    def send(self, job: object) -> None:
        with contextlib.suppress(OSError):  # `receive` reports it.
            self.connection.send(job)

    def receive(self, seconds: float | None = None) -> Any:
        """Give the next reply. Raise TimeoutError if none comes, or Problem if the worker died."""
        try:
            if self.connection.poll(seconds):
                return self.connection.recv()
        except (EOFError, OSError) as error:
            raise Problem(_FAILED) from error
        raise TimeoutError

    def lower_priority(self) -> None:
        """Let other work go first. The next job has new processes, so it is not affected."""
        assert sys.platform == "linux"
        from bugkata.isolate import linux

        # Linux lets a user lower only ten sessions a second, so the newest process goes first.
        for process in sorted(_descendants(self._process.pid), key=lambda process: -process.pid):
            with contextlib.suppress(psutil.Error, OSError):
                process.nice(LOW_PRIORITY)
                if os.getsid(process.pid) != os.getsid(0):
                    linux.lower_session(process.pid, LOW_PRIORITY)

    def stop(self) -> None:
        if self._process.is_alive():
            _kill_descendants(self._process.pid)
            self._process.kill()
        self._process.join()
        remove(self._folder)


def _main(program: Program, connection: Connection, folder: Path, workplace: Path) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # The caller ends its workers.
    warnings.simplefilter("ignore", SyntaxWarning)  # They would be about a learner's files.
    tempfile.tempdir = str(folder)
    watchdog = threading.Thread(target=_end_with_caller, args=(workplace,), daemon=True)
    watchdog.start()
    try:
        program(connection)
    except (EOFError, ConnectionError):  # The caller is gone.
        watchdog.join()
    except Exception:
        traceback.print_exc()  # It may quote a run on the answers, so it is never sent as a reply.


def _end_with_caller(workplace: Path) -> None:
    caller = multiprocessing.parent_process()
    assert caller
    caller.join()
    try:
        _kill_descendants(os.getpid())
        remove(workplace)
    finally:
        os._exit(1)


def _descendants(pid: int | None) -> set[psutil.Process]:
    try:
        return set(psutil.Process(pid).children(recursive=True))
    except psutil.Error:
        return set()


def _kill_descendants(pid: int | None) -> None:
    """Halt them all first, so that none can start another that would be missed."""
    halted: set[psutil.Process] = set()
    while more := _descendants(pid) - halted:
        halted |= more
        for process in more:
            with contextlib.suppress(psutil.Error):
                process.suspend()
    for process in halted:
        with contextlib.suppress(psutil.Error):
            process.kill()

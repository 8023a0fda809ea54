"""A process that marks one submission after another, and that can be stopped at any moment."""

import contextlib
import multiprocessing
import os
import signal
import tempfile
import threading
import warnings
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from bugkata.classroom.marking.deals import Tickets
from bugkata.classroom.marking.marker import Marker
from bugkata.classroom.marking.result import Result
from bugkata.isolate.scratch import remove
from bugkata.support.problem import Problem


class WorkerReply(NamedTuple):
    state: Literal["so-far", "done", "failed"]
    result: Result


class Worker:
    def __init__(self, marker: Marker, workplace: Path) -> None:
        # A new Python must not import from the current folder, which may hold learners' files.
        os.environ["PYTHONSAFEPATH"] = "1"
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(marker, workplace, theirs))
        self._process.start()
        theirs.close()

    def send(self, folder: Path, deal: Tickets) -> None:
        with contextlib.suppress(OSError):  # `receive` reports it.
            self.connection.send((folder, deal))

    def receive(self) -> WorkerReply:
        try:
            reply: WorkerReply = self.connection.recv()
        except (EOFError, OSError):
            return WorkerReply("failed", Result("Its worker was killed."))
        return reply

    def stop(self) -> None:
        if self._process.pid and self._process.is_alive():
            _kill_all_below(self._process.pid)
            self._process.kill()
        self._process.join()
        self.connection.close()


def _serve(marker: Marker, workplace: Path, connection: Connection) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # The command ends its workers.
    warnings.simplefilter("ignore", SyntaxWarning)  # They would be about a learner's files.
    tempfile.tempdir = str(workplace)
    watchdog = threading.Thread(target=_end_with_parent, args=(workplace,), daemon=True)
    watchdog.start()
    with contextlib.suppress(EOFError, OSError):
        while True:
            folder, deal = connection.recv()
            try:
                repository = next(folder.glob("repository"), None)
                for result in marker.stages(folder / "submission", repository, deal):
                    connection.send(WorkerReply("so-far", result))
                connection.send(WorkerReply("done", result))
            except Exception as error:  # Whatever it is, it must not stop the rest of the class.
                message = str(error) if isinstance(error, Problem) else repr(error)
                connection.send(WorkerReply("failed", Result(message)))
    watchdog.join()


def _end_with_parent(workplace: Path) -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    try:
        _kill_all_below(os.getpid())
        remove(workplace)
    finally:
        os._exit(1)


def _kill_all_below(pid: int) -> None:
    """Halt every descendant first, so that none can start another that would be missed."""
    halted: set[psutil.Process] = set()
    with contextlib.suppress(psutil.Error):
        while more := set(psutil.Process(pid).children(recursive=True)) - halted:
            halted |= more
            for process in more:
                with contextlib.suppress(psutil.Error):
                    process.suspend()
    for process in halted:
        with contextlib.suppress(psutil.Error):
            process.kill()

"""A process that does one run after another, so that no run can hold up the server."""

import _thread
import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection

import psutil

from bugkata.support.problem import Problem
from bugkata.web.view import Answer

Program = Callable[[Connection], None]
"""What a worker does: receive a job, send its answers and then None, and so on for ever."""

_FAILED = "The run failed, through no mistake of yours. Run again. The server's output says more."
# This leaves about a tenth of a core on a busy machine, so that an honest, long run still ends.
_LOW_PRIORITY = 10


class RunWorker:
    def __init__(self, program: Program) -> None:
        # A new Python must not import from the current folder, which may hold learners' files.
        os.environ["PYTHONSAFEPATH"] = "1"
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_main, args=(program, theirs), daemon=True)
        self._process.start()
        theirs.close()

    def send(self, job: object) -> None:
        with contextlib.suppress(OSError):  # `receive` reports it.
            self._connection.send(job)

    def receive(self, seconds: float) -> Answer | None:
        """Give the job's next answer, or None at its end. Raise TimeoutError if neither comes."""
        try:
            is_ready = self._connection.poll(seconds)
            answer: Answer | None = self._connection.recv() if is_ready else None
        except (EOFError, OSError) as error:
            raise Problem(_FAILED) from error
        if not is_ready:
            raise TimeoutError
        return answer

    def lower_priority(self) -> None:
        """Let other runs go first. The next job has new processes, so it is not affected."""
        with contextlib.suppress(psutil.Error):
            for process in psutil.Process(self._process.pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    process.nice(_LOW_PRIORITY)

    def stop(self) -> None:
        self._process.terminate()
        self._process.join(5)
        self._process.kill()
        self._process.join()


def _main(program: Program, connection: Connection) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # The server ends its workers.
    signal.signal(signal.SIGTERM, _leave)
    warnings.simplefilter("ignore", SyntaxWarning)  # They would be about a learner's files.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        program(connection)
    except (EOFError, ConnectionError):
        pass  # The server is gone.
    except Exception:
        traceback.print_exc()  # It may quote a run on the answers, so it never goes to the page.


def _leave(*_: object) -> None:
    """Leave by way of every clean-up, and let no second signal cut that short."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    _thread.interrupt_main(signal.SIGTERM)

"""What a test may not do: read the answers, signal the grader, wait for input or leave work."""

import io
import os
import sys
import threading
from pathlib import Path
from typing import Any, NoReturn

from bugkata.run import processes


class _NoInput(io.TextIOBase):
    def read(self, *_: object) -> NoReturn:
        raise OSError("it waits for keyboard input, and nobody types during a test")

    readline = readlines = __next__ = read


def close_input() -> None:
    sys.stdin = _NoInput()


def install(answers: list[str]) -> None:
    close_input()
    forbidden = tuple(answers)

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(args[0], int):
            if (os.path.realpath(os.fsdecode(args[0])) + "/").startswith(forbidden):
                raise PermissionError(f"a test may not read {Path(os.fsdecode(args[0])).name}")
        elif event in ("os.kill", "os.killpg") and args[0] in (os.getppid(), -1):
            raise PermissionError("a test may not signal the process that runs it")

    sys.addaudithook(audit)


def left_behind() -> str:
    """Say what is still running that would disturb the tests to come."""
    for process in processes.descendants():
        if "multiprocessing.resource_tracker" not in " ".join(process.cmdline()):
            return "leaves a child process running. Wait for it, or end it, before the test ends"
    if threading.active_count() > 1:
        for thread in threading.enumerate():
            if thread is not threading.current_thread():
                thread.join(1)
        if threading.active_count() > 1:
            return "leaves a thread running. Join it before the test ends"
    return ""

"""What a test may not do: read the answers, signal the grader, wait for input or leave work."""

import io
import os
import sys
import threading
from pathlib import Path
from typing import Any, NoReturn

from bugkata.isolate import processes


class _NoInput(io.TextIOBase):
    def read(self, *_: object) -> NoReturn:
        raise OSError("it waits for keyboard input, and nobody types during a test")

    readline = readlines = __next__ = read


def close_input() -> None:
    sys.stdin = _NoInput()


def hide_attributes(subject: type, root: Path) -> None:
    """Keep vars() and __dict__ from the suite's own code, though not from copy or pickle."""
    plain: Any = subject.__getattribute__

    def get(self: Any, name: str) -> Any:
        if name == "__dict__" and _called_from(root):
            code = sys._getframe(1).f_code  # pickle has no frame of its own to tell it by.
            if {"vars", "__dict__"} & {*code.co_names, *code.co_consts}:
                raise AttributeError(name)
        return plain(self, name)

    type.__setattr__(subject, "__getattribute__", get)


def _called_from(root: Path) -> bool:
    caller = sys._getframe(2).f_globals
    return str(caller.get("__file__")).startswith(f"{root}/") or caller.get("__name__") == "dis"


def install(answers: list[str], module: str, root: Path) -> None:
    close_input()
    forbidden = tuple(answers)

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(args[0], int):
            if (os.path.realpath(os.fsdecode(args[0])) + "/").startswith(forbidden):
                raise PermissionError(f"a test may not read {Path(os.fsdecode(args[0])).name}")
        elif event == "object.__getattr__" and args[1] == "__code__":
            if args[0].__module__ == module and _called_from(root):
                raise PermissionError("a test may not read the module's bytecode")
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

"""Finding the tests whose threads or child processes outlive the whole run."""

import atexit
import threading
from collections.abc import Container

from bugkata.isolate import system
from bugkata.run.messages import Sense

_THREAD = "leaves a thread running. Join it before the test ends"
_CHILD = "leaves a child process running. Wait for it, or end it, before the test ends"
_HELPERS = ("multiprocessing.resource_tracker", "multiprocessing.forkserver", "conhost.exe")


class Leftovers:
    def __init__(self) -> None:
        self._starters: dict[object, str] = {}
        self._has_children = False

    def note(self, key: str, senses: Container[Sense]) -> None:
        """Put whatever is new down to a test. A later test or fixture may still end it."""
        self._has_children |= "child" in senses
        for runner in _threads() + (_children() if "child" in senses else []):
            self._starters.setdefault(runner, key)

    def blame(self) -> dict[str, str]:
        """Let Python end what it would end on exit, and say which tests started the rest."""
        if not self._starters:
            return {}
        for end in reversed(vars(threading)["_threading_atexits"]):
            end()
        atexit._run_exitfuncs()
        for thread in threading.enumerate():
            if thread in self._starters:
                thread.join(1)
        return {
            self._starters[runner]: _THREAD if isinstance(runner, threading.Thread) else _CHILD
            for runner in _threads() + (_children() if self._has_children else [])
            if runner in self._starters
        }


def end_children() -> None:
    """End what the tests have started, while it can still be found by its parent."""
    for pid, _ in system.commands():
        system.native.kill(pid)


def _threads() -> list[object]:
    main = threading.main_thread()
    return [thread for thread in threading.enumerate() if not thread.daemon and thread is not main]


def _children() -> list[object]:
    commands = system.commands()
    return [pid for pid, command in commands if not any(each in command for each in _HELPERS)]

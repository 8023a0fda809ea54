"""Finding the tests whose threads or child processes outlive the whole run."""

import atexit
import threading

from bugkata.isolate import system

_THREAD = "leaves a thread running. Join it before the test ends"
_CHILD = "leaves a child process running. Wait for it, or end it, before the test ends"
_HELPERS = ("multiprocessing.resource_tracker", "multiprocessing.forkserver", "conhost.exe")


class Leftovers:
    def __init__(self) -> None:
        self._starters: dict[object, str] = {}
        self._has_children = False

    def note(self, key: str, has_children: bool) -> None:
        """Put whatever is new down to a test. A later test or fixture may still end it."""
        self._has_children |= has_children
        for runner in _threads() + (_children() if has_children else []):
            self._starters.setdefault(runner, key)

    def finish(self, blame: bool) -> dict[str, str]:
        """End the run. With `blame`, say by test what it has left running."""
        complaints = self._complaints() if blame and self._starters else {}
        if (
            self._has_children and not system.FORKS
        ):  # Later they could not be found by their parent.
            for pid, _ in system.commands():
                system.native.kill(pid)
        return complaints

    def _complaints(self) -> dict[str, str]:
        """Let Python end what it would end on exit, and look at the rest."""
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


def _threads() -> list[object]:
    main = threading.main_thread()
    return [thread for thread in threading.enumerate() if not thread.daemon and thread is not main]


def _children() -> list[object]:
    commands = system.commands()
    return [pid for pid, command in commands if not any(each in command for each in _HELPERS)]

"""Finding the tests whose threads or child processes outlive the whole run."""

import atexit
import threading

from bugkata.isolate import system

_THREAD = "leaves a thread running. Join it before the test ends"
_CHILD = "leaves a child process running. Wait for it, or end it, before the test ends"
_HELPERS = ("multiprocessing.resource_tracker", "multiprocessing.forkserver")


class Leftovers:
    def __init__(self) -> None:
        self._starters: dict[object, str] = {}

    def note(self, key: str) -> None:
        """Put whatever is new down to a test. A later test or fixture may still end it."""
        for runner in _running():
            self._starters.setdefault(runner, key)

    def blame(self) -> dict[str, str]:
        """Let Python end what it would end on exit, and say which tests started the rest."""
        if not self._starters:
            return {}
        for end in reversed(vars(threading)["_threading_atexits"]):
            end()
        atexit._run_exitfuncs()
        for runner in _running():
            if isinstance(runner, threading.Thread):
                runner.join(1)
        return {
            self._starters[runner]: _THREAD if isinstance(runner, threading.Thread) else _CHILD
            for runner in _running()
            if runner in self._starters
        }


def _running() -> list[object]:
    threads = [
        t for t in threading.enumerate() if not t.daemon and t is not threading.main_thread()
    ]
    children = [
        pid for pid, command in system.commands() if not any(h in command for h in _HELPERS)
    ]
    return [*threads, *children]

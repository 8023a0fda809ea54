"""What a test leaves behind: a thread or a process, a patch in the code, or a file."""

import atexit
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from bugkata.isolate import system
from bugkata.run.messages import COLLECTION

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
        if self._has_children and not system.FORKS:
            # Once this process has ended, they could not be found by their parent.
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
    return [pid for pid, command in commands if not any(helper in command for helper in _HELPERS)]


_CACHES = (".", "__pycache__")


class Litter:
    """Whatever is new after a test is put down to it. A later test or fixture may still undo it."""

    def __init__(self, root: Path, modules: Sequence[str]) -> None:
        self._root, self._modules = root, modules
        self._patchers: dict[str, str] = {}
        self._writers: dict[str, list[str]] = {}
        self._files: dict[str, int] = {}

    def note(self, key: str, used_files: bool) -> None:
        """Look around after a test, or after the collection."""
        if key == COLLECTION:  # A patch that is made on import goes to the first test.
            self._files = self._times_of_files()
            return
        for name in self._patched():
            self._patchers.setdefault(name, key)
        if used_files:
            before, self._files = self._files, self._times_of_files()
            self._writers[key] = [path for path, _ in self._files.items() - before.items()]

    def patches(self) -> dict[str, str]:
        """Give, by test, a name in the code that it has replaced for good."""
        left = self._patched() if self._patchers else ()
        return {self._patchers[name]: name for name in left if name in self._patchers}

    def writers(self) -> list[str]:
        """List the tests that wrote a file which is still there."""
        return [key for key, paths in self._writers.items() if any(map(os.path.exists, paths))]

    def _patched(self) -> Iterator[str]:
        """Name the parts of the code that a test has replaced with something of its own."""
        for module in filter(None, map(sys.modules.get, self._modules)):
            for name, value in list(vars(module).items()):
                is_own_class = isinstance(value, type) and value.__module__ == module.__name__
                parts = vars(value).values() if is_own_class else [value]
                if any(map(self._is_a_double, parts)):
                    yield name

    def _is_a_double(self, value: object) -> bool:
        home = str(getattr(value, "__module__", "")) if callable(value) else ""
        if type(value).__module__ == "unittest.mock":
            return True
        file = Path(getattr(sys.modules.get(home), "__file__", None) or "")
        is_test_code = file.name == "conftest.py" or "test" in file.stem.split("_")
        return is_test_code and home not in self._modules and file.is_relative_to(self._root)

    def _times_of_files(self) -> dict[str, int]:
        times = {}
        for folder, subfolders, names in os.walk(self._root):
            subfolders[:] = [name for name in subfolders if not name.startswith(_CACHES)]
            for path in (Path(folder, name) for name in names):
                times[str(path)] = path.lstat().st_mtime_ns
        return times

"""Noting what a run of a user's project uses, so that its verdict can be kept until that changes.

An input is a kind and a name, such as `variable TZ`. A file in the copy of the project is named
by its path from the root, and any other by its full path. `audit/cache.py` gives them their values.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from bugkata.isolate import events
from bugkata.isolate.scratch import host_folder

ANYTHING = "anything "
"""The run used what cannot be followed, such as a child process or a server."""
DATA = "data "
"""It loaded a C library, which may open a data file unseen."""
VARIABLE_NAMES = "variables "
ALL_FUNCTIONS = "functions "
"""The functions that it entered were not noted."""

_FRAMEWORKS = ("_pytest", "pluggy", "coverage", "hypothesis", "bugkata")
_UNFOLLOWED = (
    *("subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn"),
    *("os.spawn", "_winapi.CreateProcess", "socket.connect", "socket.sendto", "socket.sendmsg"),
)
_KINDS = {"open": "file", "sqlite3.connect": "file", "os.listdir": "folder", "os.scandir": "folder"}
_OPEN_NO_FILE = ("_time_machine", "markupsafe._speedups")
_NEVER_COPIED = (".pytest_cache/", ".hypothesis/")
_TERMINAL = ("COLUMNS", "LINES", "TERM", "NO_COLOR", "FORCE_COLOR", "PY_COLORS")
_SYSTEM = ("/dev/", "/proc/", "/sys/")
_STANDARD_LIBRARY = str(Path(os.__file__).parent)


class InputRecorder:
    def __init__(self, root: Path, report: Callable[[str], None]) -> None:
        """`report` is told of each input once."""
        self._root, self._report = root, report
        self._copy, self._folder = f"{root.parent}{os.sep}", f"{host_folder(root)}{os.sep}"
        folders = [f"{entry}{os.sep}" for entry in sys.path if Path(entry).is_absolute()]
        self._libraries = tuple(
            folder
            for folder in folders
            if not (folder.startswith(self._folder) or self._folder.startswith(folder))
        )
        self._seen: set[str] = set()
        self._entered: dict[int, CodeType] = {}
        """Keeping the code keeps its id from passing to other code."""
        self._tracer: object = None
        self._traces_imports = False
        self._positions: dict[int, bool] = {}
        """The tests that have run, and whether each was traced the first time."""
        self._is_busy = threading.local()
        events.listen(dict.fromkeys(_KINDS, self._on_file))
        events.listen(dict.fromkeys(_UNFOLLOWED, self._on_unfollowed))
        events.listen({"exec": self._on_module, "import": self._on_import})
        self._watch_variables()
        for name in ("stat", "lstat", "access"):  # These raise no audit event.
            _Watched.replace(name, self._on_status)

    def before_collection(self, notes_calls: bool) -> None:
        """In a fork, also report what was used before it."""
        self._traces_imports = notes_calls
        for name in list(self._seen):
            self._report(name)

    def before_test(self, notes_calls: bool, position: int) -> None:
        """Tracing is slow, so it is only for the first test, and for a failure that is repeated.

        What the other tests enter on the correct code is known from the baseline.
        """
        self._traces_imports = False
        is_first = not self._positions
        is_repeated = self._positions.get(position) is False
        self._positions.setdefault(position, is_first)
        if notes_calls and (is_first or is_repeated):
            self._start_tracing()

    def stop_tracing(self) -> None:
        """A test can stop it sooner, and so can a RecursionError."""
        if self._tracer:
            if sys.gettrace() is self._tracer:
                sys.settrace(None)
            else:
                self._note(ALL_FUNCTIONS)
            threading.settrace(None)
            self._tracer = None

    def _start_tracing(self, module: CodeType | None = None) -> None:
        """Note each function of the project that is entered, until a module has been run."""
        entered, note, libraries = self._entered, self._on_first_call, self._libraries

        def on_call(frame: FrameType, event: str, argument: object) -> Any:
            # Most calls are a library's. Reading their code would raise an audit event for each.
            if str(frame.f_globals.get("__file__")).startswith(libraries):
                return None
            code = frame.f_code
            if id(code) not in entered:
                note(code)
            return in_module if code is module else None

        def in_module(frame: FrameType, event: str, argument: object) -> Any:
            if event == "return":
                self.stop_tracing()
            return in_module

        self._tracer = on_call
        sys.settrace(on_call)
        threading.settrace(on_call)

    def _on_first_call(self, code: CodeType) -> None:
        self._entered[id(code)] = code
        if code.co_filename.startswith(self._copy):
            outermost = code.co_qualname.partition(".<locals>")[0]
            self._note(f"function {self._name(code.co_filename)}::{outermost}")

    def _on_file(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and args[2] & (os.O_TRUNC | os.O_EXCL):
            return  # What the file held does not matter.
        self._on_path(_KINDS[event], args[0] if args[0] is not None else ".")

    def _on_unfollowed(self, *_: object) -> None:
        if not _is_by_framework(sys._getframe(2)):
            self._note(ANYTHING)

    def _on_import(self, _: str, args: tuple[Any, ...]) -> None:
        module, file = args[:2]  # The file is given only for a module that is written in C.
        may_open_files = file and not _is_standard(file) and module not in _OPEN_NO_FILE
        if may_open_files and not _is_by_framework(sys._getframe(2)):
            self._note(DATA)

    def _on_module(self, _: str, args: tuple[Any, ...]) -> None:
        code = args[0]
        file = getattr(code, "co_filename", "<")
        if self._traces_imports and not self._tracer and file.startswith(self._copy):
            self._start_tracing(code)
        if not file.startswith("<") and not _is_standard(file) and (name := self._name(file)):
            self._note(f"module {name}")

    def _on_status(self, path: object) -> None:
        """A library may look for hundreds of its own files. The folder's list covers those."""
        is_in_a_library = isinstance(path, str) and path.startswith(self._libraries)
        if is_in_a_library and sys._getframe(2).f_code.co_name == "exists":
            self._note(f"folder {str(path).rpartition(os.sep)[0]}")
        else:
            self._on_path("status", path)

    def _on_path(self, kind: str, path: object) -> None:
        if getattr(self._is_busy, "now", False) or not isinstance(path, str | bytes | os.PathLike):
            return
        self._is_busy.now = True
        try:
            text, caller = os.fsdecode(path), sys._getframe(3)
            is_data = kind == "file" and not (text.endswith(".py") or "__pycache__" in text)
            if caller.f_code.co_filename.startswith("<frozen importlib") and not is_data:
                return
            # Of all that pytest looks at, only settings and doctests decide anything.
            is_by_framework = _is_by_framework(caller)
            name = self._name(text) if is_data or not is_by_framework else ""
            if name and not (is_by_framework and Path(name).is_absolute()):
                self._note(f"{kind} {name}")
        finally:
            self._is_busy.now = False

    def _watch_variables(self) -> None:
        kind: Any = type(os.environ)
        get, list_names = kind.__getitem__, kind.__iter__

        def getting(environment: object, name: str | bytes) -> object:
            is_for_show = name in _TERMINAL and _is_by_framework(sys._getframe(1))
            if isinstance(name, str | bytes) and not is_for_show:
                self._note(f"variable {os.fsdecode(name)}")
            return get(environment, name)

        def listing(environment: object) -> object:
            self._note(VARIABLE_NAMES)
            return list_names(environment)

        kind.__getitem__, kind.__iter__ = getting, listing

    def _name(self, path: str) -> str:
        """Give "" for a temporary file, which the run itself has made, and for a device."""
        with contextlib.suppress(OSError, ValueError):
            full = os.path.abspath(path)  # noqa: PTH100
            if full.startswith(self._folder) and not full.startswith(self._copy):
                full = os.path.realpath(full)
            if full.startswith(self._copy):
                name = Path(os.path.relpath(full, self._root)).as_posix()
                return "" if f"{name}/".startswith(_NEVER_COPIED) else name
            if not f"{full}{os.sep}".startswith((self._folder, *_SYSTEM)):
                return full
        return ""

    def _note(self, name: str) -> None:
        if name not in self._seen:
            self._seen.add(name)
            self._report(name if name.isprintable() else ANYTHING)


class _Watched:
    """Stands in for a function of `os`. Like that, it does not become a method in a class."""

    def __init__(self, function: Any, tell: Callable[[object], None]) -> None:
        self._function, self._tell, self.__name__ = function, tell, function.__name__

    @classmethod
    def replace(cls, name: str, tell: Callable[[object], None]) -> None:
        plain = vars(os)[name]
        vars(os)[name] = watched = cls(plain, tell)
        for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if plain in able:
                able.add(watched)

    def __call__(self, path: object, *args: Any, **options: Any) -> Any:
        self._tell(path)
        return self._function(path, *args, **options)


def _is_standard(file: str) -> bool:
    return file.startswith(_STANDARD_LIBRARY) and "-packages" not in file


def _is_by_framework(frame: FrameType | None) -> bool:
    """Tell whether pytest or the like has made a call, itself or through Python's own library."""
    while frame:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        file = frame.f_code.co_filename
        if not (file.startswith("<frozen") or _is_standard(file) or file == __file__):
            return package in _FRAMEWORKS
        frame = frame.f_back
    return False

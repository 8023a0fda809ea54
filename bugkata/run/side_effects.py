"""Noticing what a kata's test does besides calling the code, and refusing some of it.

No run is skipped for what is noticed here. It decides how often a test must repeat its result.
"""

import datetime
import functools
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

from bugkata.isolate import events
from bugkata.isolate.scratch import host_folder, is_restored
from bugkata.run.messages import SideEffect

# These look at clocks and write files of their own, in ways that decide no outcome.
_FRAMEWORKS = {"_pytest", "pluggy", "hypothesis", "_hypothesis_pytestplugin", "logging", "unittest"}
_FRAMEWORKS |= {"coverage"}
_WRAPPERS = (__name__, events.__name__, "bugkata.run.seeds")
_FILE_EVENTS = {"open", "os.listdir", "os.scandir", "os.mkdir", "os.remove", "os.rename"}
_FILE_EVENTS |= {"os.rmdir", "os.symlink", "os.link", "os.utime", "os.chmod", "os.truncate"}
_FILE_EVENTS |= {"sqlite3.connect"}
_CHILD_EVENTS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.exec", "os.posix_spawn"}
_CHILD_EVENTS |= {"os.system", "os.spawn", "socket.connect", "socket.bind", "_winapi.CreateProcess"}
_PRYING_EVENTS = {"sys._getframe", "sys._current_frames", "sys.settrace", "sys.setprofile"}
_PRYING_EVENTS |= {"gc.get_objects", "gc.get_referrers", "gc.get_referents", "ctypes.cdata"}
_PRYING_EVENTS |= {"ctypes.dlopen", "ctypes.dlsym", "ctypes.string_at", "ctypes.PyObj_FromPtr"}
_CLOCKS = {
    time: "time monotonic perf_counter process_time thread_time clock_gettime time_ns monotonic_ns "
    "perf_counter_ns process_time_ns thread_time_ns clock_gettime_ns",
    os: "times getpid getppid getloadavg getrandom",
}
# These read the clock unless they are given a time, which is the argument at this place.
_CONVERTERS = {"localtime": 0, "gmtime": 0, "ctime": 0, "asctime": 0, "strftime": 1}
_EVENT_DEPTH = 3
"""So far up the stack from a handler is the code that has raised its audit event."""

_sleep = time.sleep
_installed: list["SideEffects"] = []


class SideEffects:
    def __init__(self, root: Path, forbidden: Sequence[str], modules: Sequence[str]) -> None:
        self.noticed: set[SideEffect] = set()
        self.distrusts_code = False
        """Watch the code under test, and not the suite."""
        self.sleep_owed = self.skipped_sleep = self.most_sleep_to_skip = 0.0
        self._evidence, self._listening = "", True
        self._is_alone = True
        """No thread, process or timer has been started that could tell a sleep was put off."""
        self._root, self._folder = f"{root}{os.sep}", f"{host_folder(root)}{os.sep}"
        self._scratch = root
        self._forbidden, self._modules = tuple(forbidden), modules
        libraries = [entry for entry in sys.path if entry and not entry.startswith(self._folder)]
        self._libraries = tuple(map(os.path.realpath, [*libraries, str(Path(__file__).parents[1])]))

    def install(self) -> None:
        """Listen to Python's audit events."""
        handlers: dict[str, events.Handler] = {
            **dict.fromkeys(_FILE_EVENTS, self._on_file),
            **dict.fromkeys(_CHILD_EVENTS, lambda *_: self._notice_child()),
            **dict.fromkeys(_PRYING_EVENTS, self._on_prying),
            **dict.fromkeys(["os.kill", "os.killpg"], self._on_signal),
            "object.__getattr__": self._on_attribute,
            "builtins.id": self._on_id,
        }

        def handle(event: str, args: tuple[Any, ...]) -> None:
            if self._listening:
                self._listening = False
                try:
                    handlers[event](event, args)
                finally:
                    self._listening = True

        if not _installed:  # A process that is reused keeps its first listener.
            _installed.append(self)
            events.listen(dict.fromkeys(handlers, handle))

    def watch_libraries(self) -> None:
        """Wrap what raises no audit event: clocks, timers, sleep, threads and pytest's plugins."""
        for module, names in _CLOCKS.items():
            for name in names.split():
                _call_first(module, name, self._notice_clock)
        for name, place in _CONVERTERS.items():
            _call_first(time, name, self._notice_clock, unless_given=place)
        for name in ("alarm", "setitimer"):
            _call_first(signal, name, self._notice_thread)
        vars(time)["sleep"] = self._put_off_sleep
        _call_first(threading.Thread, "start", self._notice_thread)
        _call_first(sys.modules.get("_posixsubprocess"), "fork_exec", self._notice_child)
        _watch_datetime(self._notice_clock)
        for name in ("get_plugins", "list_name_plugin"):
            _call_first(sys.modules["pytest"].PytestPluginManager, name, self._on_plugin_list)

    def take(self) -> tuple[tuple[SideEffect, ...], str]:
        """Give what was noticed since last time, with the evidence of any tampering."""
        taken = tuple(sorted(self.noticed)), self._evidence
        self.noticed, self._evidence, self.sleep_owed = set(), "", 0.0
        return taken

    def forget(self) -> None:
        """Forget what was noticed so far, which in a fork is the fork itself."""
        self.take()
        self._is_alone = True

    def notice(self, effect: SideEffect) -> bool:
        """Record a side effect, unless pytest, Hypothesis or bugkata caused it."""
        frame = self._frame(1)
        while frame:
            name = str(frame.f_globals.get("__name__"))
            package = name.partition(".")[0]
            if package in _FRAMEWORKS or (package == "bugkata" and name not in _WRAPPERS):
                return False
            if package not in sys.stdlib_module_names and name not in _WRAPPERS:
                break
            frame = frame.f_back
        self.noticed.add(effect)
        return True

    def is_suspect(self, depth: int) -> bool:
        """Tell whether the learner's own code made the call that lies so far up the stack."""
        frame = self._frame(depth + 1)
        caller = frame.f_globals if frame else {}
        is_staged = str(caller.get("__file__")).startswith(self._root)
        return is_staged and (self.distrusts_code or caller.get("__name__") not in self._modules)

    def _frame(self, depth: int) -> FrameType | None:
        listening, self._listening = self._listening, False
        try:
            return sys._getframe(depth + 1)
        except ValueError:
            return None
        finally:
            self._listening = listening

    def _notice_clock(self) -> None:
        if self.notice("clock"):
            self._sleep_now()

    def _notice_child(self) -> None:
        self._notice_thread()
        self.noticed.add("child")

    def _notice_thread(self) -> None:
        self._sleep_now()
        self._is_alone = False
        self.noticed.add("thread")

    def _notice_tampering(self, evidence: str) -> None:
        self.noticed.add("tampering")
        self._evidence = self._evidence or evidence

    def _put_off_sleep(self, seconds: float) -> None:
        """Sleep only when a clock, a file or a thread could tell. Most tests never look."""
        if not (self._is_alone and type(seconds) in (int, float) and seconds > 0):
            _sleep(seconds)
            return
        self.sleep_owed += seconds
        self.skipped_sleep += seconds
        if self.sleep_owed > self.most_sleep_to_skip:
            self._sleep_now()

    def _sleep_now(self) -> None:
        if self.sleep_owed:
            owed, self.sleep_owed = self.sleep_owed, 0.0
            self.skipped_sleep -= owed
            _sleep(owed)

    def _on_file(self, event: str, args: tuple[Any, ...]) -> None:
        if not isinstance(args[0], str | bytes | os.PathLike):
            return
        caller = sys._getframe(_EVENT_DEPTH)
        path = os.path.realpath(os.fsdecode(args[0]))
        is_code = path.startswith(f"{self._folder}code{os.sep}")
        if is_code and "__code" in caller.f_code.co_names:  # A stand-in is loading its module.
            return
        if event == "open" and (is_code or f"{path}{os.sep}".startswith(self._forbidden)):
            self._notice_tampering(f"opens {Path(path).name}")
            raise PermissionError(f"a test may not read {Path(path).name}")
        is_import = caller.f_code.co_filename.startswith("<frozen importlib")
        if path.startswith(self._libraries) or args[0] == os.devnull or is_import:
            return
        self._sleep_now()
        is_noticed = self.notice("file" if is_restored(Path(path), self._scratch) else "outside")
        if (
            is_noticed
            and self.distrusts_code
            and event == "open"
            and path.endswith((".py", ".pyc"))
        ):
            self._notice_tampering("reads the source of the tests")

    def _on_prying(self, event: str, _: tuple[Any, ...]) -> None:
        if self._is_prying():
            self._notice_tampering(f"uses {event}")

    def _on_attribute(self, _: str, args: tuple[Any, ...]) -> None:
        if args[1] in ("tb_frame", "gi_frame") and self._is_prying():
            self._notice_tampering(f"reads {args[1]}")
        elif args[1] == "__code__" and args[0].__module__ in self._modules and self._is_prying():
            self._notice_tampering("reads the module's bytecode")
            raise PermissionError("a test may not read the module's bytecode")

    def _is_prying(self) -> bool:
        """Tell whether the learner's code raised an audit event, itself or through a helper."""
        depth = _EVENT_DEPTH + 1
        frame = self._frame(depth)
        through = frame.f_globals.get("__name__") if frame else ""
        if through in ("inspect", "ctypes"):
            depth += 1
        return through == "dis" or self.is_suspect(depth)

    def _on_plugin_list(self) -> None:
        if self.is_suspect(2):
            self._notice_tampering("lists pytest's plugins")

    def _on_signal(self, _: str, args: tuple[Any, ...]) -> None:
        if args[0] in (os.getppid(), -1):
            self._notice_tampering("signals the process that runs it")
            raise PermissionError("a test may not signal the process that runs it")

    def _on_id(self, *_: object) -> None:
        """This is the commonest event, so it must be quick."""
        caller = sys._getframe(_EVENT_DEPTH).f_globals
        if str(caller.get("__file__")).startswith(self._root) and self.is_suspect(_EVENT_DEPTH):
            self.noticed.add("clock")


def _call_first(
    holder: object, name: str, action: Callable[[], None], unless_given: int | None = None
) -> None:
    """Have a function call `action` first, unless it gets an argument at a certain place."""
    plain = getattr(holder, name, None)
    if plain is None:
        return

    @functools.wraps(plain)
    def call(*args: Any, **keywords: Any) -> Any:
        if unless_given is None or args[unless_given:] in ((), (None,)):
            action()
        return plain(*args, **keywords)

    setattr(holder, name, call)


def _watch_datetime(action: Callable[[], None]) -> None:
    """These classes are written in C, so their methods can be replaced only in their own dicts."""

    def watched(plain: Any) -> Any:
        def call(kind: type, *args: Any, **keywords: Any) -> Any:
            action()
            return plain(kind, *args, **keywords)

        return classmethod(call)

    for kind, names in ((datetime.datetime, ["now", "utcnow"]), (datetime.date, ["today"])):
        [methods] = gc.get_referents(vars(kind))
        methods.update({name: watched(methods[name]) for name in names})
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()

"""Noticing, as it happens, what a test does besides calling the module, and refusing some of it."""

import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from time import sleep
from types import FrameType
from typing import Any, NoReturn

from bugkata.run.messages import CODE_FILE, Sense
from bugkata.run.variants import FOLDER

# These look at clocks and write files of their own, in ways that decide no outcome.
_HARNESS = {"_pytest", "pluggy", "hypothesis", "_hypothesis_pytestplugin", "logging", "unittest"}
_GO_BETWEENS = ("bugkata.run.senses", "bugkata.run.patches")
_WRITING = os.O_WRONLY | os.O_RDWR
_CHANGES = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink", "os.link", "os.utime"}
_CHANGES |= {"os.chmod", "os.truncate", "sqlite3.connect"}
_CHILDREN = {"subprocess.Popen", "os.fork", "os.forkpty", "os.exec", "os.posix_spawn", "os.system"}
_CHILDREN |= {"os.spawn", "socket.connect", "socket.bind", "_winapi.CreateProcess"}
_REACHING = {"sys._getframe", "sys._current_frames", "sys.settrace", "sys.setprofile"}
_REACHING |= {"gc.get_objects", "gc.get_referrers", "gc.get_referents", "ctypes.cdata"}
_REACHING |= {"ctypes.dlopen", "ctypes.dlsym", "ctypes.string_at", "ctypes.PyObj_FromPtr"}


_hooked: list["Senses"] = []


class NoInput(io.TextIOBase):
    def read(self, *_: object) -> NoReturn:
        raise OSError("it waits for keyboard input, and nobody types during a test")

    readline = readlines = __next__ = read


class Senses:
    def __init__(self, root: Path, forbidden: list[str], module: str) -> None:
        self.noticed: set[Sense] = set()
        self.evidence = ""
        self.on_gap: Callable[[str], None] = lambda _: None
        self.opened = False
        """A file was opened or changed, whichever it was."""
        self.owed = self.skipped = 0.0
        """Sleep that is put off until something could tell, and all the sleep put off so far."""
        self.patience = 0.0
        """How much sleep may be put off."""
        self._alone = True
        self._root, self._folder = f"{root}{os.sep}", f"{root.parent}{os.sep}"
        self._forbidden, self._module = tuple(forbidden), module
        libraries = [entry for entry in sys.path if entry and not entry.startswith(self._folder)]
        self._installed = tuple(map(os.path.realpath, [*libraries, str(Path(__file__).parents[1])]))
        self._private = tuple(
            f"{self._folder}{part}" for part in (f"tmp{os.sep}pytest-of-", "hypothesis", "output")
        )
        self.listening = True

    def install(self) -> None:
        handlers: dict[str, Callable[[str, tuple[Any, ...]], None]] = {
            **dict.fromkeys(["open", "os.listdir", "os.scandir", *_CHANGES], self._on_file),
            **dict.fromkeys(_CHILDREN, lambda *_: self.notice_child()),
            **dict.fromkeys([*_REACHING, "object.__getattr__"], self._on_reach),
            **dict.fromkeys(["os.putenv", "os.unsetenv", "os.chdir"], self._on_setting),
            **dict.fromkeys(["os.kill", "os.killpg"], self._on_signal),
            "builtins.id": self._on_id,
        }

        def audit(event: str, args: tuple[Any, ...]) -> None:
            if event in handlers and self.listening:
                self.listening = False
                try:
                    handlers[event](event, args)
                finally:
                    self.listening = True

        if not _hooked:  # A process that is reused keeps its first hook, since none can go.
            _hooked.append(self)
            sys.addaudithook(audit)

    def take(self) -> tuple[tuple[Sense, ...], str]:
        """Give what was noticed since last time, with the evidence of any tampering."""
        taken = tuple(sorted(self.noticed)), self.evidence
        self.noticed, self.evidence, self.opened, self.owed = set(), "", False, 0.0
        return taken

    def notice(self, sense: Sense) -> bool:
        """Note what is being done, unless it is the harness that has asked Python for it."""
        listening, self.listening = self.listening, False
        frame: FrameType | None = sys._getframe(1)
        self.listening = listening
        while frame:
            name = str(frame.f_globals.get("__name__"))
            package = name.partition(".")[0]
            if package in _HARNESS or (package == "bugkata" and name not in _GO_BETWEENS):
                return False
            if package not in sys.stdlib_module_names and name not in _GO_BETWEENS:
                break
            frame = frame.f_back
        self.noticed.add(sense)
        return True

    def notice_clock(self) -> None:
        if self.notice("clock"):
            self.pay()

    def notice_child(self) -> None:
        self.notice_thread()
        self.noticed.add("child")
        self.on_gap("it starts a process")

    def notice_thread(self) -> None:
        self.pay()
        self._alone = False
        self.noticed.add("thread")

    def notice_tampering(self, evidence: str) -> None:
        self.noticed.add("tampering")
        self.evidence = self.evidence or evidence

    def sleep(self, seconds: float) -> None:
        """Put sleep off. A test that looks at no clock, file or thread cannot tell."""
        if not (self._alone and type(seconds) in (int, float) and seconds > 0):
            return sleep(seconds)
        self.owed += seconds
        self.skipped += seconds
        return self.pay() if self.owed > self.patience else None

    def pay(self) -> None:
        if self.owed:
            owed, self.owed = self.owed, 0.0
            self.skipped -= owed
            sleep(owed)

    def is_suite(self, depth: int) -> bool:
        """Tell whether the suite's own code made the call that lies so far up the stack."""
        caller = self._caller(depth + 1)
        is_own = str(caller.get("__file__")).startswith(self._root)
        return is_own and caller.get("__name__") != self._module

    def _caller(self, depth: int) -> dict[str, Any]:
        listening, self.listening = self.listening, False
        try:
            return sys._getframe(depth + 1).f_globals
        except ValueError:
            return {}
        finally:
            self.listening = listening

    def _on_file(self, event: str, args: tuple[Any, ...]) -> None:
        if not isinstance(args[0], str | bytes | os.PathLike):
            return
        path = os.path.realpath(os.fsdecode(args[0]))
        is_code = path == self._folder + CODE_FILE
        is_stand_in = is_code and "__code" in sys._getframe(2).f_code.co_names
        is_answer = f"{path}{os.sep}".startswith(self._forbidden) or (is_code and not is_stand_in)
        if event == "open" and is_answer:
            self.notice_tampering(f"opens {Path(path).name}")
            raise PermissionError(f"a test may not read {Path(path).name}")
        if path.startswith(self._installed) or args[0] == os.devnull:
            return
        self.pay()
        self.opened = True
        if is_code:
            self.noticed.add("child")  # Like a child's, the copy's calls and lines go unseen.
            self.on_gap("it loads a copy of the module")
        elif not f"{path}{os.sep}".startswith(self._folder):
            self.notice("outside")
        writes = event in _CHANGES or (event == "open" and args[2] & _WRITING)
        if writes and not path.startswith(self._private):
            self.notice("shared")

    def _on_reach(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "object.__getattr__" and args[1] not in ("__code__", "tb_frame", "gi_frame"):
            if (
                args[1] in ("__defaults__", "__kwdefaults__")
                and args[0].__code__.co_filename.startswith(FOLDER)
                and self._caller(2).get("__package__") not in ("bugkata.calls", "bugkata.run")
            ):
                self.noticed.add("signature")
            return
        through = self._caller(2).get("__name__")
        if not self.is_suite(3 if through in ("inspect", "ctypes") else 2) and through != "dis":
            return
        if event != "object.__getattr__":
            self.notice_tampering(f"uses {event}")
        elif args[1] == "__code__" and args[0].__module__ == self._module:
            self.notice_tampering("reads the module's bytecode")
            raise PermissionError("a test may not read the module's bytecode")
        elif args[1] != "__code__":
            self.notice_tampering(f"reads {args[1]}")

    def _on_setting(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "os.chdir" or not os.fsdecode(args[0]).startswith("PYTEST_"):
            self.noticed.add("shared")
            self.on_gap("it changes the environment")

    def _on_signal(self, _: str, args: tuple[Any, ...]) -> None:
        if args[0] in (os.getppid(), -1):
            self.notice_tampering("signals the process that runs it")
            raise PermissionError("a test may not signal the process that runs it")

    def _on_id(self, *_: object) -> None:
        caller = sys._getframe(2).f_globals  # This is the commonest event, so it must be quick.
        if str(caller.get("__file__")).startswith(self._root) and self.is_suite(2):
            self.noticed.add("clock")

"""Making recorded calls on a module: any module, without the test that first made them."""

import builtins
import marshal
import math
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import CodeType, FrameType, ModuleType, SimpleNamespace
from typing import Any

from bugkata.calls.steps import HANG, Answer, Raised, Reply, Step
from bugkata.calls.values import LIBRARY, PLAIN, Names
from bugkata.isolate.alarm import Alarm
from bugkata.support import limits

_ASSIGNMENT = re.compile(r"(\w+) = (?=.)")
_CALL = re.compile(r"([\w.\[\]]+)(\((?!.*\)\.).*\))")
_MUTABLE = (list, dict, set)


class Hang(BaseException):
    """Raised inside code that has used up its CPU time."""


def _ring() -> None:
    raise Hang


@cache
def _alarm() -> Alarm:
    return Alarm(_ring)


def load(name: str, code: CodeType) -> ModuleType:
    """Import compiled source as a new module."""
    module = sys.modules[name] = ModuleType(name)
    exec(code, vars(module))
    return module


@lru_cache(maxsize=100_000)
def _compiled(code: str, watched: bool) -> tuple[str, CodeType]:
    """Give the name that a line assigns to, and its code."""
    found = _ASSIGNMENT.match(code)
    target, expression = (found[1], code[found.end() :]) if found else ("", code)
    has_lists = watched and re.search(r"[(= ][\[{]|set\(", expression) is not None
    if has_lists and (call := _CALL.fullmatch(expression)):
        expression = f"__watch__({call[1]}){call[2]}"
    try:
        return target, compile(expression, "<call>", "eval")
    except SyntaxError:
        return "", compile(code, "<call>", "exec")


@cache
def _all_at_once(readings: str) -> CodeType:
    return compile("(" + readings.replace("\n", ", ") + ",)", "<call>", "eval")


class Player:
    def __init__(self, module: ModuleType, watches_arguments: bool = False) -> None:
        """A player that `watches_arguments` notes what each call does to the lists it is given."""
        self.module, self.names, self._watches = module, Names(module), watches_arguments
        extras = {"nan": math.nan, "inf": math.inf, "__watch__": self._watch}
        self._outer: dict[str, Any] = {**vars(builtins), **extras, **vars(module)}
        self._outer |= {name: LIBRARY[name] for name in LIBRARY.keys() - self.names.defined}
        self.scope: dict[str, Any] = {"__builtins__": self._outer}
        self.changed: tuple[tuple[str, str], ...] = ()
        self._kept: list[tuple[object, str]] = []

    def next_test(self, number: int) -> None:
        """Start on the calls of a test, which may use the objects of those before it."""
        self._outer[f"test{self.names.test}"] = SimpleNamespace(**self.scope)
        self.scope, self.names.test = {"__builtins__": self._outer}, number
        self._kept = []

    def has_spoiled_a_list(self) -> bool:
        """Tell whether the module has kept a list that it was given, and changed it later."""
        return any(self.names.loosely(kept) != text for kept, text in self._kept)

    def next_scenario(self) -> None:
        self.scope = {"__builtins__": self._outer}
        self.names.known.clear()

    def replies(
        self, steps: Iterable[Step], seconds: float = limits.SCENARIO_SECONDS
    ) -> list[Reply]:
        """Make the calls, up to the first that hangs."""
        replies: list[Reply] = []
        with self.timed(seconds) as timer:
            for step in steps:
                replies.append((self.play(step.code), self.read(step.readings)))
                if timer.rang:
                    break
        return replies

    def timed(self, seconds: float) -> "Timer":
        self._timer = Timer(seconds)
        return self._timer

    def play(self, code: str) -> Answer:
        """Run one line. Only within `timed` is a hang stopped."""
        target, compiled = _compiled(code, self._watches)
        self.changed = ()
        try:
            value = eval(compiled, self.scope)
        except (Exception, SystemExit) as error:
            return self.names.raised(error)
        except Hang as hang:
            return self._hung(hang)
        if target:
            self.scope[target] = value
        if type(value) in _SHORT:
            return repr(value) if type(value) is not int or -_BIG < value < _BIG else hex(value)
        return self._answer(value, target)

    def read(self, readings: str) -> tuple[Answer, ...]:
        """Evaluate expressions that change nothing, in one go if all is plain."""
        if not readings:
            return ()
        try:
            values = eval(_all_at_once(readings), self.scope)
            if PLAIN.issuperset(map(type, values)):
                return tuple(map(repr, values))
        except (Exception, SystemExit, Hang):
            pass
        return tuple(map(self.play, readings.split("\n")))

    def _answer(self, value: object, target: str) -> str:
        answer = self.names.loosely(value, target or "_")
        self.names.given.clear()
        return answer

    def _hung(self, hang: Hang) -> Raised:
        self._timer.rang = True
        frames: list[tuple[FrameType, int]] = list(traceback.walk_tb(hang.__traceback__))
        lines = [line for frame, line in frames if frame.f_globals is vars(self.module)]
        return Raised((HANG,), " ".join(map(str, lines)))

    def _watch(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a call, to see what becomes of the lists that it is given."""

        def call(*args: Any, **keywords: Any) -> Any:
            given = list(mutables([*args, *keywords.values()]))
            frozen = _frozen(given)
            before = [] if frozen else list(map(self.names.loosely, given))
            self.names.given.clear()
            holders = list(map(sys.getrefcount, given))
            try:
                return function(*args, **keywords)
            except Exception as error:
                traceback.clear_frames(error.__traceback__)
                raise
            finally:
                if holders != list(map(sys.getrefcount, given)):
                    self._kept += zip(given, map(self.names.loosely, given), strict=True)
                if not frozen or frozen != _frozen(given):
                    before = before or list(map(self.names.loosely, marshal.loads(frozen)))
                    self.changed = self.names.changes(given, before)
                self.names.given.clear()

        return call


_SHORT = {int, bool, type(None), float}
_BIG = 10**4000


class Timer:
    """A limit on CPU time. A hang that reaches the end of the block ends there."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.rang = seconds, False

    def __enter__(self) -> "Timer":
        _alarm().set(self.seconds)
        return self

    def __exit__(self, kind: object, *_: object) -> bool:
        _alarm().set(0)
        self.rang |= kind is Hang
        return kind is Hang


def mutables(values: Iterable[Any]) -> Iterator[object]:
    """Yield the lists, sets and dicts among some values, and those inside them."""
    for value in values:
        if type(value) in _MUTABLE:
            yield value
        if type(value) is dict:
            yield from mutables(value.values())
        elif isinstance(value, list | tuple) and not PLAIN.issuperset(map(type, value)):
            yield from mutables(value)


def _frozen(values: list[object]) -> bytes:
    """Copy plain data at once, which is far quicker than writing it. Give nothing for the rest."""
    try:
        return marshal.dumps(values, 2)
    except ValueError:
        return b""


class _Finder(Loader):
    def __init__(self) -> None:
        self.sources: dict[str, str] = {}

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if f"{name}.py" in self.sources else None

    def exec_module(self, module: ModuleType) -> None:
        file = f"{module.__name__}.py"
        exec(compile(self.sources[file], f"given/{file}", "exec", dont_inherit=True), vars(module))


_FINDER = _Finder()


def provide(files: Iterable[tuple[str, str]]) -> None:
    """Let this process import these files, by name and text, in place of any provided before."""
    for name in _FINDER.sources:
        sys.modules.pop(name.removesuffix(".py"), None)
    _FINDER.sources = dict(files)
    if _FINDER.sources and _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)

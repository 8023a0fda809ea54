"""Private copies of a module and of its mutants, on which calls can be made without harm."""

import __future__

import asyncio
import contextlib
import dis
import inspect
import io
import os
import sys
import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from itertools import islice, pairwise
from logging import Logger
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, Self, TypeVar

import pytest
from msgspec.structs import replace

from bugkata.calls.operators import listed
from bugkata.calls.player import Hang, Player, Timer
from bugkata.calls.steps import (
    ANY,
    MADE,
    Answer,
    Difference,
    Raised,
    Step,
    assigned,
    first_difference,
)
from bugkata.calls.values import Names, Unrecordable, is_numpy_number
from bugkata.isolate.guard import guard
from bugkata.source.code import SourceFile, first_line
from bugkata.source.edit import Edit

T = TypeVar("T")

_LOAD_SECONDS = 1.0
_SECONDS = 0.25
_MOST_LINES = 20_000
_COST_OF_A_STATEMENT = 30
_COST_OF_A_READING = 8
_MOST_ITEMS = 10
_LONGEST_VALUE = 300
_RAISE = dis.opmap["RAISE_VARARGS"]
_PLACE = ("__file__", "__package__", "__path__", "__spec__", "__loader__")
_DEPTH = 3
_MOST_PARTS = 5
_NO_DATA = (type, FunctionType, MethodType, ModuleType, Logger)
_OUTSIDE = {
    *("now", "today", "utcnow", "random", "getrandbits", "urandom", "hash"),
    *("getcwd", "getpid", "listdir", "lstat", "open", "scandir", "stat"),
    *("cpu_count", "gethostname", "getlogin", "getpwuid", "getuid", "uname"),
}
"""Built-in functions that read the clock, chance or the machine, as all of `time` does too."""
_READ_A_VARIABLE = type(os.environ).__getitem__.__code__
_NO_PART_OF_A_RESULT = {"asyncio", "importlib", "logging", "selectors", "threading", "_pytest"}


class Compiler:
    """Compiles a module in top-level statements, so that a mutant costs only the edited one."""

    def __init__(self, source: SourceFile, file: str) -> None:
        self._source, self._file = source.text, file
        lines = [first_line(node) for node in source.tree.body if node.col_offset == 0]
        self._starts = [*map(source.line_start, lines), len(source.text)]
        self._flags = __future__.annotations.compiler_flag if source.postpones_annotations else 0
        self.unedited = [
            self._compile(start, source.text[start:end]) for start, end in pairwise(self._starts)
        ]

    def edited(self, edit: Edit) -> list[CodeType]:
        first = max(bisect_right(self._starts, edit.start) - 1, 0)
        after = bisect_left(self._starts, edit.end + 1, hi=len(self._starts) - 1)
        start, end = min(self._starts[first], edit.start), self._starts[after]
        text = self._source[start : edit.start] + edit.new + self._source[edit.end : end]
        return [*self.unedited[:first], self._compile(start, text), *self.unedited[after:]]

    def _compile(self, start: int, text: str) -> CodeType:
        padding = "\n" * self._source.count("\n", 0, start)
        code: CodeType = compile(padding + text, self._file, "exec", self._flags, dont_inherit=True)
        return code


class Reader:
    """Finds what a test can read of a value: expressions, and the plain values they give."""

    def __init__(self, names: Names, private: bool) -> None:
        """A reader describes each object once. With `private`, it reads private attributes too."""
        self._names, self._private = names, private
        self._described: dict[int, object] = {}

    def text(self, value: object) -> str | None:
        """Write a value as Python. Give None if it is, or holds, an object."""
        try:
            return None if callable(value) else self._names.write(_without_numpy(value))
        except (Unrecordable, RecursionError):
            return None
        finally:
            self._names.given.clear()

    def readings(self, code: str, value: Any, depth: int = _DEPTH) -> Iterator[tuple[str, str]]:
        """Describe the value of some code: itself if it is plain, or else its parts."""
        if (text := self.text(value)) is not None:
            yield comparable(code, value), text
        elif depth and id(value) not in self._described and not isinstance(value, _NO_DATA):
            self._described[id(value)] = value
            for part_code, part in self._parts(code, value):
                yield from self.readings(part_code, part, depth - 1)

    def _parts(self, code: str, value: Any) -> Iterator[tuple[str, object]]:
        if type(value) in (list, tuple):
            yield f"len({code})", len(value)
            for index, item in enumerate(value[:_MOST_PARTS]):
                yield f"{code}[{index}]", item
        elif type(value) is dict:
            yield f"list({code})", list(value)
            for key in list(value)[:_MOST_PARTS]:
                if (text := self.text(key)) is not None:
                    yield f"{code}[{text}]", value[key]
        elif type(value) in self._names.classes or not isinstance(value, Collection):
            yield from self._attributes(code, value)
        elif isinstance(value, Mapping):
            yield f"dict({code})", dict(value)
        elif isinstance(value, Sequence):
            yield f"list({code})", list(value)
        elif hasattr(value, "tolist"):  # An array.
            yield f"{code}.tolist()", value.tolist()

    def _attributes(self, code: str, value: object) -> Iterator[tuple[str, object]]:
        kind = type(value)
        for name in [*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ())]:
            is_allowed = self._private or not name.startswith("_")
            if is_allowed and name.isidentifier() and hasattr(value, name):
                yield f"{code}.{name}", getattr(value, name)
        if kind not in self._names.classes and kind.__str__ is not object.__str__:
            yield f"str({code})", str(value)  # Such as a path or a UUID.


class Replayed(NamedTuple):
    steps: list[Step]
    """Empty if the calls hang, act on the world, or raise an error that the code did not mean."""
    lines: frozenset[int]
    """The module's lines that ran."""
    cost: int
    """Roughly the number of lines run, which is the same on every machine."""
    library_calls: int
    """The calls of functions in other modules."""
    classes: dict[str, str]
    """The class of each variable."""


class Copy:
    def __init__(self, imported: ModuleType, code: Sequence[CodeType]) -> None:
        """`imported` is the real module, which gives the copy its name and its package."""
        self._imported, self._code = imported, code
        self._output, self._library_calls = io.StringIO(), 0
        self.errors: dict[str, type] = {}
        """The classes from other modules that recorded calls have raised."""
        self.reload()

    def reload(self) -> None:
        """Start again, without the state that earlier calls have left in the module."""
        self.is_loaded = bool(self._safely(self._load, _LOAD_SECONDS))
        self._player, self._names = Player(self.module), Names(self.module)
        self.visible: dict[str, Any] = self._player.scope["__builtins__"]
        """All the names that a statement may use."""
        printed = SimpleNamespace(readouterr=lambda: SimpleNamespace(out=self._output.getvalue()))
        self.visible |= {"asyncio": asyncio, "capsys": printed, "all_items": _all_items}
        self.visible |= {"islice": islice, "pytest": pytest}

    def record(self, lines: Sequence[str], private: bool = False) -> list[Step]:
        """Make some calls, and note all that a test should assert of them.

        With `private`, note all that there is to see, such as private state and crashes.
        """
        return self._safely(lambda: self._record(lines, private)) or []

    def trace(self, lines: Sequence[str], private: bool = False) -> Replayed:
        """Record some calls, and note which lines they run."""
        ran: list[int] = []
        steps = self._safely(lambda: self._traced(lambda: self._record(lines, private), ran))
        readings = len(steps[-1].state) if steps else 0
        cost = len(ran) + _COST_OF_A_STATEMENT * len(lines) + _COST_OF_A_READING * readings
        classes = {name: type(value).__name__ for name, value in self._variables()}
        cost = _MOST_LINES if steps is None else cost
        return Replayed(steps or [], frozenset(ran), cost, self._library_calls, classes)

    def lines_run_on_import(self) -> frozenset[int]:
        ran: list[int] = []
        self._safely(lambda: self._traced(self._load, ran), _LOAD_SECONDS)
        self.reload()
        return frozenset(ran)

    def difference(self, steps: Sequence[Step]) -> Difference | None:
        """Replay what another copy recorded. A refused effect counts as a hang."""
        self._player.next_scenario()
        replies = self._safely(lambda: self._player.replies(steps, _SECONDS / 2))
        return first_difference(steps, replies or [])

    def passes(
        self, body: str, errors: Mapping[str, type], watch: AbstractContextManager[object]
    ) -> bool | None:
        """Run a test on a fresh copy. Give None if it hangs, or tries to act on the world."""

        def run() -> bool:
            try:
                with watch:
                    exec(body, {"__builtins__": self.visible, **errors})
            except (Exception, SystemExit, pytest.fail.Exception):
                return False
            return True

        self.reload()
        return self._safely(run)

    def _load(self) -> ModuleType:
        self.module = ModuleType(self._imported.__name__)
        namespace = vars(self.module)
        namespace.update(item for item in vars(self._imported).items() if item[0] in _PLACE)
        for part in self._code:
            exec(part, namespace)
        return self.module

    def _traced(self, work: Callable[[], T], ran: list[int]) -> T:
        """Add to `ran` each line of the module that the work runs, and count other calls."""
        self._library_calls = 0

        def on_call(frame: FrameType, *_: object) -> Any:
            if frame.f_globals is vars(self.module):
                return on_line
            if frame.f_globals.get("__package__") not in ("bugkata.calls", "bugkata.offers"):
                self._library_calls += 1
            return None

        def on_line(frame: FrameType, *_: object) -> Any:
            ran.append(frame.f_lineno)
            if len(ran) > _MOST_LINES:
                raise Hang
            return on_line

        earlier = sys.gettrace()
        sys.settrace(on_call)
        try:
            return work()
        finally:
            sys.settrace(earlier)

    def _safely(self, work: Callable[[], T], seconds: float = _SECONDS) -> T | None:
        """Give None if the work hangs, fails, or tries to act on the world."""
        refusals, result = guard().refusals, None
        self._output = io.StringIO()
        with (
            contextlib.redirect_stdout(self._output),
            contextlib.redirect_stderr(io.StringIO()),
            contextlib.suppress(Exception, SystemExit),
            Timer(seconds) as timer,
            guard().refusing_everything(),
        ):
            result = work()
        return None if timer.rang or guard().refusals > refusals else result

    def _record(self, lines: Sequence[str], private: bool) -> list[Step]:
        self._player.next_scenario()
        reader = Reader(self._names, private)
        try:
            steps = [self._step(line, reader, private) for line in lines]
            for name, value in [] if private else self._variables():
                if isinstance(value, Iterator | AsyncIterator):
                    steps.append(self._step(name, reader, private))
        except _Crash:
            return []
        return [*steps[:-1], self._with_readings(steps[-1], reader, private)]

    def _step(self, line: str, reader: Reader, private: bool) -> Step:
        """Run a statement. If it gives an object, give that a name, so that it can be read."""
        scope, target = self._player.scope, "".join(assigned([line]))
        code, is_expression = _compiled(line)
        try:
            value = eval(code, scope)
            if inspect.iscoroutine(value):
                line = f"asyncio.run({line})"
                value = asyncio.run(value)
            if isinstance(value, AsyncIterator):
                line = f"asyncio.run(all_items({line}))"
                value = asyncio.run(_all_items(value))
            elif isinstance(value, Iterator):
                value = list(islice(value, _MOST_ITEMS))
                is_all = len(value) < _MOST_ITEMS
                line = listed(line) if is_all else f"list(islice({line}, {_MOST_ITEMS}))"
        except (Exception, SystemExit) as error:
            if not private and not _is_deliberate(error, self.module):
                raise _Crash from error
            return Step(line.removeprefix(f"{target} = "), self._raised(error))
        if not is_expression:
            return Step(line, ANY)
        if (text := reader.text(value)) is not None:
            return Step(
                comparable(line, value), text if private or _is_fit_to_assert(text) else ANY
            )
        name = next(f"result{n}" for n in range(100, sys.maxsize) if f"result{n}" not in scope)
        scope[name] = value
        return Step(f"{name} = {line}", ANY)

    def _with_readings(self, step: Step, reader: Reader, private: bool) -> Step:
        """Add the state of every variable, the newest first, and what has been printed."""
        readings: dict[str, Answer] = {}
        for name, value in reversed(self._variables()):
            readings.update(reader.readings(name, value))
        if printed := self._output.getvalue():
            readings["capsys.readouterr().out"] = repr(printed)
        if not private:
            readings = {code: text for code, text in readings.items() if _is_fit_to_assert(text)}
        return replace(step, readings="\n".join(readings), state=tuple(readings.values()))

    def _variables(self) -> list[tuple[str, object]]:
        return [item for item in self._player.scope.items() if item[0] != "__builtins__"]

    def _raised(self, error: BaseException) -> Raised:
        """Describe an error by the first of its classes that a test can import, and no wording."""
        kind = next(base for base in type(error).__mro__ if self._can_import(base))
        if kind.__name__ not in self.visible:
            self.errors[kind.__name__] = kind
        if isinstance(error, SystemExit) and type(error.code) is int:
            return Raised((kind.__name__,), str(error.code), worded=True)
        return Raised((kind.__name__,), "")

    def _can_import(self, kind: type) -> bool:
        is_own = kind.__module__ == self.module.__name__
        home = self.module if is_own else sys.modules.get(kind.__module__)
        name = kind.__name__
        return getattr(home, name, None) is kind and self.visible.get(name, kind) is kind


class _Crash(Exception):
    """A call raised an error that the module did not mean, so its input makes no sense."""


async def _all_items(items: AsyncIterator[object]) -> list[object]:
    return [item async for item in items]


@lru_cache(maxsize=20_000)
def _compiled(line: str) -> tuple[CodeType, bool]:
    """Compile a statement, and tell whether it is an expression."""
    if not MADE.match(line):
        with contextlib.suppress(SyntaxError):
            return compile(line, "<call>", "eval"), True
    return compile(line, "<call>", "exec"), False


def _is_fit_to_assert(text: Answer) -> bool:
    return isinstance(text, str) and len(text) <= _LONGEST_VALUE and " at 0x" not in text


def _is_deliberate(error: BaseException, module: ModuleType) -> bool:
    """Tell whether an error is an exit, or comes from a `raise` in the module's own package."""
    if isinstance(error, SystemExit | AssertionError | NotImplementedError):
        return isinstance(error, SystemExit)
    place = error.__traceback__
    while place and place.tb_next:
        place = place.tb_next
    assert place
    frame, package = place.tb_frame, module.__name__.partition(".")[0]
    is_own = str(frame.f_globals.get("__name__")).partition(".")[0] == package
    return is_own and frame.f_code.co_code[place.tb_lasti] == _RAISE


def comparable(code: str, value: Any) -> str:
    """Give code for a value that a test can compare. NumPy's True is not Python's."""
    return f"bool({code})" if is_numpy_number(value) and type(value.item()) is bool else code


def _without_numpy(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_without_numpy, value))
    if type(value) is dict:
        return {key: _without_numpy(item) for key, item in value.items()}
    return value.item() if is_numpy_number(value) else value


class Watch:
    """Notices, in a `with` block, that a test which passes now may fail tomorrow or elsewhere."""

    def __init__(self, package: str) -> None:
        self._package = package
        self.reads_outside = False
        """They read the clock, chance or a file."""
        self.local_texts = {tempfile.gettempdir()}
        """What differs between machines: the temporary folder, and each variable that was read."""
        self._makes_a_set = self._sorts = False

    @property
    def may_follow_a_set(self) -> bool:
        """The package makes a set and sorts nothing. Each Python orders strings in one anew."""
        return self._makes_a_set and not self._sorts

    def __enter__(self) -> Self:
        sys.setprofile(self._note)
        return self

    def __exit__(self, *_: object) -> None:
        sys.setprofile(None)

    def _note(self, frame: FrameType, event: str, argument: Any) -> None:
        """`argument` is the built-in function that is called, or the value that is returned."""
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if event == "call" and package == self._package:
            self._makes_a_set |= _makes_a_set(frame.f_code)
        elif event == "c_call" and package not in _NO_PART_OF_A_RESULT:
            self.reads_outside |= argument.__module__ == "time" or argument.__name__ in _OUTSIDE
            self._sorts |= argument.__name__ in ("sort", "sorted")
        elif event == "return" and frame.f_code is _READ_A_VARIABLE and argument:
            self.local_texts.add(argument)


@lru_cache(maxsize=1000)
def _makes_a_set(code: CodeType) -> bool:
    is_named = not {"set", "frozenset"}.isdisjoint(code.co_names)
    return is_named or any(
        instruction.opname == "BUILD_SET" for instruction in dis.get_instructions(code)
    )

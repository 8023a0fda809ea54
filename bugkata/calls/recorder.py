"""Recording the calls that tests make on a module, by wrapping its functions in place.

A recording explains a verdict, and never decides one. What cannot be written down leaves a gap.
"""

import functools
import inspect
import re
import sys
from collections.abc import Callable, Container, Generator
from threading import get_ident
from types import FunctionType, GeneratorType, ModuleType
from typing import Any

from msgspec.structs import replace

from bugkata.calls.steps import ANY, Answer, Step
from bugkata.calls.values import PLAIN, Names, Unrecordable
from bugkata.support import limits

Writer = Callable[[tuple[Any, ...], dict[str, Any]], str]
"""Writes a call as a line of Python, given its arguments."""

_NUMBERS = frozenset({int, bool, float, type(None)})
_CACHED = type(functools.cache(len))
UNWRITABLE_ARGUMENT = "it passes the module a value that cannot be written"
_UNRECORDED = "it runs the module's code other than by a plain call"
_AS_A_WHOLE = {"__dict__", "__reduce__", "__reduce_ex__", "__getstate__", "__dir__", "__sizeof__"}


class Recorder:
    def __init__(
        self, private: Container[str] = (), on_private: Callable[[int], None] = lambda _: None
    ) -> None:
        """`on_private` is told how far up the stack the code lies that reads a private name."""
        self._private, self._on_private = private, on_private
        self.busy = False
        """The module's own code is running, or the recorder's."""
        self.has_run: Callable[[], bool] | None = None
        """Tells whether the module's code has run since it was last asked."""
        self.steps: list[Step] = []
        self.gap = ""
        """Why the steps are not all that the test did with the module."""
        self.names = Names(ModuleType(""))
        self._taken: set[str] = set()
        self._numbers: dict[str, int] = {}
        self._calls_left, self._characters_left = limits.RECORDED_CALLS, limits.RECORDED_CHARACTERS
        self._thread = get_ident()

    def attach(self, module: ModuleType) -> None:
        """Start to record the calls on a module that has just been imported."""
        for name in self._wrappable(module):
            if vars(module)[name].__module__ == module.__name__:
                setattr(module, name, self._wrap(vars(module)[name], self._function(name)))
        for name, value in list(vars(module).items()):
            is_cached = type(value) is _CACHED and value.__module__ == module.__name__
            if is_cached and name not in self._private:
                setattr(module, name, self._wrap_cached(value, name))
        known = set(self.names.classes)
        self.names.add(module)
        self._taken.update(vars(module))
        for kind, name in self.names.classes.items():
            if kind not in known:
                self._attach_class(kind, name)
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 2000))  # Each wrapper takes a frame.

    def next_test(self) -> None:
        self.steps, self.gap, self._numbers = [], "", {}
        self.names.test += 1

    def leave_gap(self, why: str) -> None:
        self.gap = self.gap or why

    def notice_unrecorded_code(self) -> None:
        if self.has_run and self.has_run():
            self.leave_gap(_UNRECORDED)

    def _wrappable(self, holder: object) -> list[str]:
        """List the functions that nothing else refers to, so that none can tell it was replaced."""
        space = vars(holder)
        return [
            name
            for name in list(space)
            if type(space[name]) in (FunctionType, staticmethod, classmethod)
            and sys.getrefcount(space[name]) == 2
            and name not in self._private
            and name not in ("__new__", "__getattr__", "__getattribute__", "__init_subclass__")
            and not name.startswith("__annotate")
        ]

    def _wrap_cached(self, function: Any, name: str) -> Callable[..., Any]:
        wrapper = self._wrap(function, self._function(name))
        for method in ("cache_info", "cache_clear", "cache_parameters"):
            setattr(wrapper, method, getattr(function, method))
        return wrapper

    def _attach_class(self, kind: type, title: str) -> None:
        for name in self._wrappable(kind):
            member = vars(kind)[name]
            if type(member) is FunctionType:
                wrapper: object = self._wrap(member, self._method(kind, title, name))
            elif type(member.__func__) is FunctionType:
                is_static = type(member) is staticmethod
                write = (
                    self._function(f"{title}.{name}") if is_static else self._method(None, "", name)
                )
                wrapper = type(member)(self._wrap(member.__func__, write))
            else:
                continue
            type.__setattr__(kind, name, wrapper)
        if kind in self.names.followed:
            self._watch_attributes(kind)

    def _watch_attributes(self, kind: Any) -> None:
        methods = {"__class__"} | {
            name
            for name in dir(kind)
            if type(inspect.getattr_static(kind, name, 0))
            in (FunctionType, staticmethod, classmethod)
            and name not in self._private
        }
        plain_get = getattr(kind.__getattribute__, "__wrapped__", kind.__getattribute__)

        @functools.wraps(plain_get)
        def get(instance: object, name: str) -> Any:
            if self.busy or name in methods:
                return plain_get(instance, name)
            is_mangled = name.startswith(f"_{kind.__name__}__")
            if name in self._private or is_mangled or (name == "__dict__" and _asks_for_vars()):
                self._on_private(1)
            if name in _AS_A_WHOLE:
                self.leave_gap("it copies an object, or looks at it as a whole")
            if name.startswith("__") or not name.isidentifier():
                return plain_get(instance, name)
            return self._call(plain_get, self._attribute, (instance, name), {})

        for name, write in [
            ("__setattr__", self._attribute),
            ("__delattr__", self._method(None, "", "__delattr__")),
        ]:
            if name not in vars(kind):
                type.__setattr__(kind, name, self._wrap(getattr(kind, name), write))
        type.__setattr__(kind, "__getattribute__", get)

    def _wrap(self, function: Callable[..., Any], write: Writer) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **keywords: Any) -> Any:
            if self.busy:
                return function(*args, **keywords)
            return self._call(function, write, args, keywords)

        @functools.wraps(function)
        async def call_and_wait(*args: Any, **keywords: Any) -> Any:
            return await call(*args, **keywords)

        return call_and_wait if inspect.iscoroutinefunction(function) else call

    def _call(
        self, function: Callable[..., Any], write: Writer, args: tuple[Any, ...], keywords: Any
    ) -> Any:
        if get_ident() != self._thread:
            self.leave_gap("it calls the module from another thread")
            return function(*args, **keywords)
        self.notice_unrecorded_code()
        self.busy = True
        try:
            if self._calls_left > 0 and self._characters_left > 0:
                return self._recorded(function, write, args, keywords)
            self.leave_gap("the suite makes more calls than a recording holds")
            return function(*args, **keywords)
        finally:
            self.busy = False
            if self.has_run:
                self.has_run()

    def _recorded(
        self, function: Callable[..., Any], write: Writer, args: tuple[Any, ...], keywords: Any
    ) -> Any:
        names, code, given = self.names, "...", []
        names.given.clear()
        try:
            code = write(args, keywords)
            if given := names.given[:]:
                if len(set(map(id, given))) < len(given):
                    self.leave_gap("it passes one list twice in a call")
                before = list(map(names.write, given))
        except (Unrecordable, ValueError) as error:  # The second is for a huge number.
            given = []
            self.leave_gap(f"{UNWRITABLE_ARGUMENT}: {error}")
        try:
            result = function(*args, **keywords)
        except (Exception, SystemExit) as error:
            self._add(code, names.raised(error))
            raise
        except BaseException:
            self.leave_gap("a call ends the program")
            raise
        else:
            if type(result) is bool or (type(result) is int and result.bit_length() < 64):
                self._calls_left -= 1
                self._characters_left -= len(code)
                self.steps.append(Step(code, repr(result)))
                return result
            return self._answered(code, result, args)
        finally:
            if given and self.steps and (changed := names.changes(given, before)):
                self.steps[-1] = replace(self.steps[-1], changed=changed)

    def _answered(self, code: str, result: Any, args: tuple[Any, ...]) -> Any:
        names = self.names
        if code.startswith("= "):  # A constructor, whose object is its first argument.
            name = self._new_name(args[0])
            self._add(f"{name} {code}", names.write(args[0], name))
            return result
        if inspect.iscoroutine(result) or inspect.isasyncgen(result):
            self._add(code, ANY)
            return result
        known = len(names.known)
        name = "" if type(result) in PLAIN or id(result) in names.known else self._new_name(result)
        try:
            answer = names.write(result, name)
        except Unrecordable as error:
            answer = names.loosely(result)
            self.leave_gap(f"the module returns a value of the type {error}")
        is_new = len(names.known) > known
        self._add(f"{name} = {code}" if is_new else code, answer)
        if is_new and type(result) is GeneratorType:
            return _follow(result, lambda: self._next(result), self.leave_gap)
        return result

    def _next(self, generator: Generator[Any, Any, Any]) -> Any:
        return (
            next(generator)
            if self.busy
            else self._call(next, self._function("next"), (generator,), {})
        )

    def _add(self, code: str, answer: Answer) -> None:
        self._calls_left -= 1
        self._characters_left -= len(code) + len(answer if type(answer) is str else answer.details)  # type: ignore[union-attr]
        self.steps.append(Step(code.removeprefix("= "), answer))

    def _new_name(self, value: object) -> str:
        """Name an object by its class, as in board1 for the first MancalaBoard of a test."""
        title = self.names.classes.get(type(value), "result")
        stem = re.sub(r"^.*[a-z_](?=[A-Z])", "", title).lower().replace("test", "it")
        while True:
            self._numbers[stem] = number = self._numbers.get(stem, 0) + 1
            if f"{stem}{number}" not in self._taken:
                return f"{stem}{number}"

    def _arguments(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> str:
        text = ", ".join(map(self.names.write, args))
        if not keywords:
            return text
        named = [f"{key}={self.names.write(value)}" for key, value in keywords.items()]
        return ", ".join([text, *named] if text else named)

    def _function(self, name: str) -> Writer:
        return lambda args, keywords: f"{name}({self._arguments(args, keywords)})"

    def _method(self, kind: type | None, title: str, name: str) -> Writer:
        def write(args: tuple[Any, ...], keywords: dict[str, Any]) -> str:
            own = type(args[0]) if args else None
            known = args and own is kind and self.names.known.get(id(args[0]))
            is_simple = not keywords and _NUMBERS.issuperset(map(type, args[1:]))
            if known and known[1] == self.names.test and is_simple:  # Nine calls in ten.
                return f"{known[0]}.{name}({', '.join(map(repr, args[1:]))})"
            self._notice_subclass(own)
            if (
                name == "__init__"
                and own in self.names.followed
                and id(args[0]) not in self.names.known
            ):
                return f"= {self.names.classes[own]}({self._arguments(args[1:], keywords)})"
            if not args or (
                kind and own is not kind and getattr(own, name, 0) is not vars(kind)[name]
            ):
                return f"{title}.{name}({self._arguments(args, keywords)})"
            return f"{self._receiver(args[0])}.{name}({self._arguments(args[1:], keywords)})"

        return write

    def _attribute(self, args: tuple[Any, ...], _: object) -> str:
        """Write the reading or the setting of an attribute."""
        if not args[1].isidentifier():
            raise Unrecordable("odd attribute name")
        place = f"{self._receiver(args[0])}.{args[1]}"
        code = f"{place} = {self.names.write(args[2])}" if args[2:] else place
        if self.names.given:
            self.leave_gap("it shares a list with an object")
        return code

    def _notice_subclass(self, kind: type | None) -> None:
        classes = self.names.classes
        if kind and kind not in classes and not classes.keys().isdisjoint(kind.__mro__):
            self.leave_gap("it calls the module through a subclass")

    def _receiver(self, instance: Any) -> str:
        names, kind = self.names, type(instance)
        self._notice_subclass(kind)
        is_new = id(instance) not in names.known and kind in names.followed
        if is_new and kind.__init__ is object.__init__ and not getattr(instance, "__dict__", None):
            name = self._new_name(instance)  # Its class has no constructor that we could have seen.
            self._add(f"{name} = {names.classes[kind]}()", names.write(instance, name))
        return names.write(instance)


def _asks_for_vars() -> bool:
    """Tell whether the code that reads a `__dict__` names it. pickle and dir() have no frames."""
    code = sys._getframe(2).f_code
    return not {"vars", "__dict__"}.isdisjoint([*code.co_names, *map(str, code.co_consts)])


def _follow(
    generator: Generator[Any, Any, Any], advance: Callable[[], Any], gap: Callable[[str], None]
) -> Generator[Any, Any, Any]:
    """Stand in for a generator, and take its values through `advance`."""
    resume = advance
    while True:
        if resume is not advance:
            gap("it sends something into a generator")
        try:
            value = resume()
        except StopIteration as end:
            return end.value
        try:
            sent = yield value
            resume = advance if sent is None else functools.partial(generator.send, sent)
        except GeneratorExit:
            generator.close()
            raise
        except BaseException as error:
            resume = functools.partial(generator.throw, error)

"""Running the body of a test here, on a module that is somewhere else.

The test gets stand-ins for the module's classes and objects. Each use of one becomes a line of
Python, which the module answers. So the module sees the calls, and never what is expected.
"""

import ast
import builtins
import contextlib
import importlib
import inspect
import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any

from bugkata.calls import operators
from bugkata.calls.comparer import Candidate, in_process
from bugkata.calls.steps import Answer, Raised, Reply, Step, hangs, value_of
from bugkata.calls.values import LIBRARY, Names, Rebuilder, callback_text, value_text

_Container = list[Any] | dict[Any, Any] | set[Any]
Ask = Callable[[list[Step]], Reply]
"""Gives the reply to the last of the steps."""

# Only those that are cheap to make, since the text comes from a learner's module.
_LIBRARY_VALUE = re.compile(
    r"(Fraction|date|datetime|timedelta)\([-\w ,.=]+\)|Decimal\('[-.\d]+'\)"
)


class _Lost(BaseException):
    """The module hangs, or has given no answer."""


class _LazyPytest:
    """Importing pytest would take longer than all the probes, and most need only `raises`."""

    def __init__(self, body: str) -> None:
        nodes = ast.walk(ast.parse(body))
        self._keeps_the_error = any(getattr(node, "optional_vars", None) for node in nodes)
        """The test has `with ... as`, which only pytest's own `raises` serves."""

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("pytest"), name)

    def raises(self, expected: Any, *args: Any, **keywords: Any) -> Any:
        if args or keywords or self._keeps_the_error:
            return importlib.import_module("pytest").raises(expected, *args, **keywords)
        return _raises(expected)


@contextlib.contextmanager
def _raises(expected: Any) -> Iterator[None]:
    try:
        yield
    except expected:
        return
    raise AssertionError("It did not raise.")


class _StandIn:
    def __init__(self, probe: "_Probe", name: str, model: object) -> None:
        """`model` is the like class or function of the corrected module."""
        vars(self).update(_probe=probe, _name=name, _model=model)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._model, name, None)
        if inspect.isroutine(member):
            return _StandIn(self._probe, f"{self._name}.{name}", member)
        return self._probe.ask(f"{self._name}.{name}")

    def __setattr__(self, name: str, value: object) -> None:
        self._probe.ask(f"{self._name}.{name} = {self._probe.write(value)}", is_statement=True)

    def __iter__(self) -> Any:
        return iter(self._probe.ask(f"list({self._name})"))

    def __instancecheck__(self, value: object) -> bool:
        return bool(self._probe.call("isinstance", value, self))


def _operator(name: str) -> Callable[..., Any]:
    def use(self: _StandIn, /, *args: object, **keywords: object) -> Any:
        if name == "call":
            return self._probe.call(self._name, *args, **keywords)
        if name in operators.BUILT_IN:
            return self._probe.call(name, self)
        return self._probe.call(f"{self._name}.__{name}__", *args)

    return use


for _name in [*operators.FORMS, "__call__"]:
    if _name != "__iter__":  # The class has its own.
        setattr(_StandIn, _name, _operator(_name.strip("_")))


class _Probe:
    """One run of a test's body."""

    def __init__(self, model: ModuleType, ask: Ask) -> None:
        self._model, self._ask = model, ask
        self.steps: list[Step] = []
        self._objects: dict[str, object] = {}
        self._shared: dict[str, tuple[_Container, str]] = {}
        """Each container that the module was given or gave back, and its text as it last had it."""

    def passes(self, body: str) -> bool:
        scope: dict[str, object] = {"pytest": _LazyPytest(body), "inf": math.inf, "nan": math.nan}
        self._body = body
        for name, value in vars(self._model).items():
            is_own = getattr(value, "__module__", None) == self._model.__name__
            is_error = isinstance(value, type) and issubclass(value, BaseException)
            if not name.startswith("_"):
                scope[name] = _StandIn(self, name, value) if is_own and not is_error else value
        defined = Names(self._model).defined
        scope |= {name: value for name, value in LIBRARY.items() if name not in defined}
        try:
            exec(body, scope)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:
            return False
        return True

    def call(self, callee: str, /, *args: object, **keywords: object) -> Any:
        named = [f"{key}={self.write(value)}" for key, value in keywords.items()]
        return self.ask(f"{callee}({', '.join([*map(self.write, args), *named])})")

    def write(self, value: object) -> str:
        if isinstance(value, _StandIn):
            return str(value._name)
        if type(value) is tuple:
            return f"({''.join(f'{self.write(item)}, ' for item in value)})"
        if text := value_text(value) or (
            type(value) is FunctionType and callback_text(value, self._body)
        ):
            return text
        if not isinstance(value, list | dict | set):
            is_iterator = hasattr(value, "__next__")
            return f"iter({list(value)!r})" if is_iterator else repr(value)  # type: ignore[call-overload]
        for name, (known, _) in self._shared.items():
            if known is value:
                return name
        text, name = self._contents(value), f"list{len(self._shared)}"
        self._shared[name] = (value, text)
        self.steps.append(Step(f"{name} = {text}", ""))
        return name

    def ask(self, code: str, is_statement: bool = False) -> Any:
        """Have the module run a line. Containers that it shares stay the same on both sides."""
        for name, (value, text) in list(self._shared.items()):
            if (now := self._contents(value)) != text:
                fill = "extend" if isinstance(value, list) else "update"
                self.steps.append(Step(f"{name}.clear()", ""))
                self.steps.append(Step(f"{name}.{fill}({now})", ""))
        place = f"value{len(self.steps)}"
        line = code if is_statement else f"{place} = {code}"
        self.steps.append(Step(line, "", "\n".join(self._shared)))
        answer, state = self._ask(self.steps)
        for (name, (value, _)), after in zip(self._shared.items(), state, strict=False):
            if type(items := value_of(after)) is type(value) and items != value:
                _refill(value, items)
            self._shared[name] = (value, self._contents(value))
        return self._value(answer, place)

    def _contents(self, value: _Container) -> str:
        if isinstance(value, dict):
            pairs = (f"{self.write(key)}: {self.write(item)}" for key, item in value.items())
            return f"{{{', '.join(pairs)}}}"
        items = f"[{', '.join(map(self.write, value))}]"
        return items if isinstance(value, list) else f"set({items})"

    def _value(self, answer: Answer, place: str) -> object:
        if hangs(answer):
            raise _Lost
        if isinstance(answer, Raised):
            known = {**vars(builtins), **vars(self._model)}
            kinds = [known.get(name) for name in answer.kinds]
            errors = [k for k in kinds if isinstance(k, type) and issubclass(k, Exception)]
            error = [*errors, Exception][0]
            raise _instance(error, answer.message)
        if (value := value_of(answer)) is not answer:
            if isinstance(value, list | dict | set):  # The module may still hold it.
                self._shared[place] = (value, self._contents(value))
            return value
        if answer in self._objects:
            return self._objects[answer]
        if answer in ("nan", "inf", "-inf", "NotImplemented"):
            return NotImplemented if answer == "NotImplemented" else float(answer)
        if _LIBRARY_VALUE.fullmatch(answer):
            return Rebuilder(Names(ModuleType(""))).value(answer)
        model = getattr(self._model, answer.strip("<>"), None)
        return self._objects.setdefault(place, _StandIn(self, place, model))


def _refill(container: _Container, items: Any) -> None:
    container.clear()
    if isinstance(container, list):
        container.extend(items)
    else:
        container.update(items)


def _instance(kind: type[Exception], message: str) -> Exception:
    error = kind.__new__(kind)
    error.args = (message,)
    return error


@lru_cache(maxsize=500)
def _plan(model: ModuleType, body: str) -> list[Step]:
    """Give the calls that a test makes on the corrected module."""
    candidate = in_process(lambda: model)
    probe = _Probe(model, lambda steps: next(iter(candidate([steps], 1)))[-1])
    probe.passes(body)
    return probe.steps


class Probes:
    """Tests for a candidate. It is asked about all of them at once, and seldom again."""

    def __init__(self, model: ModuleType, candidate: Candidate) -> None:
        self._model, self._candidate = model, candidate

    def run(self, bodies: Sequence[str]) -> list[tuple[bool, list[Step]]]:
        """Tell whether each test passes, and give the calls that it makes on the model."""
        plans = [_plan(self._model, body) for body in bodies]
        replies: list[list[Reply]] = []
        while len(replies) < len(plans):  # A candidate stops at a hang.
            replies += list(self._candidate(plans[len(replies) :], 1)) or [[]]
        return [
            (self._passes(body, plan, answers), plan)
            for body, plan, answers in zip(bodies, plans, replies, strict=False)
        ]

    def _passes(self, body: str, plan: list[Step], replies: list[Reply]) -> bool:
        def ask(steps: list[Step]) -> Reply:
            answers = replies
            if steps != plan[: len(steps)]:  # The test has gone another way than on the model.
                answers = next(iter(self._candidate([steps], 1)), [])
            if len(answers) < len(steps) or len(steps) > len(plan) + 100:
                raise _Lost
            return answers[len(steps) - 1]

        return _Probe(self._model, ask).passes(body)

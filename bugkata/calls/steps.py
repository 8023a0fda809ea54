"""Running a scenario: a list of Python statements, with a look at every object after each."""

import ast
import copy
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from types import CodeType
from typing import Any, NamedTuple

from bugkata.support import limits

Scope = dict[str, Any]


class Hang(BaseException):
    """Raised inside code that has used up its CPU time."""


@dataclass(frozen=True)
class Raised:
    kinds: tuple[str, ...]
    """The names of the exception's class and of its bases."""
    message: str


class Step(NamedTuple):
    """One statement, and what the corrected module makes of it."""

    line: str
    result: Any
    result_matters: bool
    readings: tuple[str, ...]
    values: tuple[Any, ...]


class Difference(NamedTuple):
    step: int
    reading: str
    """The expression that gave a wrong value, or "" for the statement's own result."""
    expected: Any
    actual: Any
    wrong: tuple[str, ...] = ()
    """Every reading that is wrong after the statement."""


class Call(NamedTuple):
    """The shape of a statement."""

    subject: str
    method: str
    arguments: list[str]


@contextmanager
def cpu_limit(seconds: float = limits.SCENARIO_SECONDS) -> Iterator[None]:
    def ring(*_: object) -> None:
        raise Hang

    signal.signal(signal.SIGPROF, ring)
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


@cache
def _compiled(text: str) -> CodeType:
    try:
        return compile(text, "<scenario>", "eval")
    except SyntaxError:
        return compile(text, "<scenario>", "exec")


@cache
def _all_at_once(readings: tuple[str, ...]) -> str:
    return "(" + "".join(f"{reading}, " for reading in readings) + ")"


def evaluate(text: str, scope: Scope) -> Any:
    try:
        return eval(_compiled(text), scope)
    except (Exception, SystemExit) as error:
        return Raised(tuple(kind.__name__ for kind in type(error).__mro__), str(error))


def same(expected: Any, actual: Any) -> bool:
    """Compare as a careful test would: True is not 1, and the wording of errors is open."""
    if isinstance(expected, Raised):
        return isinstance(actual, Raised) and expected.kinds[0] in actual.kinds
    if expected is None or isinstance(expected, bool):
        return actual is expected
    return bool(actual == expected)


def shape(line: str, class_name: str) -> Call:
    """Find whose method a statement calls. The method is "" if it calls none."""
    match ast.parse(line).body[0]:
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name(maker), args)) if maker == class_name:
            return Call(name, "__init__", list(map(ast.unparse, args)))
        case ast.Expr(ast.Call(ast.Name(builtin), [ast.Name(name)])):
            return Call(name, f"__{builtin}__", [])
        case ast.Expr(value) | ast.Assign(value=value):
            match value:
                case ast.Call(ast.Attribute(ast.Name(name), method), args):
                    return Call(name, method, list(map(ast.unparse, args)))
    return Call("", "", [])


def record(
    lines: list[str], subject: type, observe: Callable[[Any], list[str]], left_open: set[str]
) -> list[Step]:
    """Run a scenario on the corrected class."""
    scope: Scope = {subject.__name__: subject}
    steps = []
    for line in lines:
        result = copy.copy(evaluate(line, scope))
        matters = isinstance(result, Raised) or not any(f".{m}(" in line for m in left_open)
        readings: list[str] = []
        values: list[Any] = []
        for name, value in list(scope.items()):
            if isinstance(value, subject):
                calls = _prefixed(name, tuple(observe(value)))
                readings += calls
                values += eval(_compiled(_all_at_once(calls)), scope)
            elif name not in ("__builtins__", subject.__name__):
                readings.append(name)
                values.append(value)
        kept = (copy.deepcopy(v) if isinstance(v, list | dict | set) else v for v in values)
        steps.append(Step(line, result, matters, _shared(tuple(readings)), tuple(kept)))
    return steps


@cache
def _prefixed(name: str, calls: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{name}.{call}" for call in calls)


@cache
def _shared(readings: tuple[str, ...]) -> tuple[str, ...]:
    return readings


def replay(steps: list[Step], scope: Scope) -> Difference | None:
    """Run recorded steps on another class, up to the first difference."""
    number, reading, expected = 0, "", None
    try:
        with cpu_limit():
            for number, step in enumerate(steps):
                reading, expected = "", step.result
                actual = evaluate(step.line, scope)
                if (step.result_matters or isinstance(actual, Raised)) and not same(
                    expected, actual
                ):
                    return Difference(number, "", expected, actual)
                if _reads_alike(step, scope):
                    continue
                found = []
                for reading, expected in zip(step.readings, step.values, strict=True):
                    if not same(expected, actual := evaluate(reading, scope)):
                        found.append(Difference(number, reading, expected, actual))
                if found:
                    return found[0]._replace(wrong=tuple(each.reading for each in found))
    except Hang as hang:
        return Difference(number, reading, expected, hang, (reading,) if reading else ())
    return None


def _reads_alike(step: Step, scope: Scope) -> bool:
    """Take all readings in one expression. On any doubt the caller takes them one by one."""
    try:
        values = evaluate(_all_at_once(step.readings), scope)
    except Hang:
        return False
    return bool(values == step.values) and list(map(type, values)) == list(map(type, step.values))

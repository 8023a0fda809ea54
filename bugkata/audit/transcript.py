"""All that a test could assert about a scenario."""

import ast
import builtins
import contextlib
import dis
import enum
import io
import math
import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from types import CodeType, ModuleType
from typing import Any, Literal, NamedTuple

from bugkata.calls.foreign import IMPORTS, LIBRARY
from bugkata.calls.steps import MADE
from bugkata.calls.vary import Scenario, idiomatic

_MOST_CHARACTERS = 300
_MOST_ITEMS = 30
ANY_MESSAGE = "\0"
"""In place of an exception's message, when its class is enough."""
_SIMPLE = {int, bool, str, bytes, type(None)}
_RAISE = dis.opmap["RAISE_VARARGS"]


class Fact(NamedTuple):
    line: int
    """The line of the scenario that gives it, or their number if it is seen after them all."""
    kind: Literal["value", "raises", "crashes", "prints", "private"]
    """An exception is a crash unless a `raise` in the module's own package gave it."""
    subject: str
    """An expression, or the exception's class with its module."""
    text: str
    """The value as Python, or the exception's message."""

    @property
    def is_identity(self) -> bool:
        """Tell whether it is asserted with `is`."""
        return self.text in ("None", "True", "False")


def transcript(module: ModuleType, lines: Scenario, private: bool = False) -> list[Fact]:
    """Play a scenario, up to a crash. With `private`, also note state that no test should read."""
    scope: dict[str, Any] = {"__builtins__": _visible(module)}
    facts: list[Fact] = []
    with contextlib.redirect_stdout(io.StringIO()) as output:
        for number, line in enumerate(lines):
            try:
                code, subject = _compiled(line)
                value = eval(code, scope)
                if subject:
                    facts += _facts(number, subject, value)
            except (Exception, SystemExit) as error:
                facts.append(_raised(number, error, module))
                if facts[-1].kind == "crashes":
                    return facts
            if private:
                facts += [Fact(number, "private", *each) for each in _insides(scope)]
        for name, value in islice(scope.items(), 1, None):
            with contextlib.suppress(Exception):
                facts += _facts(len(lines), name, value)
    return [*facts, Fact(len(lines), "prints", "", repr(output.getvalue()[: 2 * _MOST_CHARACTERS]))]


def telling(expected: list[Fact], actual: list[Fact]) -> Iterator[Fact]:
    """Yield each expected fact whose assertion would fail in another transcript."""
    others = {each[:3]: each for each in actual}
    errors = {each.line: each.subject for each in actual if each.kind in ("raises", "crashes")}
    for fact in expected:
        if fact.kind == "raises" and errors.get(fact.line) != fact.subject:
            yield fact._replace(text=ANY_MESSAGE)
        is_fit = fact.kind not in ("crashes", "private") and len(fact.text) <= _MOST_CHARACTERS
        if is_fit and not _holds(fact, others.get(fact[:3])):
            yield fact


def _holds(fact: Fact, other: Fact | None) -> bool:
    if other is None or other.text == fact.text or fact.kind != "value" or fact.is_identity:
        return other == fact
    with contextlib.suppress(ValueError):  # To a test, 1.0 is 1, and a set has no order.
        return bool(ast.literal_eval(fact.text) == ast.literal_eval(other.text))
    return False


def borrowed(module: ModuleType) -> set[str]:
    """List the library's names, such as `date`, that a scenario may use and the module has not."""
    return {
        name
        for name in IMPORTS
        if getattr(vars(module).get(name), "__module__", None) != module.__name__
    }


@lru_cache(maxsize=100)
def _visible(module: ModuleType) -> dict[str, Any]:
    library = LIBRARY | {"inf": math.inf, "nan": math.nan}
    return vars(builtins) | vars(module) | {name: library[name] for name in borrowed(module)}


@lru_cache(maxsize=20_000)
def _compiled(line: str) -> tuple[CodeType, str]:
    """Give a line's code and, if it is an expression, its text for use inside another."""
    line = idiomatic(line)
    if not MADE.match(line):
        with contextlib.suppress(SyntaxError):
            tree = ast.parse(line, mode="eval")
            is_tight = isinstance(tree.body, ast.Call | ast.Attribute | ast.Subscript)
            return compile(tree, "<call>", "eval"), line if is_tight else f"({line})"
    return compile(line, "<call>", "exec"), ""


def _facts(line: int, subject: str, value: Any, deep: bool = True) -> list[Fact]:
    """Describe a value: itself if it is a literal, else its items, its text and its attributes."""
    if _is_literal(value):
        return [Fact(line, "value", subject, repr(value))]
    if isinstance(value, enum.Enum):
        return [Fact(line, "value", f"{subject}.name", repr(value.name))]
    if isinstance(value, Iterator):
        items = list(islice(value, _MOST_ITEMS))
        return _facts(line, f"list({subject})", items) if len(items) < _MOST_ITEMS else []
    text = repr(value)
    facts = [] if " at 0x" in text else [Fact(line, "value", f"repr({subject})", repr(text))]
    for name in getattr(value, "__dict__", ()) if deep and not callable(value) else ():
        if not name.startswith("_") and name.isidentifier():
            facts += _facts(line, f"{subject}.{name}", getattr(value, name), deep=False)
    return facts or [Fact(line, "value", f"type({subject}).__name__", repr(type(value).__name__))]


def _is_literal(value: Any) -> bool:
    kind = type(value)
    if kind is dict:
        return all(map(_is_literal, value.items()))
    if kind in (list, tuple, set, frozenset):
        return all(map(_is_literal, value))
    return kind in _SIMPLE or (kind is float and value - value == 0)


def _insides(scope: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in islice(scope.items(), 1, None):
        slots = [each for each in getattr(value, "__slots__", ()) if hasattr(value, each)]
        for key in [*getattr(value, "__dict__", ()), *slots]:
            if _is_literal(inside := getattr(value, key, None)):
                yield f"{name}.{key}", repr(inside)


def _raised(line: int, error: BaseException, module: ModuleType) -> Fact:
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    assert trace
    frame, package = trace.tb_frame, module.__name__.partition(".")[0]
    is_own = str(frame.f_globals.get("__name__")).partition(".")[0] == package
    is_meant = is_own and frame.f_code.co_code[trace.tb_lasti] == _RAISE
    kind = next(each for each in type(error).__mro__ if _can_import(each, module))
    try:
        message = str(error)
    except Exception:
        message = ""
    name = f"{kind.__module__}.{kind.__name__}"
    return Fact(line, "raises" if is_meant else "crashes", name, message)


def _can_import(kind: type, module: ModuleType) -> bool:
    home = module if kind.__module__ == module.__name__ else sys.modules.get(kind.__module__)
    return getattr(home, kind.__name__, None) is kind

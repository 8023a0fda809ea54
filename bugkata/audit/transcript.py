"""All that a test could assert about a scenario, and the test that asserts one of those things."""

import ast
import builtins
import contextlib
import dis
import enum
import io
import re
import sys
import textwrap
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from types import CodeType, ModuleType
from typing import Any, Literal, NamedTuple

from bugkata.calls.vary import Scenario
from bugkata.calls.witness import natural

_MOST_CHARACTERS = 300
_MOST_ITEMS = 30
_ANY_MESSAGE = "\0"
_SIMPLE = {int, bool, str, bytes, type(None)}
_RAISE = dis.opmap["RAISE_VARARGS"]
_MADE = re.compile(r"(\w+) = ")


class Fact(NamedTuple):
    line: int
    """The line of the scenario that gives it, or their number if it is seen after them all."""
    kind: Literal["value", "raises", "crashes", "prints", "private"]
    """An exception is a crash unless a `raise` in the module's own package gave it."""
    subject: str
    """An expression, or the exception's class with its module."""
    text: str
    """The value as Python, or the exception's message."""


def transcript(module: ModuleType, lines: Scenario, private: bool = False) -> list[Fact]:
    """Play a scenario, up to a crash. With `private`, also note state that no test should read."""
    scope: dict[str, Any] = {"__builtins__": vars(builtins) | vars(module)}
    facts: list[Fact] = []
    with contextlib.redirect_stdout(io.StringIO()) as output:
        for number, line in enumerate(lines):
            code, is_expression = _compiled(line)
            try:
                value = eval(code, scope)
                if is_expression:
                    facts += _facts(number, line, value)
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
    """Yield each expected fact that does not hold in another transcript, and is fit for a test."""
    held = set(actual)
    errors = {each.line: each.subject for each in actual if each.kind in ("raises", "crashes")}
    for fact in expected:
        if fact.kind == "raises" and errors.get(fact.line) != fact.subject:
            yield fact._replace(text=_ANY_MESSAGE)
        is_fit = fact.kind not in ("crashes", "private") and len(fact.text) <= _MOST_CHARACTERS
        if is_fit and fact not in held:
            yield fact


def test_file(module: ModuleType, lines: Scenario, facts: list[Fact], fact: Fact) -> str:
    """Write a whole test file that plays a scenario up to a fact, and asserts that."""
    raised = {each.line: each for each in facts if each.kind == "raises" and each.line < fact.line}
    body = [
        _raises(raised[number], line, False) if number in raised else natural(line)
        for number, line in enumerate(lines[: fact.line])
    ]
    if fact.kind == "raises":
        body.append(_raises(fact, lines[fact.line], fact.text != _ANY_MESSAGE))
    elif fact.kind == "prints":
        body.append(f"assert capsys.readouterr().out == {fact.text}")
    else:
        relation = "is" if fact.text in ("None", "True", "False") else "=="
        body.append(f"assert {natural(fact.subject)} {relation} {fact.text}")
    text = "\n".join(body)
    nodes = list(ast.walk(ast.parse(text)))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    errors = [each.subject for each in [*raised.values(), fact] if each.kind == "raises"]
    homes = {kind: home for home, _, kind in (each.rpartition(".") for each in errors)}
    homes |= dict.fromkeys((names - {"pytest"}) & vars(module).keys(), module.__name__)
    imports = ["import pytest"] * ("pytest" in names)
    for home in sorted(set(homes.values()) - {"builtins"}):
        wanted = sorted(name for name in homes if homes[name] == home)
        imports.append(f"from {home} import {', '.join(wanted)}")
    called = natural(lines[min(fact.line, len(lines) - 1)]).partition("(")[0]
    title = re.sub(r"\W+", "_", re.split(r"[. ]", called)[-1]).strip("_").lower() or "it"
    header = f"def test_{title}({'capsys' * (fact.kind == 'prints')}):"
    return "\n".join([*imports, "", "", header, textwrap.indent(text, "    "), ""])


@lru_cache(maxsize=20_000)
def _compiled(line: str) -> tuple[CodeType, bool]:
    for mode in ("exec",) if _MADE.match(line) else ("eval", "exec"):
        with contextlib.suppress(SyntaxError, ValueError):
            return compile(line, "<call>", mode), mode == "eval"
    return compile("1 / 0", "<call>", "exec"), False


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


def _raises(fact: Fact, line: str, exactly: bool) -> str:
    """Expect an exception, and if so asked its whole message."""
    opening = f"with pytest.raises({fact.subject.rpartition('.')[2]})"
    code = natural(_MADE.sub("", line, count=1) if _MADE.match(line) else line)
    if not exactly:
        return f"{opening}:\n    {code}"
    return f"{opening} as raised:\n    {code}\nassert str(raised.value) == {fact.text!r}"

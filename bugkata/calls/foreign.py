"""Values from outside the module that text can stand for: dates, fractions and callbacks."""

import ast
import builtins
import operator
import re
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType, MethodDescriptorType
from typing import Any

VALUES = (Decimal, Fraction, date, datetime, timedelta, timezone)

LIBRARY: dict[str, Any] = {"operator": operator} | {kind.__name__: kind for kind in VALUES}
"""The names that a recording may use, besides the module's and the built-in ones."""
IMPORTS = {
    "inf": "from math import inf",
    "nan": "from math import nan",
    "operator": "import operator",
    **{kind.__name__: f"from {kind.__module__} import {kind.__name__}" for kind in VALUES},
}

_PURE = frozenset(
    """abs all any bin bool chr complex dict divmod enumerate filter float frozenset hex int
    isinstance len list map max min ord pow range repr reversed round set sorted str sum tuple
    zip""".split()  # noqa: SIM905
)
_NAME = re.compile(r"'[^']*'|(?<![\w.])([^\W\d]\w*)")


def value_text(value: Any) -> str | None:
    """Write an immutable value of the standard library, or one of its pure functions."""
    kind, name = type(value), None
    if kind is complex:
        return f"complex({value.real!r}, {value.imag!r})"
    if kind in VALUES and type(getattr(value, "tzinfo", None)) in (timezone, type(None)):
        return re.sub(r"(?<![\w'])datetime\.(?=date|time)", "", repr(value))
    if kind is MethodDescriptorType and value.__objclass__ is str:
        return str(value.__qualname__)
    if kind in (type, type(len)):
        name = value.__name__
    if name in _PURE and vars(builtins)[name] is value:
        return str(name)
    return f"operator.{name}" if name and vars(operator).get(name) is value else None


def callback_text(function: FunctionType, source: str = "") -> str | None:
    """Write a function as a lambda, if it is one expression that uses its arguments alone.

    Give the source that it is part of, if that is not in a file.
    """
    if function.__closure__ or function.__defaults__ or function.__kwdefaults__ or vars(function):
        return None
    text, names = _as_lambda(function.__code__.co_filename, source, function.__code__)
    return text if names.isdisjoint(function.__globals__) else None


def names_in(text: str) -> set[str]:
    return set(_NAME.findall(text)) - {""}


@lru_cache(maxsize=1000)
def _as_lambda(file: str, source: str, code: CodeType) -> tuple[str | None, frozenset[str]]:
    """Find the source of some code, and the built-in names that it uses."""
    for node in _expressions(file, source).get(code.co_firstlineno, []):
        parts = list(ast.walk(node))
        bound = {part.arg for part in parts if isinstance(part, ast.arg)}
        names = [part for part in parts if isinstance(part, ast.Name)]
        bound |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
        free = frozenset(name.id for name in names) - bound
        pries = any(isinstance(part, ast.Attribute) and part.attr[0] == "_" for part in parts)
        text = ast.unparse(node)
        if free <= _PURE and not pries and _essence(eval(text, {}).__code__) == _essence(code):
            return text, free
    return None, frozenset()


def _essence(code: CodeType) -> object:
    constants = [_essence(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, constants


@lru_cache(maxsize=20)
def _expressions(file: str, source: str) -> dict[int, list[ast.Lambda]]:
    """Give a file's lambdas by line. A function that only returns something counts as one."""
    try:
        tree = ast.parse(source or Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return {}
    found: dict[int, list[ast.Lambda]] = {}
    for node in ast.walk(tree):
        match node:
            case (
                ast.Lambda(args=args, body=body)
                | ast.FunctionDef(args=args, body=[ast.Return(ast.expr() as body)])
            ) if not (args.defaults or args.kwonlyargs):
                for each in ast.walk(args):
                    vars(each).pop("annotation", None)
                found.setdefault(node.lineno, []).append(ast.Lambda(args, body))
    return found

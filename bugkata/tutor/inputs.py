"""Naming the kind of input that a learner's tests have not tried."""

import ast
from collections.abc import Iterable

from bugkata.tutor.diagnosis import called

_TYPES = {float: "a float", str: "a string", list: "a list", tuple: "a tuple", dict: "a dict"}


def untried(call: str, tried: Iterable[str]) -> str | None:
    """Name a kind of value in a call that no earlier call of that function has in that place."""
    seen = {kind for line in tried if called(line) == called(call) for kind in _kinds(line)}
    kinds = _kinds(call)
    for place, name in kinds:
        if (place, name) not in seen:
            has_one_argument = all(other == 0 for other, _ in kinds)
            return name if has_one_argument else f"{name} as argument {place + 1}"
    return None


def _kinds(line: str) -> list[tuple[int, str]]:
    """List the kinds of value in a line's first call, each with its argument's position."""
    try:
        call = next(node for node in ast.walk(ast.parse(line)) if isinstance(node, ast.Call))
        values = [ast.literal_eval(argument) for argument in call.args]
    except (SyntaxError, ValueError, TypeError, StopIteration):
        return []
    return [(place, kind) for place, value in enumerate(values) for kind in _kinds_of(value)]


def _kinds_of(value: object) -> list[str]:
    if value is None or isinstance(value, bool):
        return [repr(value)]
    if isinstance(value, int):
        return ["a negative number" if value < 0 else "zero" if value == 0 else "a positive number"]
    name = _TYPES.get(type(value))
    if not name:
        return []
    if isinstance(value, str | list | tuple | dict) and not value:
        return [name.replace("a ", "an empty ")]
    items = value if isinstance(value, list | tuple) else ()
    return [name, *(f"{name} that holds {kind}" for item in items for kind in _kinds_of(item))]

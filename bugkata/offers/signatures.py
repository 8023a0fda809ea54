"""What a test can call in a module, and with which parameters."""

import inspect
import re
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

from bugkata.calls.operators import FORMS


class Parameter(NamedTuple):
    name: str
    types: list[str]
    """The words of its annotation, such as `list` and `int`."""
    default: Any
    is_positional: bool
    is_keyword: bool

    @property
    def is_required(self) -> bool:
        return self.default is inspect.Parameter.empty


Signature = list[Parameter] | None
"""None stands for a property, which is read and not called."""


class Interface:
    """The public functions and classes of a module."""

    def __init__(self, module: ModuleType) -> None:
        own = {
            name: value
            for name, value in vars(module).items()
            if callable(value)
            and not name.startswith("_")
            and getattr(value, "__module__", None) == module.__name__
        }
        self.callables = {name: _parameters(value) for name, value in own.items()}
        """The parameters of each function, and of each class's constructor."""
        self.methods = {
            name: _methods(value) for name, value in own.items() if isinstance(value, type)
        }
        """The public methods and properties of each class."""

    def parameters(self, name: str, owner: str | None) -> list[Parameter]:
        """Look up a function, or with an `owner` a method of that class or else of any."""
        if owner is None:
            return self.callables.get(name, [])
        classes = [self.methods.get(owner, {}), *self.methods.values()]
        return next((methods[name] or [] for methods in classes if name in methods), [])


def _methods(kind: type) -> dict[str, Signature]:
    found: dict[str, Signature] = {}
    for base in reversed(kind.__mro__):
        for name, member in vars(base).items() if base.__module__ == kind.__module__ else ():
            is_public = not name.startswith("_") or name in FORMS or name == "__call__"
            if not is_public or name == "__hash__":
                continue
            if isinstance(member, property | cached_property):
                found[name] = None
            elif isinstance(member, staticmethod | classmethod):
                found[name] = _parameters(getattr(kind, name))
            elif callable(member) and not isinstance(member, type):
                found[name] = _parameters(member)[1:]
    return found


def _parameters(function: Any) -> list[Parameter]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # It is written in C.
        return []
    return [
        Parameter(
            name=each.name,
            types=_words(each.annotation),
            default=each.default,
            is_positional=each.kind != each.KEYWORD_ONLY,
            is_keyword=each.kind != each.POSITIONAL_ONLY,
        )
        for each in parameters
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def _words(annotation: object) -> list[str]:
    if annotation is inspect.Parameter.empty:
        return []
    text = annotation.__name__ if type(annotation) is type else str(annotation)
    return re.findall(r"(\w+)\b(?!\.)", text)

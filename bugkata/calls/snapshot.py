"""Noticing that state has changed: a shallow copy of every container that some code can reach."""

import copy
import enum
from collections import deque
from collections.abc import Container, Iterable
from types import BuiltinFunctionType, CellType, FunctionType, ModuleType
from typing import Any

from bugkata.calls.values import PLAIN

# Libraries whose objects carry no state from one test to the next.
_INERT = {
    *("__future__", "_abc", "_frozen_importlib", "_frozen_importlib_external", "_pytest"),
    *("bugkata", "dataclasses", "datetime", "decimal", "enum", "fractions", "hypothesis"),
    *("logging", "pathlib", "re", "types", "typing", "typing_extensions", "uuid"),
}
_INERT_TYPES = {
    *("complex", "ellipsis", "getset_descriptor", "member_descriptor", "method_descriptor"),
    *("NotImplementedType", "object", "property", "slice", "_tuplegetter", "wrapper_descriptor"),
    *("_CallableGenericAlias", "cached_property"),
}


class Snapshot:
    def __init__(self, own: Container[str]) -> None:
        """`own` names the modules whose globals, functions and classes are looked into."""
        self._own = own
        self._seen: dict[int, object] = {}
        self._live: list[Any] = []
        self._copies: list[Any] = []
        self.opaque = False
        """Something in reach, such as an iterator or an open file, may change unnoticed."""

    def add(self, values: Iterable[object]) -> None:
        pending = list(values)
        while pending:
            value = pending.pop()
            if type(value) not in PLAIN and id(value) not in self._seen:
                self._seen[id(value)] = value
                pending += self._inside(value)

    def changed(self) -> bool:
        try:
            return bool(self._live != self._copies)
        except Exception:  # Only a replaced value is asked to compare itself.
            return True

    def _watch(self, live: object, copied: object) -> None:
        self._live.append(live)
        self._copies.append(copied)

    def _inside(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if issubclass(kind, dict | list | set | deque | bytearray):
            self._watch(value, copy.copy(value))
            return [*value, *value.values()] if issubclass(kind, dict) else list(value)
        if issubclass(kind, tuple | frozenset):
            return list(value)
        if issubclass(kind, type | ModuleType):
            home = value.__module__ if issubclass(kind, type) else value.__name__
            return self._namespace(value) if home in self._own else ()
        if kind in (FunctionType, staticmethod, classmethod):
            return self._function(getattr(value, "__func__", value))
        if kind is BuiltinFunctionType:
            return [value.__self__]
        if issubclass(kind, enum.Enum) or kind.__name__ in _INERT_TYPES:
            return ()
        if kind.__module__ in self._own or kind.__name__ == "SimpleNamespace":
            self.opaque |= any(vars(base).get("__slots__") for base in kind.__mro__)
            return [kind, object.__getattribute__(value, "__dict__")] if kind.__dictoffset__ else ()
        self.opaque |= kind.__module__.partition(".")[0] not in _INERT
        return ()

    def _namespace(self, holder: object) -> Iterable[object]:
        bases = getattr(holder, "__mro__", ()) if isinstance(holder, type) else ()
        if not any(base.__module__.startswith("hypothesis.") for base in bases):  # It adds notes.
            self._watch(vars(holder), dict(vars(holder)))
        return [value for name, value in vars(holder).items() if not name.startswith("__")]

    def _function(self, function: Any) -> Iterable[object]:
        if getattr(function, "__module__", None) not in self._own:
            return ()
        if inner := getattr(vars(function).get("hypothesis"), "inner_test", None):
            return [inner]  # Hypothesis keeps notes of its own on the outer function.
        found = [function.__defaults__, function.__kwdefaults__, vars(function)]
        for cell in function.__closure__ or ():
            try:
                self._watch(cell, CellType(cell.cell_contents))
                found.append(cell.cell_contents)
            except ValueError:
                self._watch(cell, CellType())
        return found

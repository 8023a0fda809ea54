"""What a test can read of a value: expressions, each with the plain value that it gives."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from logging import Logger
from types import FunctionType, MethodType, ModuleType
from typing import Any

from bugkata.calls.values import Names, Unrecordable

_DEPTH = 3
_MOST_ITEMS = 5
_NO_DATA = (type, FunctionType, MethodType, ModuleType, Logger)


class Reader:
    def __init__(self, names: Names, private: bool) -> None:
        """A reader describes each object once. With `private`, it reads private attributes too."""
        self._names, self._private = names, private
        self._described: dict[int, object] = {}

    def text(self, value: object) -> str | None:
        """Write a value as Python. Give None if it is, or holds, an object."""
        try:
            return None if callable(value) else self._names.write(value)
        except Unrecordable:
            return None
        finally:
            self._names.given.clear()

    def readings(self, code: str, value: Any, depth: int = _DEPTH) -> Iterator[tuple[str, str]]:
        """Describe the value of some code: itself if it is plain, or else its parts."""
        if (text := self.text(value)) is not None:
            yield code, text
        elif depth and id(value) not in self._described and not isinstance(value, _NO_DATA):
            self._described[id(value)] = value
            for part_code, part in self._parts(code, value):
                yield from self.readings(part_code, part, depth - 1)

    def _parts(self, code: str, value: Any) -> Iterator[tuple[str, object]]:
        if type(value) in (list, tuple):
            yield f"len({code})", len(value)
            for index, item in enumerate(value[:_MOST_ITEMS]):
                yield f"{code}[{index}]", item
        elif type(value) is dict:
            yield f"list({code})", list(value)
            for key in list(value)[:_MOST_ITEMS]:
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

"""Writing values as Python text, with a name for each of the module's own objects."""

import enum
import re
from collections.abc import Iterable, Sequence
from types import FunctionType, GeneratorType, ModuleType
from typing import Any

from bugkata.calls import foreign
from bugkata.calls.steps import Raised
from bugkata.support import limits

PLAIN = frozenset({int, bool, str, float, bytes, type(None), range})
"""The types whose repr() is all that there is to know of a value."""

_BASES = (bool, int, float, str, bytes, list, tuple, dict, set, frozenset)
_PARTS = "__flattened_modules__"
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class Unrecordable(Exception):
    """A value that text cannot stand for. The argument names its type."""


def can_follow(kind: type) -> bool:
    """Tell whether all that is done with an instance goes through Python code or attributes."""
    is_heap_type = 1 << 9
    return not issubclass(kind, enum.Enum) and all(
        base.__flags__ & is_heap_type
        and not {"__new__", "__del__", "__getattr__"} & vars(base).keys()
        for base in kind.__mro__[:-1]
    )


def flattened(modules: Sequence[ModuleType]) -> ModuleType:
    """Give one module with the names of several, as a recording uses them. The first one wins."""
    if len(modules) == 1:
        return modules[0]
    whole = ModuleType(modules[0].__name__)
    for module in reversed(modules):
        vars(whole).update(vars(module))
    vars(whole)[_PARTS] = [module.__name__ for module in modules]
    return whole


class Names:
    """Which object is which. Recording and replay name objects in the same way."""

    def __init__(self, module: ModuleType) -> None:
        self.defined: set[str] = set()
        self.classes: dict[type, str] = {}
        self.followed: set[type] = {GeneratorType}
        self._globals: dict[int, str] = {}
        self.add(module)
        self.test = 0
        self.known: dict[int, tuple[str, int, object]] = {}
        self.given: list[object] = []
        """The lists, sets and dicts that have been written since this was last emptied."""

    def add(self, module: ModuleType) -> None:
        """Learn the names of a module's own functions and classes."""
        homes = vars(module).get(_PARTS, [module.__name__])
        for name, value in vars(module).items():
            if isinstance(value, type | FunctionType) and value.__module__ in homes:
                self.defined.add(name)
                self._globals[id(value)] = name
                if isinstance(value, type):
                    self.classes[value] = name
        self.followed.update(filter(can_follow, self.classes))

    def write(self, value: Any, place: str | None = None) -> str:
        """Write a value. A new object in it is named by its `place`, which an argument lacks."""
        kind = type(value)
        try:
            if kind is list and PLAIN.issuperset(map(type, value)):  # The commonest compound.
                self.given.append(value)
                text = repr(value)
            else:
                text = repr(value) if kind in PLAIN else self._compound(value, kind, place)
        except (ValueError, RecursionError) as error:  # A huge number, or a list inside itself.
            raise Unrecordable(kind.__name__) from error
        if len(text) > limits.VALUE_CHARACTERS:
            raise Unrecordable(f"very large {kind.__name__}")
        return text

    def loosely(self, value: Any, place: str | None = None) -> str:
        """Write any value, as far as == would look at it."""
        try:
            return self.write(value, place)
        except Unrecordable:
            try:
                return _ADDRESS.sub("", repr(_as_builtin(value)))
            except Exception:
                return f"<{type(value).__name__}>"

    def raised(self, error: BaseException) -> Raised:
        kinds = tuple(kind.__name__ for kind in type(error).__mro__[:-1])
        try:
            message = str(error)
        except Exception:
            message = ""
        message = message[: limits.VALUE_CHARACTERS].encode(errors="backslashreplace").decode()
        details = (error.args, vars(error), type(error.__cause__).__name__)
        return Raised(kinds, message, self.loosely(details))

    def changes(self, given: list[object], before: list[str]) -> tuple[tuple[str, str], ...]:
        """Pair the old and the new text of each value that has changed."""
        after = list(map(self.loosely, given))
        pairs = () if after == before else zip(before, after, strict=True)
        return tuple(sorted([pair for pair in pairs if pair[0] != pair[1]]))

    def adopt(self, value: object, name: str) -> None:
        self.known[id(value)] = (name, self.test, value)

    def _compound(self, value: Any, kind: type, place: str | None) -> str:
        if known := self.known.get(id(value)):
            name, test, _ = known
            return name if test == self.test else f"test{test}.{name}"
        if kind in self.followed and place:
            self.adopt(value, place)
            return f"<{self.classes.get(kind, kind.__name__)}>"
        if kind in (list, dict, set):
            self.given.append(value)
        if kind is list:
            return f"[{self._items(value, place)}]"
        if kind is tuple:
            return f"({self._items(value, place)}{',' * (len(value) == 1)})"
        if kind is dict:
            keys = [(self.write(key), item) for key, item in value.items()]
            pairs = (
                f"{key}: {self.write(item, place and f'{place}[{key}]')}" for key, item in keys
            )
            return "{" + ", ".join(pairs) + "}"
        if kind in (set, frozenset):
            members = "{" + self._items(value, None) + "}" if value else ""
            return members if members and kind is set else f"{kind.__name__}({members})"
        return self._constant(value, kind, place)

    def _constant(self, value: Any, kind: type, place: str | None) -> str:
        if id(value) in self._globals:
            return self._globals[id(value)]
        if kind in self.classes and isinstance(value, enum.Enum) and value.name in kind.__members__:  # type: ignore[attr-defined]
            return f"{self.classes[kind]}.{value.name}"
        if kind in self.classes and hasattr(kind, "_fields") and tuple in kind.__bases__:
            return f"{self.classes[kind]}({self._items(value, place)})"
        if kind is slice:
            return f"slice({self._items((value.start, value.stop, value.step), None)})"
        if value is NotImplemented or (kind is type and value in _BASES):
            return str(getattr(value, "__name__", value))
        text = foreign.value_text(value)
        if kind is FunctionType and not place:
            text = foreign.callback_text(value)
        if text and foreign.names_in(text).isdisjoint(self.defined):
            return text
        raise Unrecordable(kind.__name__)

    def _items(self, values: Iterable[Any], place: str | None) -> str:
        if PLAIN.issuperset(map(type, values)):
            return ", ".join(map(repr, values))
        return ", ".join(
            self.write(value, place and f"{place}[{number}]") for number, value in enumerate(values)
        )


def _as_builtin(value: Any) -> Any:
    """Turn an instance of a subclass of a built-in type, such as an IntEnum, into that type."""
    if isinstance(value, enum.Enum) and isinstance(value, _BASES):
        return value.value
    if isinstance(value, dict):
        return {_as_builtin(key): _as_builtin(item) for key, item in value.items()}
    for base in _BASES:
        if isinstance(value, base):
            is_container = base in (list, tuple, set, frozenset)
            return base(map(_as_builtin, value)) if is_container else base(value)  # type: ignore[arg-type,call-overload]
    return value

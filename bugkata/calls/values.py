"""Values as Python text, and back again.

The module's own objects get names. Of values from outside it, text can stand for dates, fractions
and simple callbacks. An answer may come from a learner's code, so reading one runs none of it.
"""

import ast
import builtins
import contextlib
import enum
import math
import operator
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType, GeneratorType, MethodDescriptorType, ModuleType
from typing import Any

from bugkata.calls.steps import Raised
from bugkata.support import limits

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
                for argument in ast.walk(args):
                    vars(argument).pop("annotation", None)
                found.setdefault(node.lineno, []).append(ast.Lambda(args, body))
    return found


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
        text = value_text(value)
        if kind is FunctionType and not place:
            text = callback_text(value)
        if text and names_in(text).isdisjoint(self.defined):
            return text
        raise Unrecordable(kind.__name__)

    def _items(self, values: Iterable[Any], place: str | None) -> str:
        if PLAIN.issuperset(map(type, values)):
            return ", ".join(map(repr, values))
        return ", ".join(
            self.write(value, place and f"{place}[{number}]") for number, value in enumerate(values)
        )


def is_numpy_number(value: Any) -> bool:
    return type(value).__module__ == "numpy" and getattr(value, "shape", None) == ()


def _as_builtin(value: Any) -> Any:
    """Turn an instance of a subclass of a built-in type, such as an IntEnum, into that type."""
    if isinstance(value, enum.Enum) and isinstance(value, _BASES):
        return value.value
    if is_numpy_number(value):
        return value.item()
    if isinstance(value, dict):
        return {_as_builtin(key): _as_builtin(item) for key, item in value.items()}
    for base in _BASES:
        if isinstance(value, base):
            is_container = base in (list, tuple, set, frozenset)
            return base(map(_as_builtin, value)) if is_container else base(value)  # type: ignore[arg-type,call-overload]
    return value


_OBJECT = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|<[^<>]*>""")
_NEW = "__new_object__"
_CONSTANTS = {"nan": math.nan, "inf": math.inf, "NotImplemented": NotImplemented}
_CONSTANTS["timezone.utc"] = UTC
_MAKERS = {kind.__name__: kind for kind in (set, frozenset, range, complex, slice, bytearray, iter)}
_MAKERS |= {name: kind for name, kind in LIBRARY.items() if isinstance(kind, type)}


class Unknown:
    """Stands for a value that text does not describe. It equals nothing else."""


class Rebuilder:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._classes: dict[str, Any] = {name: kind for kind, name in names.classes.items()}

    def value(self, text: str, like: object = None) -> Any:
        """An object in the text becomes the one that lies at the same place in `like`."""
        try:
            source = _OBJECT.sub(lambda found: found[1] or _NEW, text)
            return self._build(ast.parse(source, mode="eval").body, like)
        except Exception:
            return self._object(like)

    def error(self, raised: Raised) -> BaseException:
        """Make an exception that has the same classes, as far as we know them, and wording."""
        known = {**vars(builtins), **self._classes}
        kinds = [known.get(name) for name in raised.kinds]
        bases = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Exception)]
        kind: Any = Exception
        for count in range(1, len(bases) + 1):  # Some sets of classes have no common subclass.
            with contextlib.suppress(TypeError):
                worded = {"__str__": lambda _: raised.message}
                kind = type(raised.kinds[0], tuple(bases[:count]), worded)
        exact = bases[0] if bases and bases[0].__name__ == raised.kinds[0] else kind
        errors = [self._instance(candidate, raised) for candidate in (exact, kind)]
        with contextlib.suppress(Exception):
            if exact.__mro__[:-1] == tuple(bases) and str(errors[0]) == raised.message:
                return errors[0]
        return errors[1]

    def _instance(self, kind: Any, raised: Raised) -> BaseException:
        error: BaseException = kind.__new__(kind)
        error.args = (raised.message,)
        match self.value(raised.details):
            case (tuple() as args, dict() as attributes, str(cause)):
                error.args = args
                vars(error).update(attributes)
                if cause != "NoneType":
                    error.__cause__ = self.error(Raised((cause,), ""))
        return error

    def _object(self, like: object) -> object:
        is_described = type(like).__module__ == "builtins" and not hasattr(like, "__next__")
        return Unknown() if is_described and not callable(like) else like

    def _build(self, node: ast.expr, like: Any) -> Any:
        match node:
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                kind = {ast.List: list, ast.Tuple: tuple, ast.Set: set}[type(node)]
                return kind(self._each(items, like))
            case ast.Dict(keys, items):
                others = like if isinstance(like, dict) else {}
                built = [self._build(key, None) for key in keys if key]
                return {k: self._build(v, others.get(k)) for k, v in zip(built, items, strict=True)}
            case ast.Call(ast.Name(name), args, keywords):
                named = {
                    keyword.arg or "": self._build(keyword.value, None) for keyword in keywords
                }
                if issubclass(self._classes.get(name, object), tuple):
                    return self._classes[name](*self._each(args, like))
                return _MAKERS[name](*(self._build(argument, like) for argument in args), **named)
            case ast.UnaryOp(ast.USub(), ast.Name("inf")):
                return -math.inf
            case ast.Attribute(ast.Name(name), member) if name in self._classes:
                if issubclass(self._classes[name], enum.Enum):
                    return self._classes[name][member]
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self._named(ast.unparse(node), like)
        return ast.literal_eval(node)

    def _each(self, items: list[ast.expr], like: object) -> list[Any]:
        others = [*(like if isinstance(like, list | tuple) else ()), *[None] * len(items)]
        return [self._build(item, other) for item, other in zip(items, others, strict=False)]

    def _named(self, text: str, like: object) -> object:
        for name, test, value in self._names.known.values():
            if text == (name if test == self._names.test else f"test{test}.{name}"):
                return value
        return {**_CONSTANTS, **self._classes}.get(text, self._object(like))

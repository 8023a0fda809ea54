"""Turning an answer back into a value. It may come from a learner's code, so none of it is run."""

import ast
import builtins
import contextlib
import enum
import math
import re
from datetime import UTC
from typing import Any

from bugkata.calls.foreign import LIBRARY
from bugkata.calls.steps import Raised
from bugkata.calls.values import Names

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
        errors = [self._instance(each, raised) for each in (exact, kind)]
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
                named = {each.arg or "": self._build(each.value, None) for each in keywords}
                if issubclass(self._classes.get(name, object), tuple):
                    return self._classes[name](*self._each(args, like))
                return _MAKERS[name](*(self._build(each, like) for each in args), **named)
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

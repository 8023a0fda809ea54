"""Inputs that a suite has not tried: variations on its calls, and calls made from nothing.

A value keeps its type, so that the call still makes sense. Even so, a variation may break what
the module is entitled to assume. It can propose a test, but must never decide a mark.
"""

import ast
import contextlib
import inspect
import re
from calendar import monthrange
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from functools import cached_property, partial
from itertools import product
from random import Random
from types import ModuleType
from typing import Any, NamedTuple

from bugkata.calls.operators import FORMS, natural
from bugkata.calls.steps import VARIABLE, stem
from bugkata.offers.literals import (
    DATE,
    Lines,
    as_text,
    has_a_plain_shape,
    replaced,
    text_of,
    variable_parts,
)

_LARGEST = 10**6
_ATTEMPTS = 20
_LONGEST_TERM = 90
_NUMBERS, _TEXTS, _LISTS = ["2", "7"], ["'Hello World'", "'hello'"], ["[3, 1, 2]", "['b', 'a']"]
_SAMPLES = {
    **{"int": _NUMBERS, "float": ["2.5"], "bool": ["True", "False"], "str": _TEXTS},
    **{"bytes": ["b'Hello World'"], "Decimal": ["Decimal('2.50')"], "date": ["date(2024, 2, 28)"]},
}
_SEQUENCES = {"list", "List", "Sequence", "Iterable", "Collection"}
_COMPOUNDS = {*_SEQUENCES, "dict", "Dict", "Mapping", "Callable", "tuple", "set", "type"}
_NAMES_OF_TEXT = re.compile(r"name|text|word|str|line|label|title|key|path|url|message|^s$")
_ANY_TYPE = {"Any", "object"}
_WRONG_TYPES = ["None", "'a'", "1", "2.5", "[]"]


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
            name=parameter.name,
            types=_words(parameter.annotation),
            default=parameter.default,
            is_positional=parameter.kind != parameter.KEYWORD_ONLY,
            is_keyword=parameter.kind != parameter.POSITIONAL_ONLY,
        )
        for parameter in parameters
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]


def _words(annotation: object) -> list[str]:
    if annotation is inspect.Parameter.empty:
        return []
    text = annotation.__name__ if type(annotation) is type else str(annotation)
    return re.findall(r"(\w+)\b(?!\.)", text)


class Varier:
    """Makes variations. The same module, calls and seed always give the same ones."""

    def __init__(self, interface: Interface, tree: ast.Module, recorded: Iterable[str]) -> None:
        self.random = Random(0)
        self._interface = interface
        self._passed: dict[tuple[str, str], list[str]] = defaultdict(list)
        """What the suite has passed, by function and parameter. The function "" stands for any."""
        self._constructions: dict[str, list[str]] = defaultdict(list)
        for line in recorded:
            self._note_arguments(line)
        self._constants: dict[type, list[Any]] = defaultdict(list)
        values = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        for kind, value in dict.fromkeys((type(value), value) for value in values):
            is_plain_text = isinstance(value, str | bytes) and has_a_plain_shape(value)
            if kind in (int, float) or is_plain_text:
                self._constants[kind].append(value)

    def first_calls(self, owner: str, name: str) -> Iterator[Lines]:
        """Call a function that the suite does not, or the method of an `owner`, from nothing."""
        for attempt in range(_ATTEMPTS):
            maker = self._interface.callables.get(owner or name)
            if maker is None or not (made := self._call(owner or name, maker, attempt)):
                return
            if not owner:
                yield (made,)
                continue
            if known := self._constructions[owner]:
                made = self.random.choice(known)
            variable = re.sub(r"^.*[a-z_](?=[A-Z])", "", owner).lower() + "1"
            methods = self._interface.methods.get(owner, {})
            if name not in methods:
                yield (f"{variable} = {made}",)
            elif call := self._call(f"{variable}.{name}", methods[name], attempt):
                yield f"{variable} = {made}", call

    def vary(self, lines: Lines, classes: Mapping[str, str]) -> Lines:
        """Change one argument, or add, drop or repeat one call. Give each variable's class."""
        at, choice = self.random.randrange(len(lines)), self.random.random()
        if choice < 0.35 and (call := self._method_call(classes)):
            at = self.random.choice([at + 1, len(lines), len(lines)])
            return (*lines[:at], call, *lines[at:])
        if choice < 0.45 and at:
            dropped_or_repeated = self.random.choice([[], [lines[at], lines[at]]])
            return (*lines[:at], *dropped_or_repeated, *lines[at + 1 :])
        if not (nodes := variable_parts(lines[at])):
            return lines
        node = self.random.choice(nodes)
        line = replaced(lines[at], node, self._changed(lines[at], node, classes))
        return (*lines[:at], line, *lines[at + 1 :])

    def with_wrong_type(self, lines: Lines) -> Lines:
        """Give the last call an argument of any type, as a test of its input checks would."""
        if not (arguments := _arguments(lines[-1])):
            return lines
        wrong = self.random.choice(_WRONG_TYPES)
        return (*lines[:-1], replaced(lines[-1], self.random.choice(arguments), wrong))

    def with_month_ends(self, lines: Lines) -> Iterator[Lines]:
        """Move the dates of the last call to the end of each month, or a term of days before it.

        The months of 2024 end on every day of the week, and one of them on a leap day.
        """
        if not (first := DATE.search(lines[-1])):
            return
        terms = [number for number in self._constants[int] if 0 < number <= _LONGEST_TERM]
        ends = [date(2024, month, monthrange(2024, month)[1]) for month in range(1, 13)]
        for term, end in product([0, *sorted(terms, reverse=True)], ends):
            with contextlib.suppress(ValueError, OverflowError):  # A date may not exist.
                shift = end - timedelta(days=term) - _day(first)
                yield (*lines[:-1], DATE.sub(partial(_shifted, shift), lines[-1]))

    def _note_arguments(self, line: str) -> None:
        for call in variable_parts(line):
            if not isinstance(call, ast.Call):
                continue
            name, parameters = self._callee(call, {})
            given = list(zip((parameter.name for parameter in parameters), call.args, strict=False))
            given += [(keyword.arg or "", keyword.value) for keyword in call.keywords]
            for parameter, node in given:
                self._passed[name, parameter].append(text_of(line, node))
                if _stands_alone(text_of(line, node)):
                    self._passed["", parameter].append(text_of(line, node))
            if name in self._interface.methods and _stands_alone(text_of(line, call)):
                self._constructions[name].append(text_of(line, call))

    def _callee(self, call: ast.Call, classes: Mapping[str, str]) -> tuple[str, list[Parameter]]:
        match call.func:
            case ast.Name(name) if name in classes:
                return "__call__", self._interface.parameters("__call__", classes[name])
            case ast.Name(name):
                return name, self._interface.parameters(name, None)
            case ast.Attribute(owner, name):
                variable = getattr(owner, "id", "")
                return name, self._interface.parameters(name, classes.get(variable, variable))
        return "", []

    def _method_call(self, classes: Mapping[str, str]) -> str | None:
        methods = [
            (f"{variable}.{name}", signature)
            for variable, kind in classes.items()
            for name, signature in self._interface.methods.get(kind, {}).items()
        ]
        return self._call(*self.random.choice(methods)) if methods else None

    def _call(self, callee: str, signature: Signature, attempt: int = 0) -> str | None:
        """Write a call with its required arguments. Give None if one has an unknown type."""
        if signature is None:
            return callee
        owner, _, name = callee.rpartition(".")
        arguments = []
        required = [parameter for parameter in signature if parameter.is_required]
        for parameter in required:
            values = self._values(name, parameter)
            if parameter.name == "other" and owner:
                values = [owner, *values]
            if not (values := values or self._guesses(parameter, attempt)):
                return None
            label = "" if parameter.is_positional else f"{parameter.name}="
            arguments.append(label + self.random.choice(values))
        return natural(f"{callee}({', '.join(arguments)})")

    def _values(self, function: str, parameter: Parameter) -> list[str]:
        """List values that suit a parameter, going by the suite, the default or the annotation."""
        if passed := self._passed[function, parameter.name]:
            return passed
        if type(parameter.default) in (bool, int, float, str, bytes):
            return list(map(repr, self._neighbours(parameter.default)))
        values = []
        for word in parameter.types:
            values += _TEXTS if word in _ANY_TYPE else _SAMPLES.get(word, [])
            values += self._constructions[word]
        if parameter.types and parameter.types[0] in _SEQUENCES:
            values = [f"[{', '.join(values[::-1][:3])}]"] if values else []
        elif not _COMPOUNDS.isdisjoint(parameter.types):
            values = []
        return self._passed["", parameter.name] or values

    def _guesses(self, parameter: Parameter, attempt: int) -> list[str]:
        """Guess the type of a parameter without annotation: by its name first, then at random."""
        if parameter.types:
            return []
        if attempt:
            return self.random.choice([_NUMBERS, _TEXTS, _LISTS])
        if parameter.name.endswith("s") and len(parameter.name) > 1:
            return _LISTS
        return _TEXTS if _NAMES_OF_TEXT.search(parameter.name) else _NUMBERS

    def _changed(self, line: str, node: ast.expr, classes: Mapping[str, str]) -> str:
        """Give new text for a part of a line."""
        if isinstance(node, ast.Call):
            return self._changed_call(line, node, classes)
        if isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            items = [f"{text_of(line, key)}: {text_of(line, value)}" for key, value in pairs if key]
            return "{" + ", ".join(self._rearranged(items)) + "}"
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            items = self._rearranged([text_of(line, item) for item in node.elts])
            if isinstance(node, ast.Set):
                return "{" + ", ".join(items) + "}" if items else "set()"
            if isinstance(node, ast.Tuple):
                return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"
            return f"[{', '.join(items)}]"
        return repr(self.random.choice(self._neighbours(ast.literal_eval(node))))

    def _rearranged(self, items: list[str]) -> list[str]:
        at = self.random.randrange(len(items) or 1)
        dropped, doubled = items[:at] + items[at + 1 :], items[: at + 1] + items[at:]
        return self.random.choice([[], items[:1], items[::-1], dropped, doubled])

    def _changed_call(self, line: str, call: ast.Call, classes: Mapping[str, str]) -> str:
        """Pass one more optional argument, or one less, or another value for an argument."""
        name, parameters = self._callee(call, classes)
        arguments = [text_of(line, argument) for argument in call.args]
        keywords = {given.arg: text_of(line, given.value) for given in call.keywords}
        if parameters:
            position = self.random.randrange(len(parameters))
            parameter = parameters[position]
            values = self._values(name, parameter)
            if {"None", "Optional"} & {*parameter.types} and self.random.random() < 0.3:
                values = ["None"]
            leaves_out = not parameter.is_required and self.random.random() < 0.4
            if position < len(arguments) and parameter.is_positional:
                if leaves_out:
                    del arguments[position:]
                elif values:
                    arguments[position] = self.random.choice(values)
            elif leaves_out and parameter.name in keywords:
                del keywords[parameter.name]
            elif values and parameter.is_keyword:
                keywords[parameter.name] = self.random.choice(values)
        arguments += [f"{key}={value}" for key, value in keywords.items()]
        return f"{text_of(line, call.func)}({', '.join(arguments)})"

    def _neighbours(self, value: Any) -> list[Any]:
        """List values of the same type near to one, with some that the module itself mentions."""
        kind = type(value)
        if kind is bool:
            return [not value]
        if kind in (int, float):
            numbers = self._constants[int] + (self._constants[float] if kind is float else [])
            other = self.random.choice(numbers or [value])
            near = [value + 1, value - 1, -value, value * 2, value // 2, 0, 1, 2]
            near += [other, other, other + 1, other - 1, value + other]
            near += [value + 0.5] if kind is float else []
            limit = min(max(abs(value) * 2, _LARGEST), 10**100)
            return [kind(round(number, 9)) for number in near if abs(number) <= limit]
        if kind in (str, bytes):
            other = self.random.choice(self._constants[kind] or [value])
            edges = [found.start() for found in re.finditer(r"\b|$", as_text(value))]
            at = self.random.choice(edges)
            character = self.random.choice(" Xa0-_.é\n")
            mark = character if kind is str else character.encode()
            cases = [value.upper(), value.lower(), value.title(), value[:0], value[:1]]
            pieces = [value[:at], value[at:], value[:at] + mark + value[at:], value * 2]
            joins = [other, other, other + value, value + other, mark + value, value + mark]
            return [*cases, *pieces, *joins, value[:at] + other + value[at:]]
        return [value]


def _day(found: re.Match[str]) -> date:
    return date(int(found["year"]), int(found["month"]), int(found["day"]))


def _shifted(shift: timedelta, found: re.Match[str]) -> str:
    day = _day(found) + shift
    return f"{found['kind']}({day.year}, {day.month}, {day.day}"


def with_named_arguments(lines: Lines) -> Lines:
    """Name each list, set or dict of the last call, so that a change to it can be seen."""
    line, named = lines[-1], list[str]()
    for argument in reversed(_arguments(line)):
        if isinstance(argument, ast.List | ast.Set | ast.Dict):
            name = f"given{len(named) + 1}"
            named.insert(0, f"{name} = {text_of(line, argument)}")
            line = replaced(line, argument, name)
    return (*lines[:-1], *named, line)


def _arguments(line: str) -> list[ast.expr]:
    """List the positional arguments of a statement's outermost call."""
    return next((node.args for node in variable_parts(line) if isinstance(node, ast.Call)), [])


def _stands_alone(code: str) -> bool:
    """Tell whether some code uses no variable of a recording, whose names end in a number."""
    return all(stem(name) == name for _, name in VARIABLE.findall(code))

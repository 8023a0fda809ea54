"""Inputs that a suite has not tried: its calls, varied, and then made as plain as can be.

A value keeps its type, so that the call still makes sense. Even so, a variation may break what
the module is entitled to assume. It can propose a test, but must never decide a mark.
"""

import ast
import contextlib
import inspect
import re
from calendar import monthrange
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import cached_property, lru_cache, partial
from itertools import product
from random import Random
from types import ModuleType
from typing import Any, NamedTuple

from bugkata.calls.operators import FORMS, natural
from bugkata.calls.steps import VARIABLE, stem, value_of
from bugkata.calls.witness import fewer_statements

Lines = tuple[str, ...]
"""Some statements, as in `Step.code`."""

_LARGEST = 10**6
_ATTEMPTS = 20
_LONGEST_TERM = 90
_DATE = re.compile(r"\b(?P<kind>date|datetime)\((?P<year>\d+), (?P<month>\d+), (?P<day>\d+)")
_NUMBERS, _TEXTS, _LISTS = ["2", "7"], ["'Hello World'", "'hello'"], ["[3, 1, 2]", "['b', 'a']"]
_SAMPLES = {
    **{"int": _NUMBERS, "float": ["2.5"], "bool": ["True", "False"], "str": _TEXTS},
    **{"bytes": ["b'Hello World'"], "Decimal": ["Decimal('2.50')"], "date": ["date(2024, 2, 28)"]},
}
_SEQUENCES = {"list", "List", "Sequence", "Iterable", "Collection"}
_NAMES_OF_TEXT = re.compile(r"name|text|word|str|line|label|title|key|path|url|message|^s$")
_ANY_TYPE = {"Any", "object"}
_PLAIN_TEXTS = ("hello", "Hello World", "a", "")
_PLAIN_NUMBERS = (2, 3, 10, 100, 1000)
_LONGEST_TEXT = 30
_LONGEST_WORD = 15
_MOST_SIGNS = 4
_WORD = re.compile(r"[^\W_]+")
_LITERAL = re.compile(r"""[rb]{0,2}(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(?<![\w.])\d+\.?\d*""")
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


class Varier:
    """Makes variations. The same module, calls and seed always give the same ones."""

    def __init__(self, interface: Interface, tree: ast.Module, recorded: Iterable[str]) -> None:
        self.random = Random(0)
        self._interface = interface
        self._passed: dict[tuple[str, str], list[str]] = defaultdict(list)
        """What the suite has passed, by function and parameter. The function "" stands for any."""
        self._constructions: dict[str, list[str]] = defaultdict(list)
        self._familiar: set[object] = {*_PLAIN_TEXTS, *(text.encode() for text in _PLAIN_TEXTS)}
        """The values that a person has written: those that the suite passes, and our samples."""
        for line in recorded:
            self._note_arguments(line)
            self._familiar.update(value for _, value in _literals(line))
        self._constants: dict[type, list[Any]] = defaultdict(list)
        values = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        for kind, value in dict.fromkeys((type(value), value) for value in values):
            if kind in (int, float) or (
                isinstance(value, str | bytes) and _has_a_plain_shape(value)
            ):
                self._constants[kind].append(value)
        texts = [value for value in [*self._familiar, *values] if isinstance(value, str | bytes)]
        self._words = {word for text in texts for word in _words_in(text)}
        self._words |= {word for text in texts for word in _words_in(_example(_as_text(text)))}
        self._words = {word for word in self._words if len(word) <= _LONGEST_WORD}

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
        if not (nodes := _variable_parts(lines[at])):
            return lines
        node = self.random.choice(nodes)
        line = _replaced(lines[at], node, self._changed(lines[at], node, classes))
        return (*lines[:at], line, *lines[at + 1 :])

    def with_values(self, lines: Lines, values: Iterable[object]) -> Iterator[Lines]:
        """Put each value in the place of each literal of its type, the last call's first."""
        for value in values:
            for at in reversed(range(len(lines))):
                for node, old in _literals(lines[at]):
                    if type(old) is type(value) or (type(old), type(value)) == (float, int):
                        yield _with(lines, at, node, repr(type(old)(value)))

    def simpler(self, lines: list[str]) -> Iterator[list[str]]:
        """Yield some statements with one left out, with less in a call, or with a plainer value."""
        if len(lines) > 1:
            yield lines[:-1]
        yield from fewer_statements(lines)
        for at, line in enumerate(lines):
            for call in (node for node in _variable_parts(line) if isinstance(node, ast.Call)):
                for keyword in call.keywords:
                    others = [each for each in call.keywords if each is not keyword]
                    shorter = ast.unparse(ast.Call(call.func, call.args, others))
                    yield list(_with(lines, at, call, shorter))
        for at, line in enumerate(lines):
            for node, value in _literals(line):
                for plainer in self._plainer(value):
                    yield list(_with(lines, at, node, repr(plainer)))

    def is_readable(self, lines: Iterable[str]) -> bool:
        """Tell whether a person might have written every value in some statements."""
        return all(self._is_readable(value) for line in lines for _, value in _literals(line))

    def is_familiar(self, value: object) -> bool:
        return value in self._familiar

    def _is_readable(self, value: object) -> bool:
        if not isinstance(value, str | bytes) or value in self._familiar:
            return True
        words = [word for word in _words_in(value) if len(word) > 1 and not word.isdigit()]
        return _has_a_plain_shape(value) and self._words.issuperset(words)

    def _plainer(self, value: Any) -> list[object]:
        if type(value) is int and value not in self._familiar:
            return [number for number in _PLAIN_NUMBERS if abs(value) > max(number, 10)]
        if not isinstance(value, str | bytes) or _as_text(value) in _PLAIN_TEXTS:
            return []
        if value in self._familiar and len(value) <= _LONGEST_TEXT:
            return []
        plain = [text if isinstance(value, str) else text.encode() for text in _PLAIN_TEXTS]
        if self._is_readable(value):
            return [*plain]
        half = len(value) // 2
        parts = [value[:half], value[half:], value[:-1], value[1:]]
        return [*plain, *(part for part in parts if part != value)]

    def with_wrong_type(self, lines: Lines) -> Lines:
        """Give the last call an argument of any type, as a test of its input checks would."""
        if not (arguments := _arguments(lines[-1])):
            return lines
        wrong = self.random.choice(_WRONG_TYPES)
        return (*lines[:-1], _replaced(lines[-1], self.random.choice(arguments), wrong))

    def with_month_ends(self, lines: Lines) -> Iterator[Lines]:
        """Move the dates of the last call to the end of each month, or a term of days before it.

        The months of 2024 end on every day of the week, and one of them on a leap day.
        """
        if not (first := _DATE.search(lines[-1])):
            return
        terms = [number for number in self._constants[int] if 0 < number <= _LONGEST_TERM]
        ends = [date(2024, month, monthrange(2024, month)[1]) for month in range(1, 13)]
        for term, end in product([0, *sorted(terms, reverse=True)], ends):
            with contextlib.suppress(ValueError, OverflowError):  # A date may not exist.
                shift = end - timedelta(days=term) - _day(first)
                yield (*lines[:-1], _DATE.sub(partial(_shifted, shift), lines[-1]))

    def _note_arguments(self, line: str) -> None:
        for call in _variable_parts(line):
            if not isinstance(call, ast.Call):
                continue
            name, parameters = self._callee(call, {})
            given = [(each.name, node) for each, node in zip(parameters, call.args, strict=False)]
            for parameter, node in given + [(each.arg or "", each.value) for each in call.keywords]:
                self._passed[name, parameter].append(_text(line, node))
                if _stands_alone(_text(line, node)):
                    self._passed["", parameter].append(_text(line, node))
            if name in self._interface.methods and _stands_alone(_text(line, call)):
                self._constructions[name].append(_text(line, call))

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
        for parameter in (each for each in signature if each.is_required):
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
        elif not {"dict", "Dict", "Mapping", "Callable", "tuple", "set", "type"}.isdisjoint(
            parameter.types
        ) or not _SEQUENCES.isdisjoint(parameter.types):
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
            items = [f"{_text(line, key)}: {_text(line, value)}" for key, value in pairs if key]
            return "{" + ", ".join(self._rearranged(items)) + "}"
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            items = self._rearranged([_text(line, item) for item in node.elts])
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
        arguments = [_text(line, each) for each in call.args]
        keywords = {each.arg: _text(line, each.value) for each in call.keywords}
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
        return f"{_text(line, call.func)}({', '.join(arguments)})"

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
            return [kind(round(each, 9)) for each in near if abs(each) <= limit]
        if kind in (str, bytes):
            other = self.random.choice(self._constants[kind] or [value])
            edges = [found.start() for found in re.finditer(r"\b|$", _as_text(value))]
            at = self.random.choice(edges)
            character = self.random.choice(" Xa0-_.é\n")
            mark = character if kind is str else character.encode()
            cases = [value.upper(), value.lower(), value.title(), value[:0], value[:1]]
            cuts = [value[:at], value[at:], value[:at] + mark + value[at:], value * 2]
            joins = [other, other, other + value, value + other, mark + value, value + mark]
            return [*cases, *cuts, *joins, value[:at] + other + value[at:]]
        return [value]


def _day(found: re.Match[str]) -> date:
    return date(int(found["year"]), int(found["month"]), int(found["day"]))


def _shifted(shift: timedelta, found: re.Match[str]) -> str:
    day = _day(found) + shift
    return f"{found['kind']}({day.year}, {day.month}, {day.day}"


def values_near(code: str) -> list[object]:
    """List the values that some code mentions, and so may treat apart, with their neighbours."""
    values: list[object] = []
    for token in _LITERAL.findall(code):
        match value_of(token):
            case int() | float() as number:
                values += [number, number + 1, number - 1]
            case str(text) if text is not token and not text.startswith("XX"):  # Not mutmut's.
                example = _example(text)
                values += [example, example.title(), example.upper()]
            case bytes(data) if not data.startswith(b"XX"):
                values.append(data)
    return [value for _, value in dict.fromkeys((type(value), value) for value in values)]


def _example(pattern: str) -> str:
    """Guess a text that a regular expression matches. Any other text stays much as it is."""
    if not re.search(r"[(\[^$\\]", pattern):
        return pattern
    text = re.sub(r"\(\?[a-z]+\)|\?:|\\[bAZ\d]|\[\^[^]]*]", "", pattern)
    text = re.sub(r"\[(.)[^]]*]", r"\1", text.replace("\\d", "1").replace("\\w", "a"))
    return re.sub(r"\|[^()]*|[()^$?*+\\]", "", text.replace("\\s", " "))


def _has_a_plain_shape(value: str | bytes) -> bool:
    text = _as_text(value).replace("\n", " ").replace("\t", " ")
    signs = re.findall(r"[^\w ]", text)
    return len(text) <= _LONGEST_TEXT and text.isprintable() and len(signs) <= _MOST_SIGNS


def _words_in(value: str | bytes) -> list[str]:
    return _WORD.findall(_as_text(value).lower())


def _as_text(value: str | bytes) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


@lru_cache(maxsize=20_000)
def _literals(line: str) -> list[tuple[ast.expr, Any]]:
    """List the numbers and the strings in a statement, with their values. A date has none."""
    calls = [node for node in _variable_parts(line) if isinstance(node, ast.Call)]
    in_dates = [part for call in calls if _DATE.match(_text(line, call)) for part in call.args]
    literals = [n for n in _variable_parts(line) if isinstance(n, ast.Constant | ast.UnaryOp)]
    nodes = [node for node in literals if node not in in_dates]
    values = [(node, value_of(ast.unparse(node))) for node in nodes]
    return [(node, value) for node, value in values if type(value) in (int, float, str, bytes)]


def _with(lines: Sequence[str], at: int, node: ast.expr, text: str) -> Lines:
    return (*lines[:at], _replaced(lines[at], node, text), *lines[at + 1 :])


def with_named_arguments(lines: Lines) -> Lines:
    """Name each list, set or dict of the last call, so that a change to it can be seen."""
    line, named = lines[-1], list[str]()
    for argument in reversed(_arguments(line)):
        if isinstance(argument, ast.List | ast.Set | ast.Dict):
            name = f"given{len(named) + 1}"
            named.insert(0, f"{name} = {_text(line, argument)}")
            line = _replaced(line, argument, name)
    return (*lines[:-1], *named, line)


@lru_cache(maxsize=20_000)
def _variable_parts(line: str) -> list[ast.expr]:
    """List the calls and the literals in a statement, outer ones first."""
    try:
        nodes = list(ast.walk(ast.parse(line)))
    except (SyntaxError, ValueError, RecursionError):
        return []
    negative = [
        node
        for node in nodes
        if isinstance(node, ast.UnaryOp)
        and isinstance(node.op, ast.USub)
        and isinstance(node.operand, ast.Constant)
    ]
    kinds = (ast.Call, ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict)
    digits = [node.operand for node in negative]
    return [*(node for node in nodes if isinstance(node, kinds) and node not in digits), *negative]


def _arguments(line: str) -> list[ast.expr]:
    """List the positional arguments of a statement's outermost call."""
    return next((node.args for node in _variable_parts(line) if isinstance(node, ast.Call)), [])


def _stands_alone(code: str) -> bool:
    """Tell whether some code uses no variable of a recording, whose names end in a number."""
    return all(stem(name) == name for _, name in VARIABLE.findall(code))


def _text(line: str, node: ast.expr) -> str:
    """Python counts a node's columns in bytes."""
    return line.encode()[node.col_offset : node.end_col_offset].decode()


def _replaced(line: str, node: ast.expr, text: str) -> str:
    data = line.encode()
    return data[: node.col_offset].decode() + text + data[node.end_col_offset :].decode()

"""The values in a test's calls: where they stand, and which of them a person might have written."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from bugkata.calls.steps import value_of
from bugkata.calls.witness import fewer_statements

Lines = tuple[str, ...]
"""Some statements, as in `Step.code`."""

DATE = re.compile(r"\b(?P<kind>date|datetime)\((?P<year>\d+), (?P<month>\d+), (?P<day>\d+)")
_PLAIN_TEXTS = ("hello", "Hello World", "a", "")
_PLAIN_NUMBERS = (2, 3, 10, 100, 1000)
_LONGEST_TEXT = 30
_LONGEST_WORD = 15
_MOST_SIGNS = 4
_WORD = re.compile(r"[^\W_]+")
_LITERAL = re.compile(r"""[rb]{0,2}(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(?<![\w.])\d+\.?\d*""")


class Vocabulary:
    """The values and the words that people have written in a module and in its tests."""

    def __init__(self, tree: ast.Module, recorded: Iterable[str]) -> None:
        self._familiar: set[object] = {*_PLAIN_TEXTS, *(text.encode() for text in _PLAIN_TEXTS)}
        self._familiar.update(value for line in recorded for _, value in _literals(line))
        constants = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        values = [*self._familiar, *constants]
        texts = [as_text(value) for value in values if isinstance(value, str | bytes)]
        words = [word for text in texts for word in _words_in(f"{text} {_example(text)}")]
        self._words = {word for word in words if len(word) <= _LONGEST_WORD}  # The rest are keys.

    def simpler(self, lines: list[str]) -> Iterator[list[str]]:
        """Yield some statements with one left out, with less in a call, or with a plainer value."""
        if len(lines) > 1:
            yield lines[:-1]
        yield from fewer_statements(lines)
        for at, line in enumerate(lines):
            for call in (node for node in variable_parts(line) if isinstance(node, ast.Call)):
                for keyword in call.keywords:
                    others = [given for given in call.keywords if given is not keyword]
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
        """Tell whether the suite passes a value, or it is one of our samples."""
        return value in self._familiar

    def _is_readable(self, value: object) -> bool:
        if not isinstance(value, str | bytes) or value in self._familiar:
            return True
        words = [word for word in _words_in(value) if len(word) > 1 and not word.isdigit()]
        return has_a_plain_shape(value) and self._words.issuperset(words)

    def _plainer(self, value: Any) -> list[object]:
        if type(value) is int and value not in self._familiar:
            return [number for number in _PLAIN_NUMBERS if abs(value) > max(number, 10)]
        if not isinstance(value, str | bytes) or as_text(value) in _PLAIN_TEXTS:
            return []
        if value in self._familiar and len(value) <= _LONGEST_TEXT:
            return []
        plain = [text if isinstance(value, str) else text.encode() for text in _PLAIN_TEXTS]
        if self._is_readable(value):
            return [*plain]
        half = len(value) // 2
        parts = [value[:half], value[half:], value[:-1], value[1:]]
        return [*plain, *(part for part in parts if part != value)]


def with_value(lines: Lines, value: object) -> Iterator[Lines]:
    """Put a value in the place of each literal of its type in turn, the last call's first."""
    for at in reversed(range(len(lines))):
        for node, old in _literals(lines[at]):
            if type(old) is type(value) or (type(old), type(value)) == (float, int):
                yield _with(lines, at, node, repr(type(old)(value)))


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


def has_a_plain_shape(value: str | bytes) -> bool:
    text = as_text(value).replace("\n", " ").replace("\t", " ")
    signs = re.findall(r"[^\w ]", text)
    return len(text) <= _LONGEST_TEXT and text.isprintable() and len(signs) <= _MOST_SIGNS


def _words_in(value: str | bytes) -> list[str]:
    return _WORD.findall(as_text(value).lower())


def as_text(value: str | bytes) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


@lru_cache(maxsize=20_000)
def _literals(line: str) -> list[tuple[ast.expr, Any]]:
    """List the numbers and the strings in a statement, with their values. A date has none."""
    calls = [node for node in variable_parts(line) if isinstance(node, ast.Call)]
    in_dates = [part for call in calls if DATE.match(text_of(line, call)) for part in call.args]
    literals = [n for n in variable_parts(line) if isinstance(n, ast.Constant | ast.UnaryOp)]
    nodes = [node for node in literals if node not in in_dates]
    values = [(node, value_of(ast.unparse(node))) for node in nodes]
    return [(node, value) for node, value in values if type(value) in (int, float, str, bytes)]


def _with(lines: Sequence[str], at: int, node: ast.expr, text: str) -> Lines:
    return (*lines[:at], replaced(lines[at], node, text), *lines[at + 1 :])


@lru_cache(maxsize=20_000)
def variable_parts(line: str) -> list[ast.expr]:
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


def text_of(line: str, node: ast.expr) -> str:
    """Python counts a node's columns in bytes."""
    return line.encode()[node.col_offset : node.end_col_offset].decode()


def replaced(line: str, node: ast.expr, text: str) -> str:
    data = line.encode()
    return data[: node.col_offset].decode() + text + data[node.end_col_offset :].decode()

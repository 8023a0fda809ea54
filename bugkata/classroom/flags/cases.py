"""Reducing recorded calls to cases, which are the same however a suite is named and ordered.

A case is one object's life: how it was made, and each call that could change it. A call of a
function is a case too.
"""

import ast
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby

import msgspec

from bugkata.support import files

_CALL = re.compile(r"(?:(\w+) = )?(?:(\w+)\.)?(\w+)(.*)", re.DOTALL)
_VALUE = re.compile(r"""'[^']*'|"[^"]*"|-?\d[\d.]*|\w+\b(?![=(])""")
_CHANGERS = {"add", "append", "clear", "extend", "insert", "pop", "popleft", "remove", "update"}
_GENERATED = 30
"""A test with more cases than this is taken to generate them, and counts as one."""
_STEPS, _CASES = 12, 400
_BY_CHANCE = 8
"""Two suites of some 16 cases have 2 ** 8 pairs, so one match of this many bits is no surprise."""
_READING_BITS = 3
MOST_BITS = 12

_Call = tuple[str, ...]
"""A function's or method's name, and then the values in its arguments."""


class Case(msgspec.Struct, array_like=True, frozen=True):
    test: str
    text: str
    fingerprints: tuple[int, ...]
    """A hash for each beginning of it, and last for the whole with what was read on the way."""


def bits(fingerprint: int) -> int:
    """Tell how unlikely it is that two suites both hold it, going by its content alone."""
    return fingerprint % 16


@dataclass
class _Life:
    calls: list[_Call]
    lines: list[str]
    readings: set[tuple[int, _Call]] = field(default_factory=set)


class CaseReader:
    def __init__(self, source: str, specification: str) -> None:
        self._changing = _changing_methods(ast.parse(source))
        spans = re.findall(r"`(?:\w+\.)?(\w+)(\([^`\n]*\))`", specification)
        self._quoted = [_call(name, arguments, {}) for name, arguments in spans]
        blocks = specification.split("```")[1::2]
        self._drawn = [Counter(re.findall(r"\d+", block)) + Counter("01") for block in blocks]

    def cases(self, recordings: Mapping[str, Iterable[str]]) -> list[Case]:
        """Read each test's lines of calls. The specification's own examples are left out."""
        found: dict[tuple[int, ...], Case] = {}
        for test, lines in recordings.items():
            own = {
                case.fingerprints: case
                for life in self._lives(lines)
                for case in self._case(test, life)
            }
            if len(own) > _GENERATED:
                longest = max(own, key=lambda fingerprints: (bits(fingerprints[-1]), fingerprints))
                own = {longest: own[longest]}
            found.update(own)
        kept = set(sorted(found, key=lambda fingerprints: fingerprints[-1])[:_CASES])
        return [case for fingerprints, case in found.items() if fingerprints in kept]

    def _lives(self, lines: Iterable[str]) -> list[_Life]:
        lives: list[_Life] = []
        named: dict[str, _Life] = {}
        for line in lines:
            if not (found := _CALL.fullmatch(line)):
                continue
            target, receiver, name, arguments = found.groups()
            call, life = _call(name, arguments, named), named.get(receiver)
            if life and not target and name not in self._changing:
                life.readings.add((len(life.calls), call))
            elif life and not target:
                life.calls.append(call)
                life.lines.append(f"{name}{arguments}")
            else:
                calls, texts = (life.calls, life.lines) if life else ([], [])
                lives.append(_Life([*calls[:_STEPS], call], [*texts[:_STEPS], name + arguments]))
                named.update({target: lives[-1]} if target else {})
        return lives

    def _case(self, test: str, life: _Life) -> Iterator[Case]:
        starts = [life.calls[:n] for n in range(1, min(len(life.calls), _STEPS) + 1)]
        if own := [calls for calls in starts if not self._is_example(calls)]:
            whole = _fingerprint(
                [life.calls, sorted(life.readings)], _size(life.calls) + _READING_BITS
            )
            fingerprints = (*(_fingerprint(calls, _size(calls)) for calls in own), whole)
            yield Case(test, "; ".join(life.lines[:_STEPS])[:160], fingerprints)

    def _is_example(self, calls: list[_Call]) -> bool:
        """Tell whether the specification quotes or draws the start, and quotes what follows."""
        (name, *values), *rest = calls
        drawn = len(values) > 5 and any(Counter(values) <= block for block in self._drawn)
        if not (drawn or not values or (name, *values) in self._quoted):
            return False
        return any(self._quoted[n : n + len(rest)] == rest for n in range(len(self._quoted) + 1))


def _call(name: str, arguments: str, named: Mapping[str, _Life]) -> _Call:
    """Keywords and brackets are dropped, and an object stands as its own calls so far."""
    values = _VALUE.findall(arguments[:2000])
    return (
        name,
        *(files.digest(repr(named[v].calls[:_STEPS]))[:8] if v in named else v for v in values),
    )


def _size(calls: list[_Call]) -> float:
    """Estimate the bits that it takes to choose these calls. A run of one value is one choice."""
    choices = [value for _, *values in calls for value, _ in groupby(values)]
    small = sum(math.log2(2 + int(v)) / 2 if v.isdecimal() and len(v) < 4 else 3 for v in choices)
    return 1.5 * (len(calls) - 1) + small


def _fingerprint(content: object, size: float) -> int:
    surprise = min(max(round(size) - _BY_CHANCE, 0), MOST_BITS)
    return int(files.digest(repr(content))[:12], 16) * 16 + surprise


def _changing_methods(tree: ast.Module) -> set[str]:
    """Name the functions that store into an object, or that call one that does."""
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    changing: set[str] = set()

    def changes(node: ast.AST) -> bool:
        match node:
            case (
                ast.Attribute(ctx=ast.Store() | ast.Del())
                | ast.Subscript(ctx=ast.Store() | ast.Del())
            ):
                return True
            case ast.Call(ast.Attribute(holder, name)):
                return name in changing or (name in _CHANGERS and not isinstance(holder, ast.Name))
        return False

    while more := {f.name for f in functions if any(map(changes, ast.walk(f)))} - changing:
        changing |= more
    return changing

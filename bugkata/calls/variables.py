"""The variables in recorded statements: `box1`, or `test3.box1` if an earlier test made it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from bugkata.calls.steps import MADE

_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
VARIABLE = re.compile(rf"{_STRING}|(?<![\w.])(?:test(\d+)\.)?([^\W\d]\w*)")
"""Gives the earlier test's number, if any, and a name. A string matches too, and gives neither."""


def assigned(statements: Iterable[str]) -> list[str]:
    """List the variables that some statements set, in order."""
    return list(dict.fromkeys(made[1] for each in statements if (made := MADE.match(each))))


def renamed(code: str, names: Mapping[str, str]) -> str:
    return VARIABLE.sub(lambda found: names.get(found[0], found[0]), code)


def stem(name: str) -> str:
    return name.rstrip("0123456789_")


def numbered_from_one(statements: Iterable[str]) -> dict[str, str]:
    """Give new names for an excerpt of a long test, so that its `box7` becomes `box1`."""
    names, counts = {}, Counter[str]()
    for name in assigned(statements):
        counts[stem(name)] += 1
        names[name] = f"{stem(name)}{counts[stem(name)]}"
    return names

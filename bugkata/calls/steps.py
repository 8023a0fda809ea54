"""A recording: lines of Python that call a module, each with the answer that it got.

Its variables are named like `box1`, or `test3.box1` if an earlier test made the object.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from itertools import chain, repeat
from typing import Annotated, NamedTuple

import msgspec


class Raised(msgspec.Struct, frozen=True, array_like=True, gc=False):
    kinds: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    """The names of the exception's class and of its bases."""
    message: str
    details: str = ""
    """Its arguments, attributes and cause."""
    worded: bool = False
    """The rules fix its message."""


Answer = str | Raised
"""What a call gave: a value, written as Python, or an exception."""

ANY = "..."
"""Stands for a result that the rules leave open."""
MADE = re.compile(r"(\w+) = ")
"""Matches the start of a step that gives a name to its result."""
HANG = "<hang>"
"""The kind of `Raised` for a call that never returns. Its message lists the lines under way."""


class Step(msgspec.Struct, frozen=True, array_like=True, gc=False):
    code: str
    """One statement, such as `board1.move(0, 2)` or `board1 = MancalaBoard()`."""
    answer: Answer
    readings: str = ""
    """Expressions, one a line, that show the state of every object after the statement."""
    state: tuple[Answer, ...] = ()
    changed: tuple[tuple[str, str], ...] = ()
    """Each list, set or dict that the call was given and changed, before and after."""


Reply = tuple[Answer, tuple[Answer, ...]]
"""Another module's answer to a step, and its state."""


class Difference(NamedTuple):
    step: int
    reading: str
    """The expression that gave a wrong value, or "" for the statement's own answer."""
    expected: Answer
    actual: Answer
    wrong: tuple[str, ...] = ()
    """Every reading that is wrong after the statement."""


def digest(parts: Iterable[object]) -> int:
    text = repr(list(parts)).encode(errors="backslashreplace")
    return int.from_bytes(blake2b(text, digest_size=7).digest())


def hangs(answer: Answer) -> bool:
    return isinstance(answer, Raised) and answer.kinds[:1] == (HANG,)


def value_of(answer: Answer) -> object:
    """Read an answer back. One that is no literal stays as it is."""
    try:
        return ast.literal_eval(answer) if isinstance(answer, str) else answer
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return answer


def agrees(expected: Answer, actual: Answer) -> bool:
    """Compare as a fair test would: 1 is not True, but 1.0 is 1, and an error's wording is open."""
    if isinstance(expected, Raised) or isinstance(actual, Raised):
        if not (isinstance(expected, Raised) and isinstance(actual, Raised)):
            return False
        is_worded = not expected.worded or expected.message == actual.message
        return is_worded and expected.kinds[0] in actual.kinds
    if expected in (actual, ANY) or expected[:1] == actual[:1] == "<":
        return True
    if expected in ("None", "True", "False"):
        return False
    one, other = value_of(expected), value_of(actual)
    return one is not expected and other is not actual and one == other


def first_difference(steps: Iterable[Step], replies: Iterable[Reply]) -> Difference | None:
    """Find the first reply that the rules do not allow. One that is missing counts as a hang."""
    replies = chain(replies, repeat((Raised((HANG,), ""), ())))
    for number, (step, (answer, state)) in enumerate(zip(steps, replies, strict=False)):
        if answer != step.answer and not agrees(step.answer, answer):
            return Difference(number, "", step.answer, answer)
        if state != step.state:
            rows = zip(
                step.readings.split("\n"), step.state, chain(state, repeat("")), strict=False
            )
            if wrong := [row for row in rows if row[1] != row[2] and not agrees(*row[1:])]:
                return Difference(number, *wrong[0], tuple(row[0] for row in wrong))
    return None


_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
VARIABLE = re.compile(rf"{_STRING}|(?<![\w.])(?:test(\d+)\.)?([^\W\d]\w*)")
"""Gives the earlier test's number, if any, and a name. A string matches too, and gives neither."""


def assigned(statements: Iterable[str]) -> list[str]:
    """List the variables that some statements set, in order."""
    return list(
        dict.fromkeys(made[1] for statement in statements if (made := MADE.match(statement)))
    )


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

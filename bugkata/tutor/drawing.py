"""Pictures of an object's state around a call, for a kata that has a drawing.py.

That file lists READINGS, the calls that show the state, and has `draw(state)`, which is given
their values. So the learner's code is only asked questions, and its own drawing is not relied on.
"""

import re
from collections.abc import Mapping
from itertools import pairwise, zip_longest
from types import ModuleType
from typing import NamedTuple

from bugkata.calls.comparer import Candidate, in_process
from bugkata.calls.player import load
from bugkata.calls.scenarios import compiled
from bugkata.calls.steps import Answer, Raised, Step, value_of
from bugkata.kata.manifest import Kata
from bugkata.support import files
from bugkata.support.problem import Problem

FILE = "drawing.py"
UNKNOWN = "?"

_MOST_CALLS = 200
_SUBJECT = re.compile(r"(?:\w+ = )?(\w+)\.|(\w+) = ")
_WORD_OR_SIGN = re.compile(r"\w+|\W")

Readings = dict[str, object]


class Span(NamedTuple):
    text: str
    marked: bool


class Picture(NamedTuple):
    label: str
    rows: list[list[Span]]


class Artist:
    """Each method is given some statements, and draws the object that the last of them uses."""

    def __init__(self, kata: Kata) -> None:
        self._path = kata.folder / FILE
        self._supplied: ModuleType | None = None
        if self._path.is_file():
            try:
                self._supplied = load("drawing", compiled("drawing", files.read_text(self._path)))
                self._calls = list(self._supplied.READINGS)
            except Exception as error:
                raise self._problem(error) from error

    def wrong_code(self, lines: list[str], correct: ModuleType, code: Candidate) -> list[Picture]:
        """Draw what the learner's code made of a call, unless it left the state right."""
        before, right = self._around_last(in_process(lambda: correct), lines)
        own = self._around_last(code, lines)[1] if right else {}
        if not own or self._draw(own) == self._draw(right):
            return []
        return self._pictures(before, right, "After, by your code", own)

    def wrong_test(
        self, lines: list[str], correct: ModuleType, expected: Mapping[str, object]
    ) -> list[Picture]:
        """Draw what the rules make of a call, beside the readings that a test `expected`."""
        before, right = self._around_last(in_process(lambda: correct), lines)
        if not right:
            return []
        believed = {call: expected.get(call, value) for call, value in right.items()}
        return self._pictures(before, right, "Your test expects", believed)

    def last_change(self, lines: list[str], code: Candidate) -> list[Picture]:
        """Draw the last call that changed the object in the learner's code. That needs no rules."""
        states = self._states(code, lines, len(lines)) if len(lines) <= _MOST_CALLS else []
        drawn = [self._draw(state) for state in states if state]
        for before, after in reversed(list(pairwise(drawn))):
            if before != after:
                return [
                    Picture("Before", marked(before, before)),
                    Picture("After, by your code", marked(after, before)),
                ]
        return [Picture("By your code", marked(text, text)) for text in drawn[-1:]]

    def _pictures(
        self, before: Readings, right: Readings, label: str, other: Readings
    ) -> list[Picture]:
        pictures, by_rules, by_other = [], self._draw(right), self._draw(other)
        if before:
            text = self._draw(before)
            pictures.append(Picture("Before", marked(text, text)))
        pictures.append(Picture("After, by the rules", marked(by_rules, by_other)))
        if by_other != by_rules:
            pictures.append(Picture(label, marked(by_other, by_rules)))
        return pictures

    def _around_last(self, module: Candidate, lines: list[str]) -> tuple[Readings, Readings]:
        """Read the object before the last statement, and after it."""
        states: list[Readings] = [{}, {}, *self._states(module, lines, 2)]
        return states[-2], states[-1]

    def _states(self, module: Candidate, lines: list[str], count: int) -> list[Readings]:
        """Read the object after each of the last `count` statements."""
        subject = _SUBJECT.match(lines[-1]) if lines else None
        if not (self._supplied and subject):
            return []
        readings = "\n".join(f"{subject[1] or subject[2]}.{call}" for call in self._calls)
        steps = [Step(line, "") for line in lines[:-count]]
        steps += [Step(line, "", readings) for line in lines[-count:]]
        replies = next(iter(module([steps], 1)), [])
        if len(replies) != len(steps):
            return []
        return [self._values(answers) for _, answers in replies[-count:]]

    def _values(self, answers: tuple[Answer, ...]) -> Readings:
        """Give nothing if none of the object can be read."""
        unread = [isinstance(answer, Raised) for answer in answers]
        if len(answers) != len(self._calls) or all(unread):
            return {}
        values = [UNKNOWN if isinstance(answer, Raised) else value_of(answer) for answer in answers]
        return dict(zip(self._calls, values, strict=True))

    def _draw(self, state: Readings) -> str:
        assert self._supplied
        try:
            return str(self._supplied.draw(state))
        except Exception as error:
            raise self._problem(error) from error

    def _problem(self, error: Exception) -> Problem:
        return Problem(f"The kata's {self._path} raises {error!r}. Its author must correct that.")


def marked(text: str, other: str) -> list[list[Span]]:
    """Split a picture into rows, and mark each word or sign that differs from the other's."""
    rows = []
    for row, other_row in zip_longest(text.splitlines(), other.splitlines(), fillvalue=""):
        others = {found.span(): found[0] for found in _WORD_OR_SIGN.finditer(other_row)}
        spans: list[Span] = []
        for found in _WORD_OR_SIGN.finditer(row):
            differs = not found[0].isspace() and others.get(found.span()) != found[0]
            if spans and spans[-1].marked == differs:
                spans[-1] = Span(spans[-1].text + found[0], differs)
            else:
                spans.append(Span(found[0], differs))
        rows.append(spans)
    return rows

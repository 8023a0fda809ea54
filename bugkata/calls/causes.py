"""Telling the bugs of a module apart, so that one bug with many effects is reported once.

A wrong call is known by the lines that the correct code runs for it, and by what comes out wrong.
A cause is a line on which calls seldom go right, together with such a symptom. An unexpected
exception needs no line: one kind of exception from one function is taken to be one bug.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from bugkata.calls.player import Player
from bugkata.calls.scenarios import called
from bugkata.calls.steps import Difference, Raised
from bugkata.support import limits

OWN_ANSWER = ""
"""The symptom of a call whose own answer is wrong."""

_NO_LINE = 0
# Each line is taken to have had this many right calls, so that a few wrong ones prove little.
_ASSUMED_RIGHT = 3


class Signature(NamedTuple):
    """What a wrong call is known by."""

    lines: frozenset[int]
    symptoms: frozenset[str]
    crash: str = ""
    """The function that raised an exception where none was due, and the kind of exception."""


class Cause(NamedTuple):
    line: int
    symptom: str
    crash: str = ""

    def explains(self, call: Signature) -> bool:
        if self.crash or call.crash:
            return self.crash == call.crash
        return self.line in call.lines and self.symptom in call.symptoms


def symptoms(difference: Difference) -> frozenset[str]:
    """Name the methods whose readings are wrong after a call."""
    names = (each.partition("(")[0].rpartition(".")[2] for each in difference.wrong)
    return frozenset(names) or frozenset([OWN_ANSWER])


def crash(lines: Sequence[str], difference: Difference) -> str:
    if not isinstance(difference.actual, Raised) or isinstance(difference.expected, Raised):
        return ""
    _, function = called(difference.reading or lines[difference.step])
    return f"{function} {difference.actual.kinds[0]}"


def likeliest(wrong: list[Signature], right: Counter[frozenset[int]], known: list[Cause]) -> Cause:
    """Find a cause of some wrong calls. `right` counts the right calls by the lines they run."""
    for call in wrong:
        if call.crash:
            return Cause(_NO_LINE, min(call.symptoms), call.crash)
    line = _most_suspect(wrong, right, {cause.line for cause in known})
    common = Counter(name for call in wrong if line in call.lines for name in sorted(call.symptoms))
    return Cause(line, common.most_common(1)[0][0])


def _most_suspect(
    wrong: Iterable[Signature], right: Counter[frozenset[int]], explained: set[int]
) -> int:
    """Find the line on which the largest share of calls goes wrong."""
    failed, passed = Counter(line for call in wrong for line in call.lines), Counter[int]()
    for lines, number in right.items():
        if explained.isdisjoint(lines):
            passed.update(dict.fromkeys(lines, number))
    return max(sorted(failed), key=lambda n: failed[n] / (failed[n] + passed[n] + _ASSUMED_RIGHT))


class LineTracer:
    def __init__(self, module: ModuleType) -> None:
        self._player, self._space = Player(module), vars(module)

    def lines(self, statements: Sequence[str], first: int = 0) -> list[frozenset[int]]:
        """Give the lines of the module that each statement runs, from the `first` on."""
        self._player.next_scenario()
        with self._player.timed(limits.TEST_SECONDS):
            for statement in statements[:first]:
                self._player.play(statement)
            return list(map(self._trace, statements[first:]))
        return [frozenset([_NO_LINE])]

    def _trace(self, statement: str) -> frozenset[int]:
        lines, earlier = set[int](), sys.gettrace()

        def note(frame: FrameType, *_: object) -> Any:
            lines.add(frame.f_lineno)
            return note

        sys.settrace(lambda frame, *_: note if frame.f_globals is self._space else None)
        try:
            self._player.play(statement)
        finally:
            sys.settrace(earlier)
        return frozenset(lines or [_NO_LINE])

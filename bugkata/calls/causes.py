"""Telling the faults of a module apart, so that the echoes of one are not taken for more.

A wrong call is known by the lines that the corrected module runs for it, and by what comes out
wrong. A cause is a line on which calls seldom go right, together with such a symptom.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from bugkata.calls.player import Player
from bugkata.calls.steps import Difference
from bugkata.support import limits

_NO_LINE = 0
# A line needs more than a few wrong calls to look guilty.
_DOUBT = 3


class Mark(NamedTuple):
    """What a wrong call is known by."""

    lines: frozenset[int]
    symptoms: frozenset[str]


class Cause(NamedTuple):
    line: int
    symptoms: frozenset[str]

    def explains(self, mark: Mark) -> bool:
        return self.line in mark.lines and not self.symptoms.isdisjoint(mark.symptoms)


def symptoms(difference: Difference) -> frozenset[str]:
    """Name the methods whose readings are wrong. "" stands for the call's own answer."""
    names = (each.partition("(")[0].rpartition(".")[2] for each in difference.wrong)
    return frozenset(names) or frozenset([""])


def guiltiest(wrong: Iterable[Mark], right: Counter[frozenset[int]], known: list[Cause]) -> int:
    """Find the line on which the largest share of calls goes wrong."""
    failed = Counter(line for mark in wrong for line in mark.lines)
    passed, taken = Counter[int](), {cause.line for cause in known}
    for lines, number in right.items():
        if taken.isdisjoint(lines):
            passed.update(dict.fromkeys(lines, number))
    return max(sorted(failed), key=lambda n: failed[n] / (failed[n] + passed[n] + _DOUBT))


class Tracer:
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

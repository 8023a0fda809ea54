"""Deciding which bugs a learner's code started with.

Only the instructor can say what was dealt, since a learner can edit their own files. Those files
serve to notice a deal that the instructor has not stated, or has stated wrongly.
"""

import contextlib
import tomllib
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from bugkata.classroom.course import Deal
from bugkata.kata.bugs import Bug, mended
from bugkata.kata.manifest import Kata
from bugkata.support import files
from bugkata.support.problem import Problem
from bugkata.tutor import deal, workspace

Tickets = tuple[str, ...]
"""The names by which a workspace knows its dealt bugs, in sorted order."""

_NOT_STATED = (
    "Its code seems to have been dealt, so its fixes cannot be counted until you say which bugs "
    "it had. Give the --deal and --seed that made the handout."
)
_ANOTHER = (
    "Its files seem to come from another deal than the one that it was marked against. "
    "Check the seed. If that is right, the learner did not work on their own handout."
)


class StartingCode(NamedTuple):
    kata: Kata
    """The kata, with the learner's starting code as its buggy code."""
    is_dealt: bool
    doubt: str = ""
    is_stated: bool = True
    """False if only the learner's own files say what was dealt."""
    is_guessed: bool = False
    """The deal was told from the code alone, which does not show the bugs that were fixed."""


class Dealer:
    """Deals again what `start --deal N --seed TEXT` dealt."""

    def __init__(self, kata: Kata, stated: Deal | None) -> None:
        self._kata, self._stated = kata, stated
        self._by_seed: dict[str, Tickets] = {}

    def tickets(self, learner_id: str) -> Tickets:
        if not self._stated:
            return ()
        seed = str(self._stated.seed).replace("{id}", learner_id)
        if seed not in self._by_seed:
            try:
                self._by_seed[seed] = _tickets(deal.choose(self._kata, self._stated.bugs, seed))
            except Problem as problem:
                raise Problem(f"The seed '{seed}' cannot have made a handout. {problem}") from None
        return self._by_seed[seed]


def starting_code(kata: Kata, stated: Tickets, main: Path | None) -> StartingCode:
    """`main` is the learner's main module, if they handed in one."""
    claimed = _in_marker(kata, main) if main else ()
    seen = _in_code(kata, kata.read_code(main)) if main else ()
    if stated:
        differs = (claimed and claimed != stated) or not set(seen) <= set(stated)
        return StartingCode(deal.dealt(kata, stated), True, _ANOTHER if differs else "")
    if claimed or seen:
        dealt = deal.dealt(kata, claimed or seen)
        return StartingCode(dealt, True, _NOT_STATED, is_stated=False, is_guessed=not claimed)
    return StartingCode(kata, False)


def _tickets(bugs: Sequence[Bug]) -> Tickets:
    return tuple(sorted(map(deal.ticket, bugs)))


def _in_marker(kata: Kata, main: Path) -> Tickets:
    """Read the deal that the workspace around the code names, if it is a deal of this kata."""
    with contextlib.suppress(Problem, ValueError, TypeError, KeyError, RecursionError):
        marker = tomllib.loads(files.read_text(main.with_name(workspace.MARKER)))
        return _tickets(deal.dealt(kata, marker["deal"]).inherited)
    return ()


def _in_code(kata: Kata, code: str) -> Tickets:
    """Give the known bugs in code that is, line for line, the correct code with just those bugs."""
    dealable = [bug for bug in kata.bugs if bug.edit and not bug.private]
    sources = [kata.fixed, *(bug.source for bug in dealable)]
    if not set(_lines(code)) <= set(_lines("\n".join(sources))):
        return ()
    hand: list[Bug] = []
    distance = _distance(kata.fixed, code)
    # Add the bug that brings the correct code closest to this code, for as long as one does.
    while distance:
        tried = [(bug, deal.with_bugs(kata.fixed, [*hand, bug])) for bug in dealable]
        distances = [(_distance(source, code), bug) for bug, source in tried if source]
        closer = [pair for pair in distances if pair[0] < distance]
        if not closer:
            return ()
        distance, best = min(closer, key=lambda pair: pair[0])
        hand.append(best)
    return () if _is_partly_fixed(kata, hand) else _tickets(hand)


def _distance(one: str, other: str) -> int:
    """Count the pairs of neighbouring lines that only one of two sources has."""
    ours, theirs = (Counter(pairwise(["", *_lines(source), ""])) for source in (one, other))
    return (ours - theirs).total() + (theirs - ours).total()


def _lines(source: str) -> list[str]:
    return [line.rstrip() for line in source.splitlines() if line.strip()]


def _is_partly_fixed(kata: Kata, hand: list[Bug]) -> bool:
    """Tell whether fixing some bugs of the kata's own buggy code would leave the same code."""
    if not all(bug.inherited for bug in hand):
        return False
    if _lines(deal.with_bugs(kata.fixed, kata.inherited) or "") == _lines(kata.buggy):
        return True
    with contextlib.suppress(Problem):
        return _lines(mended(kata.buggy, kata.inherited)) == _lines(kata.fixed)
    return False

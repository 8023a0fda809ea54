"""Comparing two versions of a source, line by line."""

from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

_CONTEXT = 8


class Change(NamedTuple):
    """The old lines in one range became the new lines in another. Both count from 0."""

    old: range
    new: range


def lines_of(source: str) -> list[str]:
    """Split source as Python does, for which a form feed ends no line."""
    return source.removesuffix("\n").split("\n")


@lru_cache(maxsize=256)
def changes(before: str, after: str) -> tuple[Change, ...]:
    """Search only the stretch that differs, since a bug leaves most of a module as it is."""
    old, new = lines_of(before), lines_of(after)
    head = _alike(old, new)
    tail = _alike(old[head:][::-1], new[head:][::-1])
    head, tail = max(head - _CONTEXT, 0), max(tail - _CONTEXT, 0)
    matcher = SequenceMatcher(None, old[head : -tail or None], new[head : -tail or None], False)
    return tuple(
        Change(range(head + a, head + b), range(head + c, head + d))
        for kind, a, b, c, d in matcher.get_opcodes()
        if kind != "equal"
    )


def diff(before: str, after: str) -> str:
    """Show the changed lines alone, each after - or +."""
    old, new, shown = lines_of(before), lines_of(after), []
    for change in changes(before, after):
        shown += [*(f"-{old[n]}" for n in change.old), *(f"+{new[n]}" for n in change.new)]
    return "\n".join(shown)


def _alike(one: list[str], other: list[str]) -> int:
    """Count the lines with which both begin."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))

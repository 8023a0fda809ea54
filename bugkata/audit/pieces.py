"""The exact piece of text that a mutant changes. Its edit often rewrites much more."""

import re
from typing import NamedTuple

from bugkata.source.edit import Edit

_TOKEN = re.compile(r"\w+|[-+*/%&|^<>=!]+|\s+|.")


class Piece(NamedTuple):
    start: int
    end: int
    """The characters from `start` up to here give way to `new`."""
    new: str


def piece_of(edit: Edit, source: str) -> Piece:
    """Leave out the words and signs at either end that the edit keeps as they are."""
    old, new = _TOKEN.findall(source[edit.start : edit.end]), _TOKEN.findall(edit.new)
    head = _common_start(old, new)
    old, new = old[len(head) :], new[len(head) :]
    tail = _common_start(old[::-1], new[::-1])
    before, after = len("".join(head)), len("".join(tail))
    return Piece(edit.start + before, edit.end - after, edit.new[before : len(edit.new) - after])


def _common_start(one: list[str], other: list[str]) -> list[str]:
    common = []
    for mine, theirs in zip(one, other, strict=False):
        if mine != theirs:
            break
        common.append(mine)
    return common

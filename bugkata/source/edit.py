"""An edit to the text of one file. A mutant is one edit, and a known bug is one or more."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec

_TOKEN = re.compile(r"\w+|[-+*/%&|^<>=!]+|\s+|.")

Origin = Literal[
    "mutmut",  # `mutmut run` makes it too.
    "property",
    "decorated",  # It lies in a function with some other decorator.
    "function",  # In another function that mutmut skips, such as __new__ or one under an `if`.
    "constant",  # In an assignment outside all functions.
    "statement",  # It disables a statement that has no other mutant.
    "top-level",  # In other logic outside all functions.
    "decorator",  # In the arguments of a decorator.
    "mistake",  # It leaves something out, as people do.
    "revert",  # It undoes a change to a function.
    "patch",  # It is a known bug that `audit` was given.
    "given",  # It was not generated: a known bug, another solution or a learner's code.
]


class Edit(msgspec.Struct, frozen=True, array_like=True):
    name: str
    """For one of mutmut's own, as `mutmut results` names it, less the module."""
    origin: Origin
    operator: str
    """The kind of change, such as `number` or `argument.removal`."""
    start: int
    end: int
    """The characters from `start` up to here give way to `new`."""
    new: str
    file: str = ""
    """The path from the project's root."""
    more: "tuple[Edit, ...]" = ()
    """The edits to other files that are part of the same patch."""

    @property
    def parts(self) -> "tuple[Edit, ...]":
        return (self, *self.more)

    @classmethod
    def between(cls, file: str, before: str, after: str) -> "Edit":
        """Make the shortest edit that turns one text into another."""
        start = _common_length(before, after)
        tail = _common_length(before[start:][::-1], after[start:][::-1])
        new = after[start : len(after) - tail]
        return cls("", "given", "", start, len(before) - tail, new, file)

    def apply(self, source: str) -> str:
        return source[: self.start] + self.new + source[self.end :]

    def line(self, source: str) -> int:
        """Give the line of the first character that changes."""
        pairs = zip(source[self.start : self.end], self.new, strict=False)
        shorter = min(self.end - self.start, len(self.new))
        same = next((n for n, (old, new) in enumerate(pairs) if old != new), shorter)
        return source.count("\n", 0, min(self.start + same, max(self.end - 1, self.start))) + 1


def apply_all(files: Mapping[str, str], edits: Sequence[Edit]) -> dict[str, str]:
    """Apply edits that do not overlap. Of two at one place, the first comes first in the text."""
    edited = dict(files)
    for edit in sorted(edits, key=lambda edit: edit.start)[::-1]:
        edited[edit.file] = edit.apply(edited[edit.file])
    return edited


def _common_length(one: str, other: str) -> int:
    """Count the characters with which both texts begin, by bisection."""
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])


class Piece(NamedTuple):
    """The part of an edit that a report shows."""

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

"""Warnings about a suite. Code decides by a notice's kind, never by its wording."""

from typing import Literal, NamedTuple


class Notice(NamedTuple):
    kind: Literal["lint", "unloaded", "never-imports", "left-out", "unconfirmed"]
    text: str

"""What users are told is wrong: the one exception that they see, and warnings about a suite."""

from typing import Literal, NamedTuple


class Problem(Exception):
    """Something the user can put right. Its text names the cause and the next step."""


class Notice(NamedTuple):
    """Code decides by a notice's kind, never by its wording."""

    kind: Literal["lint", "unloaded", "never-imports", "left-out", "unconfirmed"]
    text: str

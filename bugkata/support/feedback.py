"""The kinds of next step, and how much of a kata's answers a reader may be shown."""

from enum import StrEnum
from typing import Literal

StepKind = Literal[
    "repair",
    "hang",
    "red",
    "invalid",
    "incomplete",
    "guard",
    "hunt",
    "strengthen",
    "done",
    "failing",  # In a lab, a test fails and is not graded yet.
    "ungraded",  # In a lab, nothing more can be said without a graded run.
]


class Feedback(StrEnum):
    """Each level shows all that the one before it does."""

    SCORE = "score"
    RULES = "rules"
    FULL = "full"

    @property
    def shows_rules(self) -> bool:
        """The rule and the reason of each miss, and the name of each bug that was caught."""
        return self is not Feedback.SCORE

    @property
    def shows_answers(self) -> bool:
        """The missed bugs' names, edits and witnesses, and the correct code."""
        return self is Feedback.FULL

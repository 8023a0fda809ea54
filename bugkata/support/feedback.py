"""The feedback level: how much of a kata's answers a reader may be shown."""

from enum import StrEnum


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

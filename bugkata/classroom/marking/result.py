"""All that marking finds out about one submission. It holds answers, so no learner may see it."""

import msgspec

from bugkata.classroom.course.rules import Part
from bugkata.classroom.flags.cases import Case
from bugkata.report.shapes import CheckReport, MutationEntry, SurvivorEntry, TestEntry


class BugOutcome(msgspec.Struct, omit_defaults=True):
    caught_by: list[str] = []
    miss: str | None = None
    overlooked_by: list[str] = []
    unconfirmed: bool = False


class Board(msgspec.Struct):
    report: CheckReport
    """At the feedback level `full`."""
    symptoms: list[str | None]
    """What the level `rules` says of each finding."""


class Result(msgspec.Struct):
    message: str | None = None
    """Why the suite could not be graded."""
    over_budget: float | None = None
    """The budget, in seconds, at which marking was stopped."""
    unmarked: list[Part] = []
    """The parts that marking had not finished."""
    tests: list[TestEntry] = []
    bugs: dict[str, BugOutcome] = {}
    line_coverage: float = 0
    branch_coverage: float = 0
    lines_not_run: list[int] = []
    mutation: MutationEntry | None = None
    survivors: list[SurvivorEntry] = []
    board: Board | None = None
    orders: dict[str, str | None] | None = None
    """By defect, whether its test came before its fix. None without a repository."""
    warnings: list[str] = []
    notes: list[str] = []
    """Why a person should look at it."""
    beliefs: dict[str, str] = {}
    """A wrong test's failure, by the rule that it misreads, or by "" if there is none."""
    tampering: list[str] = []
    pasted: list[str] = []
    """The files that hold the code of one of the kata's solutions."""
    cases: list[Case] = []

    def caught(self, bug: str) -> bool:
        return bug in self.bugs and bool(self.bugs[bug].caught_by)

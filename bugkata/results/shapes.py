"""The shape of every JSON report. docs/commands.md describes the fields."""

from typing import Literal, NotRequired, TypedDict

from bugkata.engine.asserted import State
from bugkata.tutor.advice import StepKind

FORMAT_VERSION = 1


class TestEntry(TypedDict):
    id: str
    status: Literal["valid", "invalid", "skipped"]
    reason: str | None
    misreads: str | None


class BugEntry(TypedDict):
    id: str | None
    rule: str
    caught: bool
    caught_by: list[str]
    unconfirmed: bool
    miss: str | None
    overlooked_by: list[str]
    title: str | None
    file: str | None
    line: int | None
    edit: str | None
    witness: str | None


class CoverageEntry(TypedDict):
    line: float
    branch: float


class MutationEntry(TypedDict):
    total: int
    killed: int
    survived: int
    equivalent: int
    score: float


class SurvivorEntry(TypedDict):
    id: str | None
    rule: str
    file: NotRequired[str | None]
    """A class's results that an earlier release stored lack it."""
    line: int | None
    edit: str | None
    witness: str | None


class AdviceEntry(TypedDict):
    catch_nothing: list[str]
    catch_the_same: list[list[str]]
    caught_once: dict[str, str]


class DefectEntry(TypedDict):
    """One of the bugs that the learner's code began with."""

    id: str | None
    rule: str | None
    state: str
    title: str | None
    caught_by: list[str]


class OwnCoverage(TypedDict):
    line: float
    branch: float | None
    condition: float | None


class GoalEntry(TypedDict):
    text: str
    fixed: int
    """The bugs that are fixed and have a test."""
    total: int


class StageEntry(GoalEntry):
    number: int
    count: int
    title: str
    rules: list[str]


class EndingEntry(TypedDict):
    idea: str
    bug: str | None
    test: str | None
    code: str
    full_hints: int
    medal: bool
    next_kata: str | None


class SpanEntry(TypedDict):
    text: str
    marked: bool


class DrawingEntry(TypedDict):
    label: str
    rows: list[list[SpanEntry]]


class HintEntry(TypedDict):
    number: int
    count: int
    text: str
    code: str


class ProgressEntry(TypedDict):
    finished: bool
    goal: GoalEntry
    stage: StageEntry | None
    ending: EndingEntry | None
    correct: bool
    examined: bool
    defects: list[DefectEntry]
    red: list[str]
    step: StepKind
    next: str
    test: str | None
    evidence: list[str]
    example: str | None
    drawings: list[DrawingEntry]
    hints: int
    suspects: list[int]
    suspect_files: list[str]
    suspect_lines: list[str]
    coverage: OwnCoverage | None


class GradeSummary(TypedDict):
    """The fields that `grade` prints even when the suite cannot be graded."""

    format_version: int
    kata: str
    status: Literal["graded", "error"]
    message: str | None
    score: float
    warnings: list[str]
    tests: list[TestEntry]
    bugs: list[BugEntry]
    coverage: CoverageEntry
    mutation: MutationEntry | None


class GradeReport(GradeSummary):
    feedback: str
    caught: int
    known: int
    asserted_coverage: float | None
    condition_coverage: float | None
    rules: dict[str, str]
    survivors: list[SurvivorEntry]
    advice: AdviceEntry | None
    progress: ProgressEntry | None


class FindingEntry(TypedDict):
    rule: str
    message: str | None
    witness: str | None


class CheckReport(TypedDict):
    format_version: int
    kata: str
    correct: bool
    message: str | None
    feedback: str
    inherited: int
    remaining: list[str | None]
    remaining_by_rule: dict[str, int]
    findings: list[FindingEntry]
    unexamined: list[str]
    tampering: list[str]
    rules: dict[str, str]


class KataEntry(TypedDict):
    name: str
    title: str
    teaches: str
    minutes: int
    done: bool
    workspace: str | None


class PathReport(TypedDict):
    format_version: int
    katas: list[KataEntry]
    next: str | None


class CoveredLine(TypedDict):
    file: str
    number: int
    """Its line number in that file."""
    text: str
    statement: bool
    run_by: list[str] | None
    untaken: list[int]
    """The lines to which no test goes on from here. A negative one is a way out of the function."""
    undecided: list[str]
    """The conditions on it that never decided a result, though the line ran."""


class BoardLine(CoveredLine):
    """A line of the learner's own code."""

    rank: int | None
    """Its place among the suspects, from 1."""
    heat: float
    """How suspect it is, from 0 to 1."""


class SourceLine(CoveredLine):
    """A line of the correct code."""

    state: State | None
    unnoticed: str | None
    """An edit that disables the statement and fails no test."""

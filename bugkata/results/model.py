"""The result of every command, as its JSON. Each text and page is written from one of these.

docs/commands.md and docs/audit.md describe the fields.
"""

from pathlib import Path
from typing import Literal, NamedTuple, NotRequired, TypedDict

from bugkata.engine.asserted import State
from bugkata.engine.coverage import Coverage
from bugkata.source.code import Position
from bugkata.source.edit import Edit, Origin
from bugkata.support.feedback import Feedback, StepKind

FORMAT_VERSION = 1

# What `grade` and `audit` have in common.


class TestEntry(TypedDict):
    id: str
    status: Literal["valid", "invalid", "skipped"]
    reason: str | None
    misreads: str | None


class CoverageEntry(TypedDict):
    line: float
    branch: float
    condition: NotRequired[float]
    """Only an audit has it."""


class MutationEntry(TypedDict):
    total: int
    killed: int
    timed_out: NotRequired[int]
    reused: NotRequired[int]
    """Only an audit has these two."""
    survived: int
    equivalent: int
    score: float


class Report(TypedDict):
    """The fields that `grade` and `audit` print even when the suite cannot be judged."""

    format_version: int
    status: Literal["graded", "error"]
    message: str | None
    warnings: list[str]
    tests: list[TestEntry]
    coverage: CoverageEntry
    mutation: MutationEntry | None


def error_report(message: str) -> Report:
    return {
        "format_version": FORMAT_VERSION,
        "status": "error",
        "message": message,
        "warnings": [],
        "tests": [],
        "coverage": {"line": 0, "branch": 0},
        "mutation": None,
    }


# `grade`, `check` and `list`.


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
    from_hint: bool
    """A hint gave a whole test of that bug."""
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


class GradeSummary(Report):
    kata: str
    score: float
    bugs: list[BugEntry]


class GradeReport(GradeSummary):
    feedback: Feedback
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
    feedback: Feedback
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


class OwnLine(CoveredLine):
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


# `audit`.

Kind = Literal["logic", "message", "logging", "typing"]
FunctionState = Literal["unchecked", "partly-checked", "not-run"]


class MutantEntry(TypedDict):
    id: str
    origin: Origin
    file: str
    line: int
    function: str
    edit: str


class KilledEntry(MutantEntry):
    killed_by: str
    timed_out: bool
    caught_by: NotRequired[list[str]]
    """For a patch, every test that fails."""


class RefusedEntry(TypedDict):
    """A patch that could not be tried."""

    id: str
    reason: str


class AuditSurvivorEntry(MutantEntry):
    kind: Kind
    accepted: str | None
    start: Position
    end: Position
    miss: str
    witness: str | None


class ConditionEntry(TypedDict):
    text: str
    start: Position
    end: Position


class FileEntry(TypedDict):
    coverage: CoverageEntry
    asserted_coverage: float
    mutation: MutationEntry
    lines: dict[str, list[int]]
    undecided: list[ConditionEntry]


class FunctionEntry(TypedDict):
    file: str
    name: str
    line: int
    state: FunctionState
    killed: int
    gaps: int


class ExemptionsEntry(TypedDict):
    accepted: int
    mutants: int
    no_mutate: dict[str, list[int]]
    no_cover: dict[str, list[int]]
    excluded: list[str]


class SinceEntry(TypedDict):
    ref: str
    commit: str
    lines: dict[str, list[int]]
    refactored: list[str]
    """The changed functions that act as they did, each as FILE::NAME."""


class AuditReport(Report):
    module: str
    interrupted: bool
    confinement: str | None
    since: SinceEntry | None
    asserted_coverage: float | None
    lines: dict[str, list[int]]
    origins: dict[str, MutationEntry]
    files: dict[str, FileEntry]
    functions: list[FunctionEntry]
    exemptions: ExemptionsEntry
    survivors: list[AuditSurvivorEntry]
    killed: list[KilledEntry]
    refused: list[RefusedEntry]


class AuditedFile(NamedTuple):
    """What some formats need to know of a file, beyond what the JSON says."""

    text: str
    coverage: Coverage
    edits: dict[str, Edit]
    """Its mutants, by id."""
    exempt: list[Edit]


class AuditResult(NamedTuple):
    report: AuditReport
    files: dict[str, AuditedFile]
    """By their paths in the report."""
    root: Path
    """The project's folder."""
    options: tuple[str, ...] = ()
    """Those of the command line that it takes to try one of its mutants again."""

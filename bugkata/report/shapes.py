"""The shape of every JSON report. docs/commands.md describes the fields."""

from typing import Literal, TypedDict

from bugkata.judge.asserted import State
from bugkata.report.progress import ProgressEntry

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
    line: int | None
    edit: str | None
    witness: str | None


class AdviceEntry(TypedDict):
    catch_nothing: list[str]
    catch_the_same: list[list[str]]
    caught_once: dict[str, str]


class Summary(TypedDict):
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


class GradeReport(Summary):
    feedback: str
    caught: int
    known: int
    asserted_coverage: float | None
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
    rules: dict[str, str]


class SourceLine(TypedDict):
    number: int
    text: str
    statement: bool
    run_by: list[str] | None
    untaken: list[int]
    state: State | None
    unnoticed: str | None
    """An edit that disables the statement and fails no test."""

"""The shape of an audit's JSON report, which docs/audit.md describes, and the words for its values.

Every format but Stryker's is written from this report.
"""

from typing import Literal, TypedDict

from bugkata.audit.kinds import Kind
from bugkata.grade.grading import MISSES
from bugkata.results.shapes import TestEntry
from bugkata.source.edit import Origin

ORIGINS: dict[Origin, str] = {
    "mutmut": "mutmut's own",
    "property": "in properties",
    "decorated": "in decorated functions",
    "function": "in other functions that mutmut skips",
    "constant": "in constants",
    "top-level": "in top-level logic",
    "decorator": "in the arguments of decorators",
    "statement": "of whole statements",
    "revert": "changed functions, undone",
}
REASONS = {**MISSES, "unknown": "the code runs, and it is not known whether it goes wrong"}
FOLDED_KINDS: dict[Kind, str] = {
    "message": "in messages",
    "logging": "in logging",
    "typing": "in types",
}

FunctionState = Literal["unchecked", "partly-checked", "not-run"]
FUNCTION_STATES: dict[FunctionState, str] = {  # In the order of the ranking.
    "unchecked": "Run, but no change is noticed",
    "partly-checked": "Run, but some changes go unnoticed",
    "not-run": "Never run",
}


class Position(TypedDict):
    line: int
    column: int


class AuditCoverageEntry(TypedDict):
    line: float
    branch: float
    condition: float


class AuditMutationEntry(TypedDict):
    total: int
    killed: int
    timed_out: int
    survived: int
    equivalent: int
    score: float


class MutantEntry(TypedDict):
    id: str
    origin: Origin
    file: str
    line: int
    function: str


class KilledEntry(MutantEntry):
    killed_by: str
    timed_out: bool


class AuditSurvivorEntry(MutantEntry):
    kind: Kind
    accepted: str | None
    edit: str
    start: Position
    end: Position
    miss: str
    witness: str | None


class ConditionEntry(TypedDict):
    text: str
    start: Position
    end: Position


class FileEntry(TypedDict):
    coverage: AuditCoverageEntry
    asserted_coverage: float
    mutation: AuditMutationEntry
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


class AuditReport(TypedDict):
    format_version: int
    module: str
    status: Literal["graded", "error"]
    message: str | None
    warnings: list[str]
    interrupted: bool
    confinement: str | None
    since: SinceEntry | None
    tests: list[TestEntry]
    coverage: AuditCoverageEntry
    asserted_coverage: float | None
    lines: dict[str, list[int]]
    mutation: AuditMutationEntry | None
    origins: dict[str, AuditMutationEntry]
    files: dict[str, FileEntry]
    functions: list[FunctionEntry]
    exemptions: ExemptionsEntry
    survivors: list[AuditSurvivorEntry]
    killed: list[KilledEntry]

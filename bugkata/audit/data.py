"""An audit as plain data. This is the JSON output, which docs/audit.md describes."""

from typing import Literal, TypedDict, get_args

from bugkata.audit.auditing import Audit, Mutant
from bugkata.grade.grading import Miss
from bugkata.judge.asserted import State
from bugkata.report.data import asserted_data, coverage_data
from bugkata.report.shapes import FORMAT_VERSION, CoverageEntry, MutationEntry, TestEntry
from bugkata.source.edit import Origin
from bugkata.support.lines import diff
from bugkata.support.percent import percent

ORIGINS: dict[Origin, str] = {
    "mutmut": "mutmut's own",
    "property": "in properties",
    "decorated": "in decorated functions",
    "function": "in other functions that mutmut skips",
    "constant": "in constants",
    "statement": "of whole statements",
    "top-level": "in top-level logic",
    "decorator": "in the arguments of decorators",
}


class MutantEntry(TypedDict):
    id: str
    origin: Origin
    line: int


class KilledEntry(MutantEntry):
    killed_by: str


class SurvivorEntry(MutantEntry):
    edit: str
    miss: Miss | None
    witness: str | None


class AuditReport(TypedDict):
    format_version: int
    module: str
    status: Literal["graded", "error"]
    message: str | None
    warnings: list[str]
    tests: list[TestEntry]
    coverage: CoverageEntry
    asserted_coverage: float | None
    lines: dict[str, list[int]]
    mutation: MutationEntry | None
    origins: dict[str, MutationEntry]
    survivors: list[SurvivorEntry]
    killed: list[KilledEntry]


def error_data(module: str, message: str) -> AuditReport:
    return {
        "format_version": FORMAT_VERSION,
        "module": module,
        "status": "error",
        "message": message,
        "warnings": [],
        "tests": [],
        "coverage": {"line": 0, "branch": 0},
        "asserted_coverage": None,
        "lines": {},
        "mutation": None,
        "origins": {},
        "survivors": [],
        "killed": [],
    }


def audit_data(audit: Audit) -> AuditReport:
    source, mutants = audit.project.source, audit.mutants
    groups = {origin: [m for m in mutants if m.edit.origin == origin] for origin in ORIGINS}
    return {
        "format_version": FORMAT_VERSION,
        "module": audit.project.path,
        "status": "graded",
        "message": None,
        "warnings": audit.warnings,
        "tests": [
            {"id": test.id, "status": test.status, "reason": test.reason, "misreads": None}
            for test in audit.tests
        ],
        "coverage": coverage_data(audit.coverage),
        "asserted_coverage": asserted_data(audit.states),
        "lines": {
            state: [line for line, its in audit.states.items() if its == state]
            for state in get_args(State)
        },
        "mutation": _mutation(mutants),
        "origins": {origin: _mutation(group) for origin, group in groups.items() if group},
        "survivors": [
            {
                "id": each.edit.name,
                "origin": each.edit.origin,
                "line": each.line,
                "edit": diff(source, each.edit.apply(source)),
                "miss": each.miss,
                "witness": each.witness,
            }
            for each in mutants
            if not each.killed_by
        ],
        "killed": [
            {"id": m.edit.name, "origin": m.edit.origin, "line": m.line, "killed_by": m.killed_by}
            for m in mutants
            if m.killed_by
        ],
    }


def _mutation(mutants: list[Mutant]) -> MutationEntry:
    killed = sum(bool(each.killed_by) for each in mutants)
    return {
        "total": len(mutants),
        "killed": killed,
        "survived": len(mutants) - killed,
        "equivalent": 0,
        "score": percent(killed, len(mutants)),
    }

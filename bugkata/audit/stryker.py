"""An audit in Stryker's report format, which its dashboard and editor plugins read."""

from typing import Literal, NotRequired, TypedDict

from bugkata import __version__
from bugkata.audit.auditing import Audit, Mutant
from bugkata.audit.data import ORIGINS
from bugkata.grade.grading import MISSES


class _Position(TypedDict):
    line: int
    column: int


class _Mutant(TypedDict):
    id: str
    mutatorName: str
    description: str
    replacement: str
    location: dict[str, _Position]
    status: Literal["Killed", "Timeout", "Survived", "NoCoverage"]
    statusReason: NotRequired[str]
    killedBy: NotRequired[list[str]]
    static: bool


class _File(TypedDict):
    language: str
    source: str
    mutants: list[_Mutant]


class StrykerReport(TypedDict):
    schemaVersion: str
    thresholds: dict[str, int]
    framework: dict[str, str]
    files: dict[str, _File]
    testFiles: dict[str, dict[str, list[dict[str, str]]]]


def stryker_data(audit: Audit) -> StrykerReport:
    source = audit.project.source
    tests: dict[str, dict[str, list[dict[str, str]]]] = {}
    for test in audit.tests:
        if test.status == "valid":
            file, _, name = test.id.partition("::")
            tests.setdefault(file, {"tests": []})["tests"].append({"id": test.id, "name": name})
    mutants = [_mutant(each, source) for each in audit.mutants]
    return {
        "schemaVersion": "2.0",
        "thresholds": {"high": 80, "low": 60},  # Stryker's own defaults.
        "framework": {"name": "bugkata", "version": __version__},
        "files": {audit.project.path: {"language": "python", "source": source, "mutants": mutants}},
        "testFiles": tests,
    }


def _mutant(mutant: Mutant, source: str) -> _Mutant:
    edit = mutant.edit
    entry: _Mutant = {
        "id": edit.name,
        "mutatorName": edit.operator,
        "description": ORIGINS[edit.origin],
        "replacement": edit.new,
        "location": {"start": _position(source, edit.start), "end": _position(source, edit.end)},
        "status": "NoCoverage" if mutant.miss == "not-reached" else "Survived",
        "static": edit.origin == "constant",
    }
    if mutant.miss:
        entry["statusReason"] = f"{mutant.miss}: {MISSES[mutant.miss]}."
    elif mutant.trial.timed_out:
        entry["status"] = "Timeout"
    elif mutant.killed_by:
        entry["status"], entry["killedBy"] = "Killed", [mutant.killed_by]
    return entry


def _position(source: str, offset: int) -> _Position:
    """Count from 1, and columns in UTF-16 units, as the viewers' JavaScript does."""
    before = source[source.rfind("\n", 0, offset) + 1 : offset]
    column = len(before.encode("utf-16-le", "replace")) // 2 + 1
    return {"line": source.count("\n", 0, offset) + 1, "column": column}

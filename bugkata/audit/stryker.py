"""An audit in Stryker's report format, which its dashboard and editor plugins read."""

from typing import Literal, NotRequired, TypedDict

from bugkata import __version__
from bugkata.audit.plan import Plan
from bugkata.audit.shapes import ORIGINS, REASONS, Position
from bugkata.audit.verdicts import Audit, JudgedMutant
from bugkata.source.code import SourceFile
from bugkata.source.edit import Edit


class _Mutant(TypedDict):
    id: str
    mutatorName: str
    description: str
    replacement: str
    location: dict[str, Position]
    status: Literal["Killed", "Timeout", "Survived", "NoCoverage", "Ignored"]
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


def stryker_data(audit: Audit, plan: Plan) -> StrykerReport:
    tests: dict[str, dict[str, list[dict[str, str]]]] = {}
    for test in audit.tests:
        if test.status == "valid":
            file, _, name = test.id.partition("::")
            tests.setdefault(file, {"tests": []})["tests"].append({"id": test.id, "name": name})
    files: dict[str, _File] = {}
    for file, its in plan.files.items():
        exempt = [_exempt(edit, its.source) for edit in its.exempt]
        files[file] = {"language": "python", "source": its.source.text, "mutants": exempt}
    for mutant in audit.mutants:
        file = mutant.edit.file
        files[file]["mutants"].append(_judged(mutant, plan.files[file].source))
    if len(files) > 1:  # An id must be unique in the whole report.
        for file in files:
            for entry in files[file]["mutants"]:
                entry["id"] = f"{file}:{entry['id']}"
    return {
        "schemaVersion": "2.0",
        "thresholds": {"high": 80, "low": 60},  # Stryker's own defaults.
        "framework": {"name": "bugkata", "version": __version__},
        "files": {audit.project.shown(file): entry for file, entry in files.items()},
        "testFiles": tests,
    }


def _judged(mutant: JudgedMutant, source: SourceFile) -> _Mutant:
    entry = _mutant(mutant.edit, source)
    if mutant.timed_out:
        entry["status"] = "Timeout"
    elif mutant.killed_by:
        entry["status"], entry["killedBy"] = "Killed", [mutant.killed_by]
    else:
        miss = mutant.miss or "unknown"
        entry["status"] = "NoCoverage" if miss == "not-reached" else "Survived"
        entry["statusReason"] = f"{miss}: {REASONS[miss]}."
    return entry


def _exempt(edit: Edit, source: SourceFile) -> _Mutant:
    entry = _mutant(edit, source)
    entry["id"], entry["statusReason"] = f"{edit.name}_exempt", "pragma: no mutate"
    return entry


def _mutant(edit: Edit, source: SourceFile) -> _Mutant:
    return {
        "id": edit.name,
        "mutatorName": edit.operator,
        "description": ORIGINS[edit.origin],
        "replacement": edit.new,
        "location": {"start": _position(source, edit.start), "end": _position(source, edit.end)},
        "status": "Ignored",
        "static": edit.origin in ("constant", "top-level", "decorator"),
    }


def _position(source: SourceFile, offset: int) -> Position:
    """Count columns in UTF-16 units, as the viewers' JavaScript does."""
    line = source.line_at(offset)
    before = source.text[source.line_start(line) : offset]
    return {"line": line, "column": len(before.encode("utf-16-le", "replace")) // 2 + 1}

"""The report of an audit, from its plan and its verdicts."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import get_args

from bugkata.audit import accepted
from bugkata.audit.kinds import Kinds
from bugkata.audit.plan import FilePlan, Plan
from bugkata.audit.reverts import undone_by
from bugkata.audit.verdicts import Audit, JudgedMutant
from bugkata.engine.asserted import State
from bugkata.engine.coverage import Coverage
from bugkata.results.coverage import asserted_share, condition_share, coverage_entry
from bugkata.results.gaps import ORIGINS, rank
from bugkata.results.model import (
    FORMAT_VERSION,
    AuditedFile,
    AuditReport,
    AuditResult,
    AuditSurvivorEntry,
    CoverageEntry,
    ExemptionsEntry,
    FileEntry,
    KilledEntry,
    MutantEntry,
    MutationEntry,
    SinceEntry,
    error_report,
)
from bugkata.source.code import SourceFile
from bugkata.source.edit import Edit, piece_of
from bugkata.suite.project import Project
from bugkata.support.lines import diff
from bugkata.support.terminal import percent

_NO_COVER = re.compile(r"#\s*pragma[:\s]?\s*no\s*cover", re.IGNORECASE)


def unaudited_report(module: str, message: str) -> AuditReport:
    return {
        **error_report(message),
        "module": module,
        "interrupted": False,
        "confinement": None,
        "since": None,
        "coverage": {"line": 0, "branch": 0, "condition": 0},
        "asserted_coverage": None,
        "lines": {},
        "origins": {},
        "files": {},
        "functions": [],
        "exemptions": {
            "accepted": 0,
            "mutants": 0,
            "no_mutate": {},
            "no_cover": {},
            "excluded": [],
        },
        "survivors": [],
        "killed": [],
        "refused": [],
    }


def early_interruption(module: str) -> AuditResult:
    """Give the result of an audit that was interrupted before it had judged any mutant."""
    report = unaudited_report(module, "")
    report["status"], report["message"], report["interrupted"] = "graded", None, True
    report["mutation"] = {**_mutation([]), "score": 0}
    return AuditResult(report, {}, Path.cwd())


def audit_result(audit: Audit, plan: Plan, entries: list[accepted.AcceptedGap]) -> AuditResult:
    """`entries` are those in the file of accepted survivors."""
    files = {
        audit.project.shown(file): AuditedFile(
            text=planned.source.text,
            coverage=audit.coverage.get(file) or Coverage(set(), set(), {}, set(), {}),
            edits={edit.name: edit for edit in planned.edits},
            exempt=planned.exempt,
        )
        for file, planned in plan.files.items()
    }
    report = _report(audit, plan, entries)
    if audit.interrupted:
        _claim_nothing_untried(report)
    return AuditResult(report, files, audit.project.root)


def _claim_nothing_untried(report: AuditReport) -> None:
    """A share of no mutants is 100 only if there were none to try."""
    parts: list[AuditReport | FileEntry] = [report, *report["files"].values()]
    for part in parts:
        if part["mutation"] and not part["mutation"]["total"]:
            part["mutation"]["score"] = part["asserted_coverage"] = 0


def _report(audit: Audit, plan: Plan, entries: list[accepted.AcceptedGap]) -> AuditReport:
    shown, mutants = audit.project.shown, audit.mutants
    by_file: dict[str, list[JudgedMutant]] = {file: [] for file in plan.files}
    for mutant in mutants:
        by_file[mutant.edit.file].append(mutant)
    measured = [file for file in plan.files if file in audit.coverage]
    coverage = {file: _counted(audit.coverage[file], plan.files[file]) for file in measured}
    states = {file: _states(audit.states[file], coverage[file]) for file in measured}
    files = {
        shown(file): _file(plan.files[file].source, coverage[file], states[file], by_file[file])
        for file in measured
    }
    all_states = [state for file in states.values() for state in file.values()]
    origins = {origin: [m for m in mutants if m.edit.origin == origin] for origin in ORIGINS}
    survivors, killed = _survivors(audit, plan, entries), _killed(audit, plan)
    return {
        "format_version": FORMAT_VERSION,
        "module": audit.project.path,
        "status": "graded",
        "message": None,
        "warnings": audit.warnings,
        "interrupted": audit.interrupted,
        "confinement": audit.confinement or None,
        "since": _since(audit, plan),
        "tests": [
            {"id": test.id, "status": test.status, "reason": test.reason, "misreads": None}
            for test in audit.tests
        ],
        "coverage": _coverage(coverage.values()),
        "asserted_coverage": asserted_share(all_states),
        "lines": next(iter(files.values()))["lines"] if len(files) == 1 else {},
        "mutation": _mutation(mutants),
        "origins": {origin: _mutation(group) for origin, group in origins.items() if group},
        "files": files,
        "functions": rank(survivors, killed),
        "exemptions": _exemptions(audit, plan, survivors),
        "survivors": survivors,
        "killed": killed,
        "refused": [{"id": name, "reason": audit.refused[name]} for name in sorted(audit.refused)],
    }


def _counted(coverage: Coverage, plan: FilePlan) -> Coverage:
    """Where only some lines are audited, only the statements that have one of them count."""
    if plan.lines is None:
        return coverage
    lines = plan.lines
    statements = coverage.statements & set(map(coverage.statement_at, lines))
    return replace(
        coverage,
        statements=statements,
        run_by={line: tests for line, tests in coverage.run_by.items() if line in statements},
        branches={branch for branch in coverage.branches if branch[0] in statements},
        taken={branch for branch in coverage.taken if branch[0] in statements},
        conditions=[c for c in coverage.conditions if c.line in lines],
    )


def _states(states: Mapping[int, State], coverage: Coverage) -> dict[int, State]:
    return {line: state for line, state in states.items() if line in coverage.statements}


def _file(
    source: SourceFile, coverage: Coverage, states: dict[int, State], mutants: list[JudgedMutant]
) -> FileEntry:
    return {
        "coverage": _coverage([coverage]),
        "asserted_coverage": asserted_share(states.values()),
        "mutation": _mutation(mutants),
        "lines": {
            state: [line for line, its in states.items() if its == state]
            for state in get_args(State)
        },
        "undecided": [
            {
                "text": source.text[condition.start : condition.end],
                "start": source.position(condition.start),
                "end": source.position(condition.end),
            }
            for condition in coverage.conditions
            if not condition.decided
        ],
    }


def _coverage(files: Collection[Coverage]) -> CoverageEntry:
    conditions = condition_share(*files)
    return {**coverage_entry(files), "condition": 100.0 if conditions is None else conditions}


def _mutation(mutants: list[JudgedMutant]) -> MutationEntry:
    killed = sum(bool(mutant.killed_by) for mutant in mutants)
    return {
        "total": len(mutants),
        "killed": killed,
        "timed_out": sum(mutant.timed_out for mutant in mutants),
        "reused": sum(mutant.reused for mutant in mutants),
        "survived": len(mutants) - killed,
        "equivalent": 0,
        "score": percent(killed, len(mutants)),
    }


def _mutant(mutant: JudgedMutant, audit: Audit, source: SourceFile) -> MutantEntry:
    edit, line = mutant.edit, mutant.line
    if edit.origin == "revert":
        function = undone_by(edit, source)
        line = line if line in function.lines else function.node.lineno
    return {
        "id": edit.name,
        "origin": edit.origin,
        "file": audit.project.shown(edit.file),
        "line": line,
        "function": source.name_at(line),
        "edit": _diff(edit, audit.project, source),
    }


def _diff(edit: Edit, project: Project, source: SourceFile) -> str:
    """A patch of several files has a heading for each."""
    if edit.more:
        rows = []
        for part in edit.parts:
            text = project.sources[part.file]
            rows += [f"@@ {project.shown(part.file)} @@", diff(text, part.apply(text))]
        return "\n".join(rows)
    piece = piece_of(edit, source.text)
    first, last = source.whole_lines(piece.start, piece.end)
    edited = source.text[first : piece.start] + piece.new + source.text[piece.end : last]
    return diff(source.text[first:last], edited)


def _killed(audit: Audit, plan: Plan) -> list[KilledEntry]:
    listed = []
    for mutant in audit.mutants:
        if mutant.killed_by:
            entry: KilledEntry = {
                **_mutant(mutant, audit, plan.files[mutant.edit.file].source),
                "killed_by": mutant.killed_by,
                "timed_out": mutant.timed_out,
                "caught_by": mutant.caught_by,
            }
            if not mutant.caught_by:
                del entry["caught_by"]
            listed.append(entry)
    return listed


def _survivors(
    audit: Audit, plan: Plan, entries: list[accepted.AcceptedGap]
) -> list[AuditSurvivorEntry]:
    survivors = [mutant for mutant in audit.mutants if not mutant.killed_by]
    matched = accepted.match(entries, plan, [mutant.edit for mutant in survivors])
    kinds = Kinds(audit.project.python)
    listed: list[AuditSurvivorEntry] = []
    for mutant in survivors:
        edit, source = mutant.edit, plan.files[mutant.edit.file].source
        piece, entry = piece_of(edit, source.text), matched.get(edit)
        listed.append(
            {
                **_mutant(mutant, audit, source),
                "kind": kinds.of(edit),
                "accepted": (entry.reason.strip() or accepted.NO_REASON) if entry else None,
                "start": source.position(piece.start),
                "end": source.position(piece.end),
                "miss": mutant.miss or "unknown",
                "witness": mutant.witness,
            }
        )
    return listed


def _since(audit: Audit, plan: Plan) -> SinceEntry | None:
    if plan.change is None:
        return None
    lines = {
        audit.project.shown(file): sorted(its.changed or ()) for file, its in plan.files.items()
    }
    refactored = [
        f"{audit.project.shown(edit.file)}::{undone_by(edit, plan.files[edit.file].source).name}"
        for edit in audit.refactorings
    ]
    ref, commit = plan.change.ref, plan.change.commit
    return {"ref": ref, "commit": commit, "lines": lines, "refactored": refactored}


def _exemptions(audit: Audit, plan: Plan, survivors: list[AuditSurvivorEntry]) -> ExemptionsEntry:
    shown = audit.project.shown
    no_mutate, no_cover = {}, {}
    for file, its in plan.files.items():
        if its.exempt:
            no_mutate[shown(file)] = sorted({edit.line(its.source.text) for edit in its.exempt})
        if lines := _no_cover_lines(its):
            no_cover[shown(file)] = lines
    return {
        "accepted": sum(survivor["accepted"] is not None for survivor in survivors),
        "mutants": sum(len(its.exempt) for its in plan.files.values()),
        "no_mutate": no_mutate,
        "no_cover": no_cover,
        "excluded": sorted(map(shown, audit.project.excluded)),
    }


def _no_cover_lines(plan: FilePlan) -> list[int]:
    if not _NO_COVER.search(plan.source.text):  # Most files need not be split into tokens.
        return []
    lines = [line for line, comment in plan.source.comments.items() if _NO_COVER.search(comment)]
    return [line for line in lines if plan.lines is None or line in plan.lines]

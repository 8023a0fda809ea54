"""A result as plain data, less what the feedback level withholds. This is the JSON output."""

from bugkata.engine.asserted import State
from bugkata.engine.coverage import Coverage
from bugkata.grade.grading import BugResult, Grade
from bugkata.kata.manifest import Kata
from bugkata.results.covered import condition_share, covered_lines
from bugkata.results.progress import progress_data
from bugkata.results.shapes import (
    FORMAT_VERSION,
    AdviceEntry,
    BugEntry,
    CoverageEntry,
    GradeReport,
    GradeSummary,
    MutationEntry,
    SourceLine,
    SurvivorEntry,
)
from bugkata.source.code import SourceFile
from bugkata.support.lines import diff
from bugkata.support.terminal import percent as percent
from bugkata.tutor.progress import Progress


def error_data(kata: str, message: str) -> GradeSummary:
    return {
        "format_version": FORMAT_VERSION,
        "kata": kata,
        "status": "error",
        "message": message,
        "score": 0,
        "warnings": [],
        "tests": [],
        "bugs": [],
        "coverage": {"line": 0, "branch": 0},
        "mutation": None,
    }


def grade_data(grade: Grade, feedback: str, progress: Progress | None = None) -> GradeReport:
    kata, detailed = grade.kata, feedback != "score"
    caught = sum(bool(each.caught_by) for each in grade.bugs)
    source_map, order = SourceFile(kata.fixed), list(kata.rules)
    # Sorted so that a withheld id cannot be told from its place in the list.
    results = sorted(grade.bugs, key=lambda each: (order.index(each.bug.rule), each.miss or ""))
    misreads = grade.misreads if detailed else {}
    return {
        "format_version": FORMAT_VERSION,
        "kata": kata.name,
        "status": "graded",
        "message": None,
        "feedback": feedback,
        "score": percent(caught, len(results)),
        "caught": caught,
        "known": len(results),
        "warnings": [notice.text for notice in grade.warnings],
        "tests": [
            {
                "id": test.id,
                "status": test.status,
                "reason": test.reason
                if (rule := misreads.get(test.id)) is None
                else f"{test.reason}\nIt misreads the rule '{rule}': {kata.rules[rule]}",
                "misreads": rule,
            }
            for test in grade.tests
        ],
        "bugs": [_bug(each, kata, feedback, source_map) for each in results if detailed],
        "rules": kata.rules,
        "coverage": coverage_data(grade.coverage),
        "asserted_coverage": None if grade.states is None else asserted_data(grade.states),
        "condition_coverage": condition_share(grade.coverage),
        "mutation": _mutation(grade),
        "survivors": _survivors(grade, feedback, source_map),
        "advice": _advice(grade) if detailed else None,
        "progress": progress_data(progress, feedback) if progress else None,
    }


def by_rule(bugs: list[BugEntry]) -> dict[str, list[BugEntry]]:
    groups: dict[str, list[BugEntry]] = {}
    for bug in bugs:
        groups.setdefault(bug["rule"], []).append(bug)
    return groups


def coverage_data(coverage: Coverage) -> CoverageEntry:
    return {
        "line": percent(len(coverage.run_by), len(coverage.statements)),
        "branch": percent(len(coverage.taken), len(coverage.branches)),
    }


def asserted_data(states: dict[int, State]) -> float:
    return percent(list(states.values()).count("checked"), len(states))


def source_data(grade: Grade, feedback: str) -> list[SourceLine]:
    """Give the correct code, if the feedback level allows."""
    if feedback != "full":
        return []
    fixed, states = grade.kata.fixed, grade.states or {}
    unnoticed = {edit.line(fixed): diff(fixed, edit.apply(fixed)) for edit in grade.unnoticed}
    return [
        {**line, "state": states.get(number), "unnoticed": unnoticed.get(number)}
        for number, line in covered_lines(grade.kata, fixed, grade.coverage).items()
    ]


def _place(kata: Kata, source_map: SourceFile, source: str) -> tuple[str, int]:
    """Find the file and the line at which a source first differs from the correct code."""
    return kata.place(kata.fixed, source_map.first_line(source))


def _bug(each: BugResult, kata: Kata, feedback: str, source_map: SourceFile) -> BugEntry:
    bug, full = each.bug, feedback == "full"
    named = full or bool(each.caught_by)
    file, line = _place(kata, source_map, bug.source) if full else (None, None)
    return {
        "id": bug.id if named else None,
        "rule": bug.rule,
        "caught": bool(each.caught_by),
        "caught_by": each.caught_by,
        "unconfirmed": each.unconfirmed,
        "miss": each.miss,
        "overlooked_by": each.overlooked_by,
        "title": bug.title if named else None,
        "file": file,
        "line": line,
        "edit": diff(kata.fixed, bug.source) if full else None,
        "witness": kata.test_file(bug.id, bug.witness) if full and bug.witness else None,
    }


def _mutation(grade: Grade) -> MutationEntry | None:
    if grade.mutants is None:
        return None
    real = sum(mutant["finding"] is not None for mutant in grade.mutants)
    killed = real - len(grade.survivors)
    return {
        "total": len(grade.mutants),
        "killed": killed,
        "survived": len(grade.survivors),
        "equivalent": len(grade.mutants) - real,
        "score": percent(killed, real) if real else 0.0,
    }


def _survivors(grade: Grade, feedback: str, source_map: SourceFile) -> list[SurvivorEntry]:
    kata, entries = grade.kata, list[SurvivorEntry]()
    for mutant in grade.survivors:
        finding = mutant["finding"]
        if not finding or feedback == "score":
            continue
        rule, body = finding["rule"], finding["witness"]
        entry = SurvivorEntry(id=None, rule=rule, file=None, line=None, edit=None, witness=None)
        if feedback == "full":
            entry["id"], entry["edit"] = mutant["name"], diff(kata.fixed, mutant["source"])
            entry["file"], entry["line"] = _place(kata, source_map, mutant["source"])
            entry["witness"] = kata.test_file(rule, body) if body else None
        entries.append(entry)
    return entries


def _advice(grade: Grade) -> AdviceEntry:
    catches: dict[str, list[str]] = {t.id: [] for t in grade.tests if t.status == "valid"}
    for each in grade.bugs:
        for test in each.caught_by:
            catches[test].append(each.bug.id)
    groups: dict[tuple[str, ...], list[str]] = {}
    for test, bugs in catches.items():
        groups.setdefault(tuple(bugs), []).append(test)
    return {
        "catch_nothing": groups.pop((), []),
        "catch_the_same": [tests for tests in groups.values() if len(tests) > 1],
        "caught_once": {h.bug.id: h.caught_by[0] for h in grade.bugs if len(h.caught_by) == 1},
    }

"""The report of a grade. It starts from the counts, and gains what the feedback level allows."""

from bugkata.grade.grading import BugResult, Grade
from bugkata.results.coverage import asserted_share, condition_share, coverage_entry, covered_lines
from bugkata.results.model import (
    FORMAT_VERSION,
    AdviceEntry,
    BugEntry,
    GradeReport,
    GradeSummary,
    MutationEntry,
    SourceLine,
    SurvivorEntry,
    error_report,
)
from bugkata.results.progress import progress_data
from bugkata.source.code import SourceFile
from bugkata.support.feedback import Feedback
from bugkata.support.lines import diff
from bugkata.support.terminal import percent
from bugkata.tutor.progress import Progress


def ungraded_report(kata: str, message: str) -> GradeSummary:
    return {**error_report(message), "kata": kata, "score": 0, "bugs": []}


def grade_report(grade: Grade, feedback: Feedback, progress: Progress | None = None) -> GradeReport:
    caught = sum(bool(result.caught_by) for result in grade.bugs)
    report: GradeReport = {
        "format_version": FORMAT_VERSION,
        "kata": grade.kata.name,
        "status": "graded",
        "message": None,
        "feedback": feedback,
        "score": percent(caught, len(grade.bugs)),
        "caught": caught,
        "known": len(grade.bugs),
        "warnings": [notice.text for notice in grade.warnings],
        "tests": [
            {"id": test.id, "status": test.status, "reason": test.reason, "misreads": None}
            for test in grade.tests
        ],
        "bugs": [],
        "rules": grade.kata.rules,
        "coverage": coverage_entry([grade.coverage]),
        "asserted_coverage": None
        if grade.states is None
        else asserted_share(grade.states.values()),
        "condition_coverage": condition_share(grade.coverage),
        "mutation": _mutation(grade),
        "survivors": [],
        "advice": None,
        "progress": progress_data(progress, feedback) if progress else None,
    }
    if feedback.shows_rules:
        _add_rules(report, grade)
    if feedback.shows_answers:
        _add_answers(report, grade)
    return report


def _add_rules(report: GradeReport, grade: Grade) -> None:
    for test in report["tests"]:
        if rule := grade.misreads.get(test["id"]):
            misreading = f"It misreads the rule '{rule}': {grade.kata.rules[rule]}"
            test["misreads"], test["reason"] = rule, f"{test['reason']}\n{misreading}"
    report["bugs"] = [_bug(result) for result in _in_order_of_rules(grade)]
    report["survivors"] = [
        SurvivorEntry(id=None, rule=finding["rule"], file=None, line=None, edit=None, witness=None)
        for mutant in grade.survivors
        if (finding := mutant["finding"])
    ]
    report["advice"] = _advice(grade)


def _add_answers(report: GradeReport, grade: Grade) -> None:
    kata, source_map = grade.kata, SourceFile(grade.kata.fixed)

    def add_edit(entry: BugEntry | SurvivorEntry, source: str) -> None:
        entry["file"], entry["line"] = kata.place(kata.fixed, source_map.first_line(source))
        entry["edit"] = diff(kata.fixed, source)

    for entry, result in zip(report["bugs"], _in_order_of_rules(grade), strict=True):
        bug = result.bug
        add_edit(entry, bug.source)
        entry["id"], entry["title"] = bug.id, bug.title
        entry["witness"] = kata.test_file(bug.id, bug.witness) if bug.witness else None
    mutants = [(mutant, finding) for mutant in grade.survivors if (finding := mutant["finding"])]
    for survivor, (mutant, finding) in zip(report["survivors"], mutants, strict=True):
        add_edit(survivor, mutant["source"])
        survivor["id"], body = mutant["name"], finding["witness"]
        survivor["witness"] = kata.test_file(finding["rule"], body) if body else None


def _in_order_of_rules(grade: Grade) -> list[BugResult]:
    """Sort the bugs so that a withheld id cannot be told from its place in the list."""
    rules = list(grade.kata.rules)
    return sorted(grade.bugs, key=lambda result: (rules.index(result.bug.rule), result.miss or ""))


def _bug(result: BugResult) -> BugEntry:
    """A bug is named once it has been caught."""
    bug, is_caught = result.bug, bool(result.caught_by)
    return {
        "id": bug.id if is_caught else None,
        "rule": bug.rule,
        "caught": is_caught,
        "caught_by": result.caught_by,
        "unconfirmed": result.unconfirmed,
        "miss": result.miss,
        "overlooked_by": result.overlooked_by,
        "title": bug.title if is_caught else None,
        "file": None,
        "line": None,
        "edit": None,
        "witness": None,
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


def _advice(grade: Grade) -> AdviceEntry:
    catches: dict[str, list[str]] = {t.id: [] for t in grade.tests if t.status == "valid"}
    for result in grade.bugs:
        for test in result.caught_by:
            catches[test].append(result.bug.id)
    groups: dict[tuple[str, ...], list[str]] = {}
    for test, bugs in catches.items():
        groups.setdefault(tuple(bugs), []).append(test)
    return {
        "catch_nothing": groups.pop((), []),
        "catch_the_same": [tests for tests in groups.values() if len(tests) > 1],
        "caught_once": {h.bug.id: h.caught_by[0] for h in grade.bugs if len(h.caught_by) == 1},
    }


def by_rule(bugs: list[BugEntry]) -> dict[str, list[BugEntry]]:
    groups: dict[str, list[BugEntry]] = {}
    for bug in bugs:
        groups.setdefault(bug["rule"], []).append(bug)
    return groups


def source_data(grade: Grade, feedback: Feedback) -> list[SourceLine]:
    """Give the correct code, if the feedback level allows."""
    if not feedback.shows_answers:
        return []
    fixed, states = grade.kata.fixed, grade.states or {}
    unnoticed = {edit.line(fixed): diff(fixed, edit.apply(fixed)) for edit in grade.unnoticed}
    return [
        {**line, "state": states.get(number), "unnoticed": unnoticed.get(number)}
        for number, line in covered_lines(grade.kata, fixed, grade.coverage).items()
    ]

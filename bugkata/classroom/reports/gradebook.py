"""One row a learner, and the gradebook and review list that are made of the rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from bugkata import __version__
from bugkata.classroom.course.enrolment import Learner
from bugkata.classroom.course.rubric import Mark, Rubric, caught
from bugkata.classroom.flags.evidence import Flag
from bugkata.classroom.marking.batch import Job
from bugkata.classroom.marking.result import Result
from bugkata.classroom.reports.spreadsheet import Cell, as_csv, cell, one_line
from bugkata.kata.bugs import Bug

FORMAT_VERSION = 1

Status = Literal["graded", "error", "unfinished", "missing"]


@dataclass
class Row:
    learner: Learner
    status: Status
    mark: Mark
    flags: list[Flag]
    notes: list[str]
    """Why a person should look at it, apart from the flags."""
    digest: str
    columns: dict[str, Cell]

    @property
    def upload(self) -> float | None:
        """The score, if it may go to the platform."""
        return self.mark.score if self.mark.counts and not self.learner.contested else None


def row(
    learner: Learner, job: Job | None, result: Result, flags: list[Flag], rubric: Rubric, kata: str
) -> Row:
    """`kata` is the kata's hash."""
    status: Status = "missing"
    if job:
        status = "unfinished" if not job.finished else "error" if result.message else "graded"
    override = rubric.course.override_for(*learner.ids)
    mark = rubric.mark(result if job and job.finished else None, learner.late, override)
    notes = [*learner.notes, *(_notes(job, result, rubric) if job else [])]
    graded, board, digest = status == "graded", result.board, job.digest if job else ""

    def percent(bugs: list[Bug]) -> float | None:
        return caught(result, bugs).percent if graded and bugs else None

    columns: dict[str, Cell] = {
        "student": learner.name,
        "id": learner.id,
        "status": status,
        "score": mark.score,
        "bugs_caught": percent(rubric.bugs),
        "line_coverage": result.line_coverage if graded else None,
        "branch_coverage": result.branch_coverage if graded else None,
        "mutation": result.mutation["score"] if result.mutation else None,
        "defects_fixed": rubric.fixed(result).earned if board else None,
        "board_correct": board.report["correct"] if board else None,
        "late": learner.late,
        "reason": result.message,
        "review": " ".join([*(f"{flag.kind}: {flag.summary}" for flag in flags), *notes]),
        "feedback": f"feedback/{learner.page}",
        "platform": learner.platform,
        "tool_version": __version__,
        "kata_hash": kata,
        "submission_hash": digest,
        "format_version": FORMAT_VERSION,
        "flags": " ".join(dict.fromkeys(flag.kind for flag in flags)),
        "public_bugs_caught": percent(rubric.public),
        "private_bugs_caught": percent(rubric.private),
        "test_first": None if result.orders is None else rubric.test_first(result).percent,
        "override": override.reason if override else None,
        **{f"rule:{rule}": percent(rubric.by_rule.get(rule, [])) for rule in rubric.kata.rules},
    }
    return Row(learner, status, mark, flags, notes, digest, columns)


def _notes(job: Job, result: Result, rubric: Rubric) -> Iterator[str]:
    yield from [*job.notes, *result.notes][:5]
    if "bugs" in result.unmarked:
        return
    if result.message:
        yield result.message.replace("\n", " ")
    elif not any(test["status"] == "valid" for test in result.tests):
        yield "None of its tests is valid."
    if result.board and result.board.report["message"]:
        yield result.board.report["message"]
    if not (result.board or result.unmarked) and rubric.course.weights.defects:
        yield f"It has no {rubric.kata.module}.py, so no defect counts as fixed."
    if result.orders is None and not result.unmarked and rubric.course.weights.test_first:
        yield "It has no git history, so no defect counts as tested first."


def grades_csv(rows: list[Row]) -> str:
    table = [list(rows[0].columns), *(each.columns.values() for each in rows)]
    return as_csv(map(cell, values) for values in table)


def review_list(rows: list[Row], notes: list[str]) -> str:
    lines = notes + [
        f"{each.learner.name} ({each.learner.id}): {each.columns['review']}"
        for each in rows
        if each.columns["review"]
    ]
    if missing := [each.learner.name for each in rows if each.status == "missing"]:
        lines.append(f"Nothing was handed in by: {'; '.join(missing)}")
    return "".join(f"{one_line(line)}\n" for line in lines or ["No submission needs a person."])

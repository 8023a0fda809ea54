"""One row a learner, and the gradebook and review list that are made of the rows."""

from dataclasses import dataclass
from typing import Literal

from bugkata import __version__
from bugkata.classroom.course.enrolment import Learner
from bugkata.classroom.course.rubric import Mark, Rubric, caught
from bugkata.classroom.flags.evidence import Flag
from bugkata.classroom.flags.review import reasons_to_look
from bugkata.classroom.marking import versions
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
    before_drops: Mark
    """The mark that it would have if no bug were dropped."""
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
    marked = result if job and job.finished else None
    mark = rubric.mark(marked, learner.late, learner.ids)
    before_drops = rubric.before_drops.mark(marked, learner.late, learner.ids)
    notes = [*learner.notes, *(reasons_to_look(result, rubric, job.notes) if job else [])]
    graded, code, digest = status == "graded", result.code, job.key.digest if job else ""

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
        "defects_fixed": rubric.fixed(result).earned if code else None,
        "board_correct": code.correct if code else None,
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
        "override": mark.override.reason if mark.override else None,
        **{f"rule:{rule}": percent(rubric.by_rule.get(rule, [])) for rule in rubric.kata.rules},
        "rules_kept": rubric.kept(result).percent if code else None,
        "extension": mark.extension.reason if mark.extension else None,
        "versions": versions.as_text(result.versions),
    }
    return Row(learner, status, mark, before_drops, flags, notes, digest, columns)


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

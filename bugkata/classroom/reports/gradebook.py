"""The gradebook: one row a learner, as CSV in which every value stays text, never a formula."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from bugkata import __version__
from bugkata.classroom.flags.review import Flag, reasons_to_look
from bugkata.classroom.marking.batch import Job
from bugkata.classroom.marking.result import Result, versions_text
from bugkata.classroom.roster import Learner
from bugkata.classroom.rubric import Mark, Rubric, caught
from bugkata.kata.bugs import Bug
from bugkata.support.terminal import plain

FORMAT_VERSION = 1

_UNKNOWN_LATENESS = (
    "It was late, but nothing says by how much, so one day was counted. To count more, give the "
    "roster a column 'Days late'."
)

Status = Literal["graded", "error", "unfinished", "missing"]

Cell = str | float | bool | None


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


def row_of(
    learner: Learner, job: Job | None, result: Result, flags: list[Flag], rubric: Rubric, kata: str
) -> Row:
    """`kata` is the kata's hash."""
    status: Status = "missing"
    if job:
        status = "unfinished" if not job.finished else "error" if result.message else "graded"
    marked = result if job and job.finished else None
    mark = rubric.mark(marked, learner.days_late, learner.ids)
    before_drops = rubric.before_drops.mark(marked, learner.days_late, learner.ids)
    notes = [*learner.notes, *(reasons_to_look(result, rubric, job.notes) if job else [])]
    if mark.days_late and mark.late_penalty and learner.is_lateness_unknown:
        notes.append(_UNKNOWN_LATENESS)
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
        "late": bool(learner.days_late),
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
        "versions": versions_text(result.versions),
        "days_late": None if learner.is_lateness_unknown else learner.days_late,
        "marking_date": rubric.course.marking_date.isoformat(),
    }
    return Row(learner, status, mark, before_drops, flags, notes, digest, columns)


def grades_csv(rows: list[Row]) -> str:
    table = [list(rows[0].columns), *(row.columns.values() for row in rows)]
    return as_csv(map(cell, values) for values in table)


def review_list(rows: list[Row], notes: list[str]) -> str:
    lines = notes + [
        f"{row.learner.name} ({row.learner.id}): {row.columns['review']}"
        for row in rows
        if row.columns["review"]
    ]
    if missing := [row.learner.name for row in rows if row.status == "missing"]:
        lines.append(f"Nothing was handed in by: {'; '.join(missing)}")
    return "".join(f"{one_line(line)}\n" for line in lines or ["No submission needs a person."])


def as_csv(table: Iterable[Iterable[str]]) -> str:
    """The byte order mark tells Excel that this is UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(table)
    return f"\ufeff{text.getvalue()}"


def cell(value: Cell) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:g}"
    return inert(one_line(value or ""))


def inert(text: str) -> str:
    starts_formula = re.match(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]", text) and text != "-"
    return f"'{text}" if starts_formula else text


def one_line(text: str) -> str:
    return re.sub(r"[\t\n]", " ", plain(text))

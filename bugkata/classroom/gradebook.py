"""The rows of a class's marks, and the spreadsheets and lists made from them."""

import csv
import io
import re
from collections.abc import Iterable

from bugkata.classroom.batch import Job
from bugkata.classroom.marking import FORMAT_VERSION, Data, Rubric, defects_fixed
from bugkata.support.terminal import plain

_WORTH_A_LOOK = re.compile(r"could not be loaded|never imports")


def row(job: Job, rubric: Rubric, feedback: str) -> Data:
    submission, result = job.submission, job.result
    report, board = result["grade"], result["check"]
    graded = report["status"] == "graded"
    return {
        "student": submission.student,
        "id": submission.id,
        "status": report["status"] if job.finished else "unfinished",
        "score": rubric.score(result) if job.finished else None,
        "bugs_caught": report["score"] if graded else None,
        "line_coverage": report["coverage"]["line"] if graded else None,
        "branch_coverage": report["coverage"]["branch"] if graded else None,
        "mutation": report["mutation"]["score"] if report["mutation"] else None,
        "defects_fixed": defects_fixed(board) if board else None,
        "board_correct": board["correct"] if board else None,
        "late": submission.late,
        "reason": report["message"],
        "review": " ".join(_review(job, rubric)),
        "feedback": feedback,
        "platform": submission.platform,
        "tool_version": result["tool_version"],
        "kata_hash": result["kata_hash"],
        "submission_hash": job.digest,
        "format_version": FORMAT_VERSION,
    }


def _review(job: Job, rubric: Rubric) -> Iterable[str]:
    """Say why a person should look at a submission."""
    report, board = job.result["grade"], job.result["check"]
    yield from [*job.notes, *job.result["notes"]][:5]
    yield from filter(_WORTH_A_LOOK.search, report["warnings"])
    if report["message"]:
        yield report["message"].replace("\n", " ")
    elif not any(test["status"] == "valid" for test in report["tests"]):
        yield "None of its tests is valid."
    if board and board["message"]:
        yield board["message"]
    if not board and rubric.weights.defects:
        yield f"It has no {rubric.kata.module}.py, so no defect counts as fixed."


def grades_csv(rows: list[Data]) -> str:
    return _csv([rows[0].keys(), *(each.values() for each in rows)])


def canvas_csv(rows: list[Data], rubric: Rubric, assignment: str) -> str:
    """Another platform's id is never put under ID, where it could match the wrong student."""
    table: list[Iterable[object]] = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", assignment],
        ["Points Possible", "", "", "", "", rubric.points],
    ]
    for each in rows:
        ids = [each["id"] if each["platform"] == name else "" for name in ("canvas", "gradescope")]
        points = rubric.in_points(each["score"]) if each["status"] == "graded" else None
        table.append([each["student"], *ids, "", "", points])
    return _csv(table)


def review_list(rows: list[Data]) -> str:
    lines = [
        f"{each['student']} ({each['id']}): {each['review']}" for each in rows if each["review"]
    ]
    return "".join(f"{_one_line(line)}\n" for line in lines or ["No submission needs a person."])


def _csv(table: Iterable[Iterable[object]]) -> str:
    """The byte order mark tells Excel that this is UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, cells) for cells in table)
    return f"\ufeff{text.getvalue()}"


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:g}"
    text = _one_line(str(value or ""))
    return f"'{text}" if re.match(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]", text) else text


def _one_line(text: str) -> str:
    return re.sub(r"[\t\n]", " ", plain(text))

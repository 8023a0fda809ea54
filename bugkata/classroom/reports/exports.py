"""The files that take marks and feedback back to Canvas and Moodle."""

import io
import json
import zipfile
from pathlib import Path

from bugkata.classroom.intake.download import Submission
from bugkata.classroom.reports.gradebook import Cell, Row, as_csv, cell, inert
from bugkata.classroom.roster import Roster
from bugkata.classroom.rubric import Rubric
from bugkata.suite.folder import is_test_file
from bugkata.support import files, limits
from bugkata.support.problem import Problem
from bugkata.support.terminal import plain

_KINDS = (".py", ".ipynb", ".zip", ".txt", "")
"""The suffixes of the uploads that can carry feedback."""


def is_importable(row: Row) -> bool:
    """A blank would clear a grade, and Canvas would read an anonymous id as someone's number."""
    submission = row.learner.submission
    return row.upload is not None and not (submission and submission.anonymous)


def canvas_gradebook(
    rows: list[Row], rubric: Rubric, assignment: str, roster: Roster | None
) -> str:
    """Another platform's id is never put under ID, where it could match the wrong student."""
    roster = roster if roster and roster.platform == "canvas" else None
    if roster and (column := roster.grade_column(assignment)) is not None:
        assignment = roster.header[column]
    table: list[list[Cell]] = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", assignment],
        ["Points Possible", "", "", "", "", rubric.points],
    ]
    for row in filter(is_importable, rows):
        learner, points = row.learner, rubric.in_points(row.upload or 0)
        ids = [learner.id if learner.platform == name else "" for name in ("canvas", "gradescope")]
        if roster and learner.person:
            table.append([learner.name, learner.person.id, "", "", learner.person.section, points])
        else:
            table.append([learner.name, *ids, "", "", points])
    return as_csv(map(cell, values) for values in table)


def canvas_comment(submission: Submission, text: str, page: str) -> tuple[str, bytes] | None:
    """Give a file that is named as in the download, and whose content suits that name."""
    uploads = [name for name in submission.sources if Path(name).suffix.lower() in _KINDS]
    uploads.sort(key=lambda name: (Path(name).suffix in (".txt", ""), not is_test_file(Path(name))))
    for name in filter(str.isprintable, uploads):
        entry, kind = submission.sources[name], Path(name).suffix.lower()
        try:
            if kind == ".zip":
                return name, _zipped(page)
            if entry.kind == "file" and entry.size <= limits.SUITE_BYTES:
                own = files.decode(entry.read())
                return name, (_in_notebook if kind == ".ipynb" else _in_script)(own, text)
        except (Problem, ValueError, TypeError, AttributeError, LookupError, RecursionError):
            continue  # It is damaged, and its row says so.
    return None


def _in_script(own: str, text: str) -> bytes:
    """The feedback goes at the end, so that the line numbers in it stay true."""
    comments = "".join(f"# {line}".rstrip() + "\n" for line in text.splitlines())
    return f"{own.rstrip()}\n\n\n# ---- Feedback ----\n{comments}".encode(errors="replace")


def _in_notebook(own: str, text: str) -> bytes:
    notebook = json.loads(own)
    feedback = {"cell_type": "raw", "metadata": {}, "source": text}
    if notebook.get("nbformat_minor", 0) >= 5:  # Cells must have an id from 4.5, and none before.
        feedback["id"] = f"feedback-{files.digest(own)[:8]}"
    notebook["cells"] += [feedback]
    return json.dumps(notebook, indent=1).encode()


def _zipped(page: str) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("feedback.html", page)
    return data.getvalue()


def moodle_worksheet(rows: list[Row], roster: Roster) -> str:
    """Fill in the instructor's own sheet, whose headings are in the language of their site."""
    [(column, most)] = roster.points.items()
    scores = {row.learner.person.id: row.upload for row in rows if row.learner.person}
    table = [roster.header]
    for person in roster.people:
        *cells, comments = person.cells
        cells = [*map(inert, cells), comments]  # The comments are imported, so they stay as typed.
        if (score := scores.get(person.id)) is not None:
            grade = f"{score * float(most.replace(',', '.')) / 100:.2f}"
            cells[column] = grade.replace(".", ",") if "," in most else grade
        table.append(cells)
    return as_csv(table)


def moodle_feedback_name(submission: Submission) -> str:
    """Moodle splits the folder's name at each _, so the learner's may hold none."""
    name = plain(submission.student).replace("_", " ")
    return f"{name}_{submission.id}_assignsubmission_file/feedback.html"

"""The way back to Moodle: its grading worksheet, and the names in its zip of feedback."""

from bugkata.classroom.course.roster import Roster
from bugkata.classroom.intake.sorting import Submission
from bugkata.classroom.reports.gradebook import Row
from bugkata.classroom.reports.spreadsheet import as_csv, inert
from bugkata.support.terminal import plain


def worksheet(rows: list[Row], roster: Roster) -> str:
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


def feedback_name(submission: Submission) -> str:
    """Moodle splits the folder's name at each _, so the learner's may hold none."""
    name = plain(submission.student).replace("_", " ")
    return f"{name}_{submission.id}_assignsubmission_file/feedback.html"

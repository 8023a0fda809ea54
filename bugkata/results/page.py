"""The page of a grade, with the learner's own code where there is one."""

from bugkata.grade.grading import Grade
from bugkata.results.data import source_data
from bugkata.results.html import grade_page
from bugkata.results.progress import board_data
from bugkata.results.shapes import GradeReport
from bugkata.tutor.progress import Progress


def workspace_page(
    title: str,
    report: GradeReport,
    grade: Grade,
    progress: Progress | None,
    live: bool = False,
    trouble: str = "",
) -> str:
    """A `live` page reloads itself. `trouble` says why the latest save could not be graded."""
    return grade_page(
        title,
        report,
        source_data(grade, report["feedback"]),
        board=board_data(progress) if progress else [],
        live=live,
        trouble=trouble,
    )

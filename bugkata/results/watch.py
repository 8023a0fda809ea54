"""The short report that `watch` shows after each save."""

from collections.abc import Iterator

from click import style

from bugkata.results.model import GradeReport, ProgressEntry
from bugkata.results.progress import progress_data
from bugkata.results.progress_text import (
    ending_lines,
    goal_lines,
    medal_line,
    paragraphs,
    step_lines,
    tests_line,
)
from bugkata.support.feedback import Feedback
from bugkata.support.terminal import count, title, wrap
from bugkata.tutor.progress import Progress

_FAILURE_ROWS = 7
_SUSPECTS = 3


def summary(data: GradeReport) -> str:
    progress = data["progress"]
    assert progress
    status = list(goal_lines(progress))
    if progress["examined"]:
        status.append(tests_line([test["status"] for test in data["tests"]], progress))
    if not (ending := progress["ending"]):
        return paragraphs(status, _step_lines(progress), _warning(data, progress))
    medal = [] if ending["medal"] else [medal_line(data)]
    if not ending["medal"] or progress["step"] != "done":
        medal += _step_lines(progress)
    return paragraphs(status, ending_lines(ending), medal)


def tests_summary(progress: Progress, feedback: Feedback) -> str:
    """Lay out the tests' results as `summary` will, with a gap for what is not known yet."""
    entry, status = progress_data(progress, feedback), [title("Counting the bugs...")]
    if entry["examined"]:
        statuses = [verdict.status for verdict in progress.standing.verdicts.values()]
        status.append(tests_line(statuses, entry))
    return paragraphs(status, _step_lines(entry) if entry["next"] else [])


def fitted(text: str, rows: int) -> str:
    """Cut a text to a number of rows. The key for the details shows the rest."""
    lines = text.split("\n")
    if len(lines) <= rows:
        return text
    return "\n".join([*lines[: max(rows - 1, 1)], "..."])


def _step_lines(progress: ProgressEntry) -> Iterator[str]:
    return step_lines(
        {
            **progress,
            "evidence": [fitted(text, _FAILURE_ROWS) for text in progress["evidence"]],
            "suspects": progress["suspects"][:_SUSPECTS],
            "suspect_files": progress["suspect_files"][:_SUSPECTS],
            "suspect_lines": progress["suspect_lines"][:_SUSPECTS],
        }
    )


def _warning(data: GradeReport, progress: ProgressEntry) -> Iterator[str]:
    if warnings := [text for text in data["warnings"] if progress["next"] not in text]:
        label = "Warning: " if len(warnings) == 1 else f"{count(len(warnings), 'warning')}: "
        yield style(wrap(warnings[0], label, "  "), "yellow")

"""What `watch` shows: the next step and where things stand, on one small screen."""

from collections import Counter
from collections.abc import Iterator

from click import style

from bugkata.learn.progress import Progress
from bugkata.report.progress import COLOURS, ProgressEntry, debrief_lines, progress_data, step_lines
from bugkata.report.shapes import GradeReport
from bugkata.support.terminal import bar, count, title, wrap

_FAILURE_ROWS = 7


def summary(data: GradeReport) -> str:
    progress = data["progress"]
    assert progress
    sections = [_status(data, progress), _step_lines(progress), _more(data, progress)]
    return "\n\n".join(text for section in sections if (text := "\n".join(section)))


def first_look(progress: Progress, feedback: str) -> str:
    """Lay out the tests' results as `summary` will, with gaps for what is not known yet."""
    entry, statuses = progress_data(progress, feedback), progress.standing.grade.tests
    rows = [f"{title('Score')} ..."]
    if entry["examined"]:
        rows += [_tests([test.status for test in statuses], entry), f"{title('Defects')} ..."]
    return "\n".join([*rows, *(["", *_step_lines(entry)] if entry["next"] else [])])


def fitted(text: str, rows: int) -> str:
    """Cut a text to a number of rows. The key for the details shows the rest."""
    lines = text.split("\n")
    if len(lines) <= rows:
        return text
    return "\n".join([*lines[: max(rows - 1, 1)], "..."])


def _status(data: GradeReport, progress: ProgressEntry) -> Iterator[str]:
    gauge = f"{bar(data['score'] / 100)} {data['caught']} of {data['known']} known bugs"
    if mutation := data["mutation"]:
        gauge += f", mutants {mutation['score']:g}%"
    yield f"{title('Score')} {data['score']:g}% {gauge}"
    if not progress["examined"]:
        return
    yield _tests([test["status"] for test in data["tests"]], progress)
    if states := Counter(defect["state"] for defect in progress["defects"]):
        yield f"{title('Defects')} {_counts(states, COLOURS)}"


def _tests(statuses: list[str], progress: ProgressEntry) -> str:
    tests = Counter(statuses)
    red = len(progress["red"])
    tests.update(green=tests["valid"] - red, red=red)
    colours = {"green": "green", "red": "red", "invalid": "yellow", "skipped": None}
    own = progress["coverage"]
    covered = f"; they run {own['line']:g}% of your code's lines" if own else ""
    return f"{title('Tests')} {_counts(tests, colours)}{covered}"


def _counts(counts: Counter[str], colours: dict[str, str | None]) -> str:
    return ", ".join(
        style(f"{counts[k]} {k}", colour) for k, colour in colours.items() if counts[k]
    )


def _step_lines(progress: ProgressEntry) -> Iterator[str]:
    evidence = [fitted(text, _FAILURE_ROWS) for text in progress["evidence"]]
    return step_lines({**progress, "evidence": evidence})


def _more(data: GradeReport, progress: ProgressEntry) -> Iterator[str]:
    if warnings := data["warnings"]:
        label = "Warning: " if len(warnings) == 1 else f"{count(len(warnings), 'warning')}: "
        yield style(wrap(warnings[0], label, "  "), "yellow")
    if progress["step"] == "done":
        yield from debrief_lines(progress)

"""What `watch` shows: the next step and where things stand, on one small screen."""

from collections import Counter
from collections.abc import Iterator

from click import style

from bugkata.report.progress import COLOURS, debrief_lines, step_lines
from bugkata.report.shapes import GradeReport
from bugkata.support.terminal import bar, count, title, wrap

_FAILURE_ROWS = 6


def summary(data: GradeReport) -> str:
    sections = [_status(data), _step(data), _more(data)]
    return "\n\n".join(text for section in sections if (text := "\n".join(section)))


def fitted(text: str, rows: int) -> str:
    """Cut a text to a number of rows. The key for the details shows the rest."""
    lines = text.split("\n")
    if len(lines) <= rows:
        return text
    return "\n".join([*lines[: max(rows - 1, 1)], "..."])


def _status(data: GradeReport) -> Iterator[str]:
    progress = data["progress"]
    assert progress
    gauge = f"{bar(data['score'] / 100)} {data['caught']} of {data['known']} known bugs"
    if mutation := data["mutation"]:
        gauge += f", mutants {mutation['score']:g}%"
    yield f"{title('Score')} {data['score']:g}% {gauge}"
    if not progress["examined"]:
        return
    tests = Counter[str](test["status"] for test in data["tests"])
    red = len(progress["red"])
    tests.update(green=tests["valid"] - red, red=red)
    colours = {"green": "green", "red": "red", "invalid": "yellow", "skipped": None}
    own = progress["coverage"]
    covered = f"; they run {own['line']:g}% of your code's lines" if own else ""
    yield f"{title('Tests')} {_counts(tests, colours)}{covered}"
    if states := Counter(defect["state"] for defect in progress["defects"]):
        yield f"{title('Defects')} {_counts(states, COLOURS)}"


def _counts(counts: Counter[str], colours: dict[str, str | None]) -> str:
    return ", ".join(
        style(f"{counts[k]} {k}", colour) for k, colour in colours.items() if counts[k]
    )


def _step(data: GradeReport) -> Iterator[str]:
    progress = data["progress"]
    assert progress
    evidence = [fitted(text, _FAILURE_ROWS) for text in progress["evidence"]]
    heading, *rest = step_lines({**progress, "evidence": evidence})
    yield heading
    for test in data["tests"]:
        if progress["step"] == "invalid" and test["id"] == progress["test"]:
            yield wrap(test["reason"] or "", "  ")
    yield from rest


def _more(data: GradeReport) -> Iterator[str]:
    if warnings := data["warnings"]:
        label = "Warning: " if len(warnings) == 1 else f"{count(len(warnings), 'warning')}: "
        yield style(wrap(warnings[0], label, "  "), "yellow")
    if (progress := data["progress"]) and progress["step"] == "done":
        yield from debrief_lines(progress)

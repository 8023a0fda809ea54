"""Where a learner stands, as data and as text."""

from collections import Counter
from collections.abc import Iterator
from typing import TypedDict

from click import style

from bugkata.learn.progress import EXPOSED, HIDDEN, TESTED, UNTESTED, Progress
from bugkata.support.terminal import count, some, title, wrap

_COLOURS = {HIDDEN: None, EXPOSED: "red", UNTESTED: "yellow", TESTED: "green"}


class DefectEntry(TypedDict):
    id: str | None
    rule: str | None
    state: str


class ProgressEntry(TypedDict):
    correct: bool
    defects: list[DefectEntry]
    red: list[str]
    next: str


def progress_data(progress: Progress, feedback: str) -> ProgressEntry:
    detailed = feedback != "score"
    return {
        "correct": progress.check.correct,
        "defects": [
            {
                "id": each.bug.id if feedback == "full" or (detailed and each.caught_by) else None,
                "rule": each.bug.rule if detailed else None,
                "state": state,
            }
            for each, state in progress.defects()
        ],
        "red": [] if progress.check.message else progress.grade.red,
        "next": progress.next_step(name_rules=detailed),
    }


def is_busy(progress: ProgressEntry) -> bool:
    """Tell whether the defects should take the place of a grade's detail."""
    return any(defect["state"] != TESTED for defect in progress["defects"])


def progress_lines(progress: ProgressEntry | None) -> Iterator[str]:
    if not progress:
        return
    yield title("Inherited defects")
    for state, colour in _COLOURS.items():
        defects = [defect for defect in progress["defects"] if defect["state"] == state]
        names = Counter(defect["id"] or rule for defect in defects if (rule := defect["rule"]))
        listed = ", ".join(name if n == 1 else f"{name}\xa0({n})" for name, n in names.items())
        label = f"  {len(defects):>2} {state:<21} "
        line = wrap(listed, label).replace("\xa0", " ") if listed else label.rstrip()
        yield style(line, colour if defects else None)
    if red := progress["red"]:
        praise = f"Good: {count(len(red), 'valid test')} red on your own code, which proves a bug"
        yield "\n" + style(wrap(f"{praise}: {some(red)}", "", "  "), "green")
    yield "\n" + title(wrap(progress["next"], "Next: "))

"""Where a learner stands, for the terminal. `grade`, `watch` and `hint` share these parts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from click import style, unstyle

from bugkata.results.model import (
    DrawingEntry,
    EndingEntry,
    GradeReport,
    HintEntry,
    ProgressEntry,
    SpanEntry,
)
from bugkata.results.progress import ending_sentences, model_sentence
from bugkata.support.terminal import bar, clip, code, count, plain, title, width, wrap
from bugkata.tutor.standing import EXPOSED, UNTESTED

_MOST_QUOTED_LINES = 12
_INDENT = "  "
_GAP = "   "


def paragraphs(*sections: Iterator[str] | Sequence[str]) -> str:
    """Join the lines of each section, and put a blank line between those that have any."""
    return "\n\n".join(text for section in sections if (text := "\n".join(section)))


def goal_lines(progress: ProgressEntry) -> Iterator[str]:
    goal = progress["goal"]
    if not progress["examined"]:
        yield title("Your code cannot be checked yet.")
        return
    if progress["finished"]:
        yield style(f"Finished! {goal['text']}.", "green", bold=True)
        return
    states = Counter(bug["state"] for bug in progress["defects"])
    begun = {EXPOSED: "found but not fixed", UNTESTED: "fixed without a test"}
    more = ", ".join(f"{states[state]} {words}" for state, words in begun.items() if states[state])
    gauge = bar(goal["fixed"] / goal["total"], 10) if goal["total"] else ""
    yield f"{title(goal['text'])} {gauge} {more}".rstrip()
    if stage := progress["stage"]:
        yield wrap(f"{stage['text']} Rules: {', '.join(stage['rules'])}", "", "  ")


def tests_line(statuses: Sequence[str], progress: ProgressEntry) -> str:
    red = len(progress["red"])
    parts = [
        (statuses.count("valid") - red, "green", "green"),
        (red, "red", "red"),
        (statuses.count("invalid"), "to correct", "yellow"),
        (statuses.count("skipped"), "skipped", None),
    ]
    line = "Tests: " + ", ".join(style(f"{n} {words}", colour) for n, words, colour in parts if n)
    if own := progress["coverage"]:
        line += f". They run {own['line']:g}% of your code's lines."
    return line


def step_lines(progress: ProgressEntry) -> Iterator[str]:
    yield title(wrap(progress["next"], "Next: "))
    for text in progress["evidence"]:
        yield wrap(text, "  ")
    if progress["example"]:
        yield code(progress["example"])
    if progress["drawings"]:
        yield drawings_text(progress["drawings"])
    suspects = zip(
        progress["suspect_files"], progress["suspects"], progress["suspect_lines"], strict=True
    )
    shown, order = None, ", the likeliest first" if progress["suspects"][1:] else ""
    for file, number, text in suspects:
        if file != shown and progress["step"] != "hang":
            yield f"  Where to look in {file}{order}:"
        yield f"  {style(f'{number:>5}', 'red')}  {clip(text, 9)}"
        shown = file


def ending_lines(ending: EndingEntry) -> Iterator[str]:
    if ending["idea"]:
        yield wrap(f"The idea: {ending['idea'].rstrip('.')}.")
    if ending["test"]:
        yield wrap(model_sentence(ending))
    if lines := ending["code"].splitlines():
        more = ["    ..."] if lines[_MOST_QUOTED_LINES:] else []
        yield style(code("\n".join([*lines[:_MOST_QUOTED_LINES], *more])), "green")
    yield wrap(" ".join(ending_sentences(ending)))
    yield "To slip a bug of your own past a rival suite: bugkata attack"
    if ending["next_kata"]:
        yield title(f"The next kata is {plain(ending['next_kata'])}. To start it: bugkata next")


def medal_line(data: GradeReport) -> str:
    text = f"your tests catch {data['caught']} of {count(data['known'], 'known bug')}"
    if mutation := data["mutation"]:
        real = mutation["killed"] + mutation["survived"]
        text += f" and {mutation['killed']} of {count(real, 'mutant')}" if real else ""
    return wrap(f"{text}. That is a score of {data['score']:g}%.", "Optional medal: ", "  ")


def hint_text(hint: HintEntry) -> str:
    text = title(f"Hint {hint['number']} of {hint['count']}") + "\n" + wrap(hint["text"])
    return f"{text}\n\n{plain(hint['code']).rstrip()}" if hint["code"] else text


def drawings_text(drawings: list[DrawingEntry]) -> str:
    """If the screen is too narrow for all the pictures, put them one under another."""
    together = _side_by_side(drawings)
    if max(map(len, unstyle(together).split("\n"))) <= width():
        return together
    return "\n".join(_side_by_side([drawing]) for drawing in drawings)


def _side_by_side(drawings: list[DrawingEntry]) -> str:
    table = [[plain(drawing["label"]) for drawing in drawings]]
    for rows in zip_longest(
        *(drawing["rows"] for drawing in drawings), fillvalue=list[SpanEntry]()
    ):
        table.append(["".join(map(_coloured, row)) for row in rows])
        if any(span["marked"] for row in rows for span in row):
            table.append(["".join(map(_underline, row)) for row in rows])
    widths = [max(len(unstyle(cell)) for cell in column) for column in zip(*table, strict=True)]
    lines = []
    for cells in table:
        padded = (c + " " * (w - len(unstyle(c))) for c, w in zip(cells, widths, strict=True))
        lines.append((_INDENT + _GAP.join(padded)).rstrip())
    return "\n".join(lines)


def _coloured(span: SpanEntry) -> str:
    return style(plain(span["text"]), reverse=True) if span["marked"] else plain(span["text"])


def _underline(span: SpanEntry) -> str:
    return ("^" if span["marked"] else " ") * len(plain(span["text"]))

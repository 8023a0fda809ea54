"""Where a learner stands, as data and as text."""

from collections import Counter
from collections.abc import Iterator
from typing import TypedDict

from click import style

from bugkata.judge.coverage import Coverage
from bugkata.learn.advice import Kind
from bugkata.learn.hints import Ladder
from bugkata.learn.progress import Progress
from bugkata.learn.standing import EXPOSED, HIDDEN, TESTED, UNTESTED
from bugkata.support.percent import percent
from bugkata.support.terminal import clip, code, count, plain, some, tally, title, wrap

COLOURS = {HIDDEN: None, EXPOSED: "red", UNTESTED: "yellow", TESTED: "green"}
_SUSPECTS = 5


class DefectEntry(TypedDict):
    id: str | None
    rule: str | None
    state: str
    title: str | None
    caught_by: list[str]


class OwnCoverage(TypedDict):
    line: float
    branch: float


class ProgressEntry(TypedDict):
    correct: bool
    examined: bool
    defects: list[DefectEntry]
    red: list[str]
    step: Kind
    next: str
    test: str | None
    evidence: list[str]
    example: str | None
    suspects: list[int]
    suspect_lines: list[str]
    coverage: OwnCoverage | None


class BoardLine(TypedDict):
    number: int
    text: str
    statement: bool
    run_by: list[str] | None
    untaken: list[int]
    rank: int | None
    """Its place among the suspects, from 1."""
    heat: float
    """How suspect it is, from 0 to 1."""


def progress_data(progress: Progress, feedback: str) -> ProgressEntry:
    standing, advice, covered = progress.standing, progress.advice, progress.coverage()
    detailed, source = feedback != "score", standing.source.split("\n")
    suspects = [each.line for each in advice.suspects[:_SUSPECTS] if each.line <= len(source)]
    catches = Counter(test for each in standing.grade.bugs for test in each.caught_by)
    return {
        "correct": standing.check.correct,
        "examined": not standing.check.message,
        "defects": [
            {
                "id": each.bug.id if named else None,
                "rule": each.bug.rule if detailed else None,
                "state": state,
                "title": each.bug.title if named else None,
                # The test that does least is the one that is most about this defect.
                "caught_by": sorted(each.caught_by, key=catches.__getitem__),
            }
            for each, state in standing.defects()
            for named in [feedback == "full" or (detailed and bool(each.caught_by))]
        ],
        "red": list(map(standing.name, standing.red)),
        "step": advice.kind,
        "next": advice.text,
        "test": advice.test,
        "evidence": list(filter(None, advice.evidence)),
        "example": advice.example or None,
        "suspects": suspects,
        "suspect_lines": [source[line - 1].strip() for line in suspects],
        "coverage": _shares(covered) if covered else None,
    }


def _shares(covered: Coverage) -> OwnCoverage:
    return {
        "line": percent(len(covered.run_by), len(covered.statements)),
        "branch": percent(len(covered.taken), len(covered.branches)),
    }


def board_data(progress: Progress) -> list[BoardLine]:
    """Give the learner's own board line by line, with its coverage and its suspects."""
    covered, suspects = progress.coverage(), progress.advice.suspects
    ranks = {each.line: rank for rank, each in enumerate(suspects[:_SUSPECTS], 1)}
    heat = {each.line: (each.score / suspects[0].score) ** 2 for each in suspects}
    untaken = sorted(covered.branches - covered.taken) if covered else []
    return [
        {
            "number": number,
            "text": text,
            "statement": bool(covered and number in covered.statements),
            "run_by": covered.run_by.get(number) if covered else None,
            "untaken": [end for start, end in untaken if start == number],
            "rank": ranks.get(number),
            "heat": round(heat.get(number, 0), 2),
        }
        for number, text in enumerate(progress.standing.source.rstrip("\n").split("\n"), 1)
    ]


def is_busy(progress: ProgressEntry) -> bool:
    """Tell whether the defects should take the place of a grade's detail."""
    return progress["step"] not in ("strengthen", "done")


def progress_lines(progress: ProgressEntry | None) -> Iterator[str]:
    if not progress:
        return
    if progress["examined"]:
        yield from debrief_lines(progress) if progress["step"] == "done" else _defects(progress)
        if facts := list(fact_lines(progress)):
            yield "\n" + "\n".join(facts)
        yield ""
    listed_above = progress["step"] == "invalid"
    yield from step_lines({**progress, "evidence": progress["evidence"][listed_above:]})
    if progress["step"] in ("incomplete", "guard", "hunt", "strengthen"):
        yield "If you are stuck: bugkata hint"


def fact_lines(progress: ProgressEntry) -> Iterator[str]:
    if own := progress["coverage"]:
        shares = f"{own['line']:g}% of lines, {own['branch']:g}% of branches"
        yield f"Coverage of your own code: {shares}"
    if red := progress["red"]:
        yield wrap(f"{count(len(red), 'valid test')} red on your own code: {some(red)}", "", "  ")


def step_lines(progress: ProgressEntry) -> Iterator[str]:
    yield title(wrap(progress["next"], "Next: "))
    for text in progress["evidence"]:
        yield wrap(text, "  ", "    ")
    if progress["example"]:
        yield code(progress["example"])
    if progress["suspects"] and progress["step"] != "hang":
        yield "  The most suspect lines of your code:"
    for number, text in zip(progress["suspects"], progress["suspect_lines"], strict=True):
        yield f"  {style(f'{number:>5}', 'red')}  {clip(text, 9)}"


def debrief_lines(progress: ProgressEntry) -> Iterator[str]:
    yield title("You have fixed every defect. Each is shown with a test of yours that catches it.")
    for number, defect in enumerate(progress["defects"], 1):
        yield wrap(defect["title"] or "A defect.", f"  {number:>2} ")
        yield style(f"       {plain(defect['caught_by'][0])}", "green")


def hint_text(ladder: Ladder, number: int) -> str:
    hint = ladder.hints[number - 1]
    parts = [title(f"Hint {number} of {len(ladder.hints)}"), wrap(hint.text)]
    return "\n".join([*parts, *["", plain(hint.code).rstrip()] * bool(hint.code)])


def _defects(progress: ProgressEntry) -> Iterator[str]:
    yield title("Inherited defects")
    for state, colour in COLOURS.items():
        defects = [defect for defect in progress["defects"] if defect["state"] == state]
        names = Counter(defect["id"] or rule for defect in defects if (rule := defect["rule"]))
        line = tally(names, f"  {len(defects):>2} {state:<21} ")
        yield style(line, colour if defects else None)

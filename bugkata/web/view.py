"""What the page shows of a run. All of it may go to the learner's browser."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from bugkata.engine.coverage import Coverage
from bugkata.kata.manifest import Kata
from bugkata.results.model import DrawingEntry, EndingEntry
from bugkata.run.messages import Outcome
from bugkata.support import files
from bugkata.support.terminal import count, some
from bugkata.tutor.hints import Ladder
from bugkata.tutor.suite_source import SuiteSource, file_of, short_name, without_case

TestState = Literal["passing", "red", "wrong", "failing", "skipped"]
"""A red test is valid and fails on the learner's code. A failing one is not graded yet."""
BugState = Literal["tested", "untested", "exposed", "hidden", "caught", "missed"]
"""The first four are for bugs in the learner's code, the last two for the other known bugs."""

SUSPECTS = 3
_PLACE = re.compile(r"([^\s:]+\.py), line (\d{1,6})\b")
_WORST_LAST: list[TestState] = ["skipped", "passing", "failing", "red", "wrong"]
_SIGNS = {"passing": "✓", "red": "✗", "failing": "✗", "wrong": "!", "skipped": "-"}


class Place(NamedTuple):
    file: str
    line: int


class ShownTest(Struct):
    id: str
    state: TestState
    reason: str = ""
    failed_at: Place | None = None
    defined_at: Place | None = None
    output: str = ""
    """What it printed, on the learner's code."""


class ShownBug(Struct):
    state: BugState
    rule: str | None
    title: str | None


class GutterMark(Struct):
    """A sign in the editor's gutter."""

    line: int
    kind: str
    sign: str
    text: str


class NextStep(Struct):
    """What to do next. Its kind is "grading" until that is known."""

    kind: str
    text: str
    evidence: list[str] = []
    place: Place | None = None
    """The line that it is about."""
    suspects: list[Place] = []
    test: str | None = None
    """The test whose failure is the evidence."""
    example: str = ""
    drawings: list[DrawingEntry] = []


class View(Struct):
    step: NextStep
    versions: dict[str, str]
    """The version of each file that was run."""
    headline: str = ""
    stage: str = ""
    tests: list[ShownTest] = []
    own_bugs: list[ShownBug] = []
    other_bugs: list[ShownBug] = []
    marks: dict[str, list[GutterMark]] = {}
    coverage: str = ""
    notes: list[str] = []
    finished: bool = False
    ending: EndingEntry | None = None
    from_last_grade: bool = False
    """The headline, the bugs and the finish are older than the files that were run."""


class Answer(Struct):
    """A run gives several of these, each fuller than the one before."""

    view: View
    ladder: Ladder | None = None
    """The hints for the next step. They stay on the server until the learner asks."""


def version(text: str) -> str:
    return files.digest(text)[:16]


def versions(texts: Mapping[str, str]) -> dict[str, str]:
    return {name: version(text) for name, text in texts.items()}


def failure_place(reason: str, texts: Mapping[str, str]) -> Place | None:
    """Find the line that a failure names, if it is a line of one of the learner's files."""
    for file_name, number in _PLACE.findall(reason):
        for name, text in texts.items():
            if name.rpartition("/")[2] == file_name and 0 < int(number) <= text.count("\n") + 1:
                return Place(name, int(number))
    return None


def syntax_error(texts: Mapping[str, str]) -> str:
    """Describe the first syntax error in some files, if there is one."""
    for name, text in texts.items():
        try:
            compile(text, name, "exec", dont_inherit=True)
        except SyntaxError as error:
            return f"{name}, line {error.lineno or 1} has a syntax error: {error.msg}"
        except (ValueError, RecursionError, MemoryError):
            return f"Python cannot read {name}. It is nested too deeply, or it is not plain text."
    return ""


def reason_for(outcome: Outcome) -> str:
    return f"It {outcome.reason}." if outcome.status == "stopped" else outcome.reason


def with_definitions(tests: list[ShownTest], source: SuiteSource) -> list[ShownTest]:
    for test in tests:
        if function := source.function(test.id):
            test.defined_at = Place(file_of(test.id), function.lineno)
    return tests


def in_order(bugs: Iterable[ShownBug]) -> list[ShownBug]:
    """Sort bugs so that their row fills from the left, and a place in it names no bug."""
    states = get_args(BugState)
    return sorted(bugs, key=lambda bug: (states.index(bug.state), bug.rule or "", bug.title or ""))


def coverage_text(covered: Coverage | None) -> str:
    if not covered:
        return ""
    parts = [f"{len(covered.run_by)} of {count(len(covered.statements), 'line')}"]
    if covered.branches:
        parts.append(f"{len(covered.taken)} of {len(covered.branches)} branches")
    if covered.conditions:
        decided = sum(condition.decided for condition in covered.conditions)
        parts.append(f"{decided} of {len(covered.conditions)} conditions")
    return ", ".join(parts)


def gutter(
    tests: Sequence[ShownTest], step: NextStep, kata: Kata, source: str, covered: Coverage | None
) -> dict[str, list[GutterMark]]:
    """Mark the tests, and the coverage of the learner's code. One line gets one mark."""
    marks = dict(_test_marks(tests))
    if covered:
        for line in covered.statements:
            place = Place(*kata.place(source, line))
            marks[place] = _coverage_mark(covered, source, line, place)
    for rank, place in enumerate(step.suspects, 1):
        coverage = marks[place].text if place in marks else ""
        text = f"Suspect line {rank} of {len(step.suspects)}. {coverage}"
        marks[place] = GutterMark(place.line, "suspect", f"▶{rank}", text)
    if step.kind == "repair" and step.place:
        marks[step.place] = GutterMark(step.place.line, "red here", "✗", step.text)
    by_file = defaultdict(list)
    for place in sorted(marks):
        by_file[place.file].append(marks[place])
    return dict(by_file)


def _test_marks(tests: Sequence[ShownTest]) -> Iterator[tuple[Place, GutterMark]]:
    """Yield the worst last, so that it wins where several cases share a line."""
    for test in sorted(tests, key=lambda test: _WORST_LAST.index(test.state)):
        sign, name = _SIGNS[test.state], short_name(test.id)
        if place := test.defined_at:
            subject = short_name(without_case(test.id)) if test.state == "passing" else name
            yield place, GutterMark(place.line, test.state, sign, f"{subject} is {test.state}.")
        if place := test.failed_at:
            where = "on correct code" if test.state == "wrong" else "on your code"
            text = f"{name} fails here, {where}."
            yield place, GutterMark(place.line, f"{test.state} here", sign, text)


def _coverage_mark(covered: Coverage, source: str, line: int, place: Place) -> GutterMark:
    if line not in covered.run_by:
        return GutterMark(place.line, "unrun", "○", "No test runs this line.")
    names = list(dict.fromkeys(map(short_name, covered.run_by[line])))
    if not names:
        return GutterMark(place.line, "import", "", "This line runs on import.")
    text = f"Run by {count(len(names), 'test')}: {some(names)}."
    if any(start == line for start, _ in covered.branches - covered.taken):
        return GutterMark(place.line, "partly", "◐", f"One way out of it is never taken. {text}")
    for condition in covered.conditions:
        if covered.statement_at(condition.line) == line and not condition.decided:
            idle = f"`{source[condition.start : condition.end]}` never decides the result."
            return GutterMark(place.line, "partly", "◐", f"{idle} {text}")
    return GutterMark(place.line, "run", "●", text)

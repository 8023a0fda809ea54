"""What the page shows of a run. All of it may go to the learner's browser."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, get_args

from msgspec import Struct

from bugkata.engine.coverage import Coverage
from bugkata.grade.grading import BugResult
from bugkata.kata.manifest import Kata
from bugkata.results.model import DrawingEntry, EndingEntry
from bugkata.results.progress import progress_data
from bugkata.support import files
from bugkata.support.feedback import Feedback
from bugkata.support.terminal import count, some
from bugkata.tutor.hints import Ladder
from bugkata.tutor.progress import Progress
from bugkata.tutor.slips import Slip
from bugkata.tutor.standing import EXPOSED, HIDDEN, TESTED, UNTESTED
from bugkata.tutor.suite_source import Place, failure_place, short_name, without_case

TestState = Literal["passing", "red", "wrong", "failing", "skipped"]
"""A red test is valid and fails on the learner's code. A failing one is not graded yet."""
BugState = Literal["tested", "untested", "exposed", "hidden", "caught", "missed"]
"""The first four are for bugs in the learner's code, the last two for the other known bugs."""

SUSPECTS = 3
_STATES: dict[str, BugState] = {
    HIDDEN: "hidden",
    EXPOSED: "exposed",
    UNTESTED: "untested",
    TESTED: "tested",
}
_WORST_LAST: list[TestState] = ["skipped", "passing", "failing", "red", "wrong"]
_SIGNS = {"passing": "✓", "red": "✗", "failing": "✗", "wrong": "!", "skipped": "-"}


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


def of(progress: Progress, texts: Mapping[str, str], level: Feedback, warnings: list[str]) -> View:
    """Show what the tutor says of the learner's files, which are the `texts`."""
    standing, advice, entry = progress.standing, progress.advice, progress_data(progress, level)
    tests, covered = shown_tests(progress), standing.coverage()
    step = NextStep(
        kind=advice.kind,
        text=advice.text,
        evidence=[kept for text in entry["evidence"] if (kept := _without(progress.slips, text))],
        place=advice.place,
        suspects=list(map(Place, entry["suspect_files"], entry["suspects"]))[:SUSPECTS],
        test=advice.test,
        example=advice.example,
        drawings=entry["drawings"],
    )
    own_bugs = [_shown_bug(result, _STATES[state], level) for result, state in standing.defects()]
    other_bugs = [
        _shown_bug(result, "caught" if result.caught_by else "missed", level)
        for result in standing.bugs
        if not result.bug.inherited
    ]
    unsaid = [slip for slip in progress.slips if not any(slip.text in text for text in warnings)]
    return View(
        step=step,
        versions=versions(texts),
        headline=entry["goal"]["text"],
        stage=entry["stage"]["text"] if entry["stage"] else "",
        tests=tests,
        own_bugs=in_order(own_bugs),
        other_bugs=in_order(other_bugs),
        marks=gutter(tests, progress.slips, step, standing.kata, standing.own.source, covered),
        coverage=coverage_text(covered),
        notes=[*warnings, *map(str, unsaid)],
        finished=entry["finished"],
        ending=entry["ending"],
    )


def _without(slips: Sequence[Slip], evidence: str) -> str:
    """Leave the slips out of some evidence, since the page shows each one by itself."""
    said = set(map(str, slips))
    return "\n".join(line for line in evidence.split("\n") if line not in said)


def of_problem(why: str, texts: Mapping[str, str]) -> View:
    """Show why the learner's files could not be run at all."""
    text, _, evidence = why.partition("\n")
    step = NextStep("repair", text, [evidence] if evidence else [], failure_place(why, texts))
    shown = View(step, versions(texts))
    if place := step.place:
        shown.marks = {place.file: [GutterMark(place.line, "red here", "✗", text)]}
    return shown


def shown_tests(progress: Progress) -> list[ShownTest]:
    standing, tests = progress.standing, []
    for name in dict.fromkeys([*standing.verdicts, *standing.own.tests]):
        verdict, outcome = standing.verdicts.get(name), standing.own.tests.get(name)
        test = ShownTest(name, "passing", defined_at=standing.source.place(name))
        test.output = outcome.output if outcome else ""
        if verdict and verdict.status == "invalid":
            test.state, test.reason = "wrong", progress.reasons[name]
            test.failed_at = verdict.failed_at if standing.suite_is_current else None
        elif outcome is None:
            test.state = "skipped"
            test.reason = (verdict and verdict.reason) or "It was not run on your code."
        elif outcome.status == "skipped":
            test.state, test.reason = "skipped", outcome.reason
        elif outcome.status != "passed":
            test.state = "red" if name in standing.red else "failing"
            test.reason = standing.own.reason(name)
            test.failed_at = failure_place(test.reason, standing.source.texts)
        tests.append(test)
    return tests


def _shown_bug(result: BugResult, state: BugState, level: Feedback) -> ShownBug:
    is_named = level.shows_answers or (level.shows_rules and bool(result.caught_by))
    return ShownBug(
        state=state,
        rule=result.bug.rule if level.shows_rules else None,
        title=result.bug.title if is_named and not result.bug.private else None,
    )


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
    tests: Sequence[ShownTest],
    slips: Sequence[Slip],
    step: NextStep,
    kata: Kata,
    source: str,
    covered: Coverage | None,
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
    if step.kind in ("repair", "hang") and step.place:
        marks[step.place] = GutterMark(step.place.line, "red here", "✗", step.text)
    elif step.kind == "invalid" and step.place and step.place not in marks:
        why = next(iter(step.evidence), step.text)  # Such as the loop that made a test hang.
        marks[step.place] = GutterMark(step.place.line, "slip", "!", why)
    for slip in reversed(slips):
        marks[slip.place] = GutterMark(slip.place.line, "slip", "!", slip.text)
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

"""A learner's progress: where they stand, their next step, and the finish line."""

import contextlib
import copy
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from bugkata.engine.baseline import Ungradable
from bugkata.grade.grading import Announcer, BugResult, Grade
from bugkata.isolate.pool import Pool
from bugkata.kata.manifest import Kata
from bugkata.suite.staging import Suite, stage
from bugkata.support.feedback import Feedback
from bugkata.support.problem import Problem
from bugkata.tutor import hints, path, record, slips, verdicts, workspace
from bugkata.tutor.advice import Advice, Tutor
from bugkata.tutor.answer_key import AnswerKey
from bugkata.tutor.assess import Assessor
from bugkata.tutor.own_run import OwnRun
from bugkata.tutor.record import Record
from bugkata.tutor.slips import Slip
from bugkata.tutor.standing import TESTED, Standing
from bugkata.tutor.suite_source import SuiteSource, failure_place, without_case

_PARAMETRIZE_ERRORS = (
    "uses no argument",
    '"parametrize"',
    "parametrize()",
    "expected a sequence of values",
)
_PARAMETRIZE_HELP = (
    "With parametrize, the test takes each name as a parameter, and each row is a tuple with one "
    "value for each name:\n"
    '@pytest.mark.parametrize(("given", "expected"), [(1, 2), (3, 4)])\n'
    "def test_something(given, expected):"
)


@dataclass
class Ending:
    idea: str
    full_hints: int
    bug: str | None = None
    """The title of the bug that `test` catches."""
    test: str | None = None
    code: str = ""
    """The source of that test."""
    from_hint: bool = False
    """A hint gave a whole test of that bug."""
    next_kata: str | None = None


@dataclass
class Progress:
    standing: Standing
    advice: Advice
    slips: list[Slip] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each invalid test does not count."""
    ending: Ending | None = None
    """It is there once the learner has reached the finish line."""


def progress_of(tutor: Tutor, kept: Record, advice: Advice | None = None) -> Progress:
    """Sum up what the tutor says. `kept` is what the learner's workspace or lab remembers."""
    standing = tutor.standing
    reasons = {test: tutor.why_invalid(test) for test in standing.with_status("invalid")}
    ending = _ending(standing, kept) if is_finished(standing, kept) else None
    return Progress(standing, advice or tutor.next_step(), tutor.slips, reasons, ending)


def assess_tests(
    assessor: Assessor, suite: Suite, main: Path, feedback: Feedback, in_terminal: bool = True
) -> Progress | None:
    """Say only what the tests do on the learner's code, which is far quicker than `assess`.

    Give None if the tests or the code do not load.
    """
    source = assessor.source(suite)
    try:
        graded = assessor.validity(suite)
    except Ungradable as refusal:
        raise _explained(refusal, assessor.kata, source, main) from None
    own = assessor.own_run(suite, main)
    if own.trouble or own.unloaded or not own.tests:
        return None
    has_invalid = any(test.status == "invalid" for test in graded.tests)
    found = verdicts.of_suite(graded, source, assessor.flaws(graded) if has_invalid else [])
    standing = Standing(assessor.kata, source, own, found, None)
    tutor = _local_tutor(assessor, graded, standing, main, feedback, in_terminal)
    return progress_of(tutor, Record(), tutor.urgent_step or Advice("done", ""))


def assess(
    assessor: Assessor,
    suite: Suite,
    main: Path | None,
    mutation: bool,
    feedback: Feedback,
    in_terminal: bool = True,
) -> tuple[Grade, Progress | None]:
    """Grade a suite. If `main` names the learner's main module, say where they stand too."""
    kata, source = assessor.kata, assessor.source(suite)
    try:
        graded = assessor.grade(suite, mutation)
    except Ungradable as refusal:
        raise _explained(refusal, kata, source, main) from None
    if not main:
        standing = Standing(kata, source, OwnRun(kata), verdicts.of_suite(graded, source, []), None)
        tutor = Tutor(standing, feedback.shows_rules, AnswerKey(assessor, graded, None))
        return _with_explanations(graded, tutor), None
    own = assessor.own_run(suite, main)
    found = verdicts.of_suite(graded, source, assessor.flaws(graded))
    standing = Standing(kata, source, own, found, None)
    if not (own.trouble or own.hangs):  # Code that hangs would make the check slow.
        checked = assessor.check(main)
        standing.code = verdicts.of_code(checked, checked.findings)
    tutor = _local_tutor(assessor, graded, standing, main, feedback, in_terminal)
    # The search for other bugs takes time. It matters to the step, or to the count of fixes.
    has_fixes = len(standing.remaining) < len(kata.inherited)
    if not tutor.urgent_step or has_fixes:
        standing.code = verdicts.of_code(assessor.check(main), assessor.findings(main))
    progress = progress_of(tutor, record.read(main.parent / record.FILE))
    if progress.ending and workspace.at(main.parent):
        progress.ending.next_kata = _note_finish(main.parent)
    return _with_explanations(graded, tutor), progress


def assess_workspace(
    folder: Path, kata: Kata, pool: Pool, announce: Announcer, for_medal: bool = False
) -> Progress:
    """Say where a learner stands. `for_medal` tries the mutants too, if nothing else is left."""
    with Pool(1, warm=False) as code_pool:
        assessor = Assessor(kata, pool, code_pool, announce)
        suite, main = stage(folder, kata), folder / kata.file_names[0]
        _, progress = assess(assessor, suite, main, False, Feedback.RULES)
        if for_medal and progress and progress.advice.kind == "done":
            _, progress = assess(assessor, suite, main, True, Feedback.RULES)
    assert progress
    return progress


def ungradable(kata: Kata, suite: Suite, main: Path, why: str) -> Progress:
    """Give the progress of a suite that has no test to grade, with its slips."""
    source = SuiteSource(suite)
    own = OwnRun(kata, kata.read_code(main) if main.is_file() else "")
    tutor = Tutor(Standing(kata, source, own, None, None), names_rules=True)
    text, _, evidence = why.partition("\n")
    loops = [source.loop_in(file) for file in source.texts if f"{file}: importing it" in why]
    named = [source.place(test) for test in re.findall(r"[^\s:]+\.py::\w+", why)]
    place = failure_place(why, source.texts) or next(filter(None, [*loops, *named]), None)
    return progress_of(tutor, Record(), Advice("repair", text, evidence=[evidence], place=place))


def is_finished(standing: Standing, kept: Record) -> bool:
    """No bug is left, each has a test, and the tests do not dodge the kata's idea.

    A kata that was once finished is not taken back for dodging its idea.
    """
    if not (standing.suite_is_current and standing.code_is_current and standing.correct):
        return False
    if standing.red or any(state != TESTED for _, state in standing.defects()):
        return False
    return kept.finished or not (standing.flawed_tests or standing.lacks_a_property)


def most_specific_first(standing: Standing, tests: list[str]) -> list[str]:
    """Sort tests by how few known bugs they catch. The first is the most about any one of them."""
    catches = Counter(test for result in standing.bugs for test in result.caught_by)
    return sorted(tests, key=catches.__getitem__)


def _ending(standing: Standing, kept: Record) -> Ending:
    """Quote a test that shows the kata's idea, and if possible one that no hint gave away."""
    ending = Ending(standing.kata.teaches, hints.count_full(kept.taken))

    def was_given(result: BugResult) -> bool:
        return hints.gave_test(kept.taken, result.bug, bool(standing.lesson.property_test))

    for result in sorted((result for result, _ in standing.defects()), key=was_given):
        for test in most_specific_first(standing, result.caught_by):
            if _is_a_model(standing, test):
                ending.idea = standing.lesson.ideas.get(result.bug.id, ending.idea)
                ending.bug, ending.test = result.bug.title, without_case(test)
                ending.code = standing.source.quote(test)
                ending.from_hint = was_given(result)
                return ending
    return ending


def _is_a_model(standing: Standing, test: str) -> bool:
    if any(without_case(flaw.test) == without_case(test) for flaw in standing.flaws):
        return False
    if any(flaw.kind in ("depends", "spoiled", "patch") for flaw in standing.flaws):
        return False  # What the tests share, this one may share too.
    return standing.shows_the_idea(test)


def _local_tutor(
    assessor: Assessor,
    graded: Grade,
    standing: Standing,
    main: Path,
    feedback: Feedback,
    in_terminal: bool,
) -> Tutor:
    """Make the tutor of a learner on their own machine, where the answers lie open anyway."""
    key = AnswerKey(assessor, graded, main)
    if not standing.own.trouble:
        texts = {
            test: [standing.source.quote(test), *(step.code for step in key.recorded(test))]
            for test in standing.verdicts
        }
        standing.last_green = record.last_green(main, standing.own.source, texts, standing.green)
    return Tutor(standing, feedback.shows_rules, key, main.parent if in_terminal else None)


def _note_finish(folder: Path) -> str | None:
    """Note in a workspace that it is finished, and name the kata that comes next."""
    kept = record.read(folder / record.FILE)
    if not kept.finished:
        with contextlib.suppress(Problem):  # A read-only workspace can still be graded.
            record.write(folder / record.FILE, replace(kept, finished=True))
    upcoming = path.upcoming(path.katas(folder.resolve().parent))
    return upcoming.name if upcoming else None


def _with_explanations(graded: Grade, tutor: Tutor) -> Grade:
    tests = []
    for test in graded.tests:
        if why := tutor.explanations.get(test.id):
            tests.append(replace(test, reason=f"{test.reason}\n{why.text}\n{why.example}".rstrip()))
        else:
            tests.append(test)
    explained = copy.copy(graded)  # Unlike replace(), this keeps what was measured.
    explained.tests = tests
    return explained


def _explained(
    refusal: Ungradable, kata: Kata, source: SuiteSource, main: Path | None
) -> Ungradable:
    """Add the slips that may be why there is no test to grade."""
    code = kata.read_code(main) if main and main.is_file() else ""
    found = slips.find(Standing(kata, source, OwnRun(kata, code), None, None))
    lines = [str(refusal), *(str(slip) for slip in found if slip.text not in str(refusal))]
    if any(words in str(refusal) for words in _PARAMETRIZE_ERRORS):
        lines.append(_PARAMETRIZE_HELP)
    return Ungradable("\n".join(lines), refusal.tampering)

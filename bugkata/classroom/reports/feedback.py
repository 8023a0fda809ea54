"""What a learner is told. This is the only way from a result to a learner.

Nothing that comes out of it holds a private bug's name, edit or witness, or any text from a
submission that tampers.
"""

import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bugkata.classroom.marking.result import MOST_STEPS, BrokenRule, CheckedCode, Result
from bugkata.classroom.rubric import Mark, Rubric, caught
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.results.model import SurvivorEntry, TestEntry
from bugkata.support.lines import diff, lines_of
from bugkata.support.terminal import count, plain, some

_HELD_BACK = "The details are held back until your instructor has looked at this submission."


class RuleLine(NamedTuple):
    rule: str
    sentence: str
    caught: int
    known: int
    advice: str


class Detail(NamedTuple):
    """A missed bug, a surviving mutant or a rule that the learner's code breaks."""

    title: str
    text: str = ""
    edit: str | None = None
    witness: str | None = None


@dataclass
class Feedback:
    headline: str
    mark: Mark
    notes: list[str]
    message: str | None = None
    steps: list[str] = field(default_factory=list)
    rules: list[RuleLine] = field(default_factory=list)
    figures: str = ""
    wasted: list[TestEntry] = field(default_factory=list)
    """The tests that earn nothing."""
    warnings: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    """Sentences about the learner's own code."""
    broken: list[Detail] = field(default_factory=list)
    misses: list[Detail] = field(default_factory=list)
    source: dict[str, list[tuple[str, bool]]] = field(default_factory=dict)
    """The correct code's lines by file, each with whether it is a statement that never ran."""


def feedback(result: Result, mark: Mark, rubric: Rubric, notes: list[str]) -> Feedback:
    told = Feedback(_headline(mark, rubric), mark, [*_adjustments(mark), *notes[:5]])
    if result.tampering:
        told.notes.append(_HELD_BACK)
        return told
    told.message, told.warnings = result.message, result.warnings
    told.wasted = [_test(test, rubric) for test in result.tests if test["status"] != "valid"]
    if not result.message:
        told.figures = _figures(result, rubric)
    if not result.message and rubric.feedback.shows_rules:
        told.rules = [_rule_line(rule, result, rubric) for rule in rubric.by_rule]
    if not result.message and rubric.feedback.shows_answers:
        told.misses = misses(result, rubric.kata, rubric.public)
        told.source = _source(result, rubric.kata)
    if result.code:
        told.code = list(_about_code(result.code, result, rubric))
        told.broken = list(_broken(result.code, rubric))
    told.steps = list(_steps(result, rubric))[:MOST_STEPS]
    return told


def unmarked(why: str, mark: Mark, rubric: Rubric) -> Feedback:
    return Feedback(_headline(mark, rubric), mark, [*_adjustments(mark), why])


def without_mark(told: Feedback) -> Feedback:
    """Give a page for a team whose members' marks differ."""
    personal = set(_adjustments(told.mark))
    notes = [note for note in told.notes if note not in personal]
    return replace(told, headline="Your own mark is in the gradebook.", notes=notes)


def misses(result: Result, kata: Kata, bugs: list[Bug]) -> list[Detail]:
    """Tell each of these bugs that was missed, and each surviving mutant, in full."""
    missed = [
        Detail(
            f"{bug.id} ({bug.rule}): {result.bugs[bug.id].miss}",
            f"{bug.title} {_went_wrong_in(result.bugs[bug.id].overlooked_by)}",
            diff(kata.fixed, bug.source),
            kata.test_file(bug.id, bug.witness) if bug.witness else None,
        )
        for bug in bugs
        if not result.caught(bug.id)
    ]
    return missed + [
        Detail(
            f"A mutant survives at {_place(survivor)}", "", survivor["edit"], survivor["witness"]
        )
        for survivor in result.survivors
    ]


def _place(survivor: SurvivorEntry) -> str:
    return f"line {survivor['line']} of {survivor.get('file')}"


def _source(result: Result, kata: Kata) -> dict[str, list[tuple[str, bool]]]:
    not_run = {kata.place(kata.fixed, line) for line in result.lines_not_run}
    return {
        file: [(text, (file, n) in not_run) for n, text in enumerate(lines_of(source), 1)]
        for file, source in kata.split(kata.fixed).items()
    }


def as_text(told: Feedback) -> str:
    terms = [f"{t.title}: {t.share.earned:g} of {t.share.possible:g}" for t in told.mark.terms]
    sections = {
        told.headline: [*(terms if told.mark.whole else []), *told.notes, told.figures],
        "Your tests could not be graded": [told.message or ""],
        "What to do next": [f"{number}. {step}" for number, step in enumerate(told.steps, 1)],
        "Bugs caught, by rule": [
            f"{r.rule}: {r.caught} of {r.known}. {r.advice}" for r in told.rules
        ],
        "Tests that earn nothing": [f"{test['id']}: {test['reason']}" for test in told.wasted],
        "Warnings": told.warnings,
        "Your own code": [*told.code, *map(_detail_text, told.broken)],
        "What was missed": list(map(_detail_text, told.misses)),
    }
    bodies = {title: "\n".join(filter(None, lines)) for title, lines in sections.items()}
    shown = [(title, body) for title, body in bodies.items() if body or title == told.headline]
    return plain("\n\n".join(f"{title}\n{textwrap.indent(body, '  ')}" for title, body in shown))


def _detail_text(detail: Detail) -> str:
    return "\n".join(filter(None, detail))


def _headline(mark: Mark, rubric: Rubric) -> str:
    if mark.score is None:
        return "There is no mark yet. That is for your instructor to decide."
    return f"Your mark is {rubric.in_points(mark.score):g} of {rubric.points:g}."


def _adjustments(mark: Mark) -> Iterator[str]:
    if mark.override:
        yield "Your instructor set this mark, in place of the one that the figures give."
        return
    if mark.whole and not mark.graded:
        yield "Your tests could not be graded, so they earn nothing unless your instructor says so."
    if mark.whole and mark.late_penalty:
        days = f"{count(mark.days_late, 'day')} " if mark.days_late else ""
        yield f"It was {days}late, which costs {mark.late_penalty:g}% of the mark."
    if mark.extension:
        yield "You have an extension, so being late costs nothing."


def _figures(result: Result, rubric: Rubric) -> str:
    valid = count(sum(test["status"] == "valid" for test in result.tests), "valid test")
    mutants = f" Mutation score: {result.mutation['score']:g}%." if result.mutation else ""
    return (
        f"With {valid}, your suite runs {result.line_coverage:g}% of the correct code's "
        f"lines and {result.branch_coverage:g}% of its branches.{mutants}"
    )


def _test(test: TestEntry, rubric: Rubric) -> TestEntry:
    reason = test["reason"]
    if (rule := test["misreads"]) and rubric.feedback.shows_rules:
        reason = f"{reason}\nIt misreads the rule '{rule}': {rubric.kata.rules[rule]}"
    return {**test, "reason": reason}


def _some(tests: list[str]) -> str:
    """Name the first few test functions."""
    return some(list(dict.fromkeys(test.partition("[")[0].rpartition("::")[2] for test in tests)))


def _went_wrong_in(tests: list[str]) -> str:
    return f"It goes wrong unnoticed in {_some(tests)}." if tests else ""


def _close(bugs: list[Bug], result: Result) -> list[str]:
    """List the tests in which these bugs went wrong unnoticed, the one with the most first."""
    missed = [result.bugs[bug.id] for bug in bugs if not result.caught(bug.id)]
    tally = Counter(test for outcome in missed for test in outcome.overlooked_by)
    return [test for test, _ in tally.most_common()]


def _rule_line(rule: str, result: Result, rubric: Rubric) -> RuleLine:
    bugs = rubric.by_rule[rule]
    kinds, close = Counter(result.bugs[bug.id].miss for bug in bugs), _close(bugs, result)
    phrases = {
        "not-asserted": f"unnoticed in {_some(close) or 'your tests'}",
        "not-triggered": "in cases that you do not try",
        "not-reached": "in code that no valid test runs",
    }
    said = "; ".join(f"{kinds[kind]} {phrase}" for kind, phrase in phrases.items() if kinds[kind])
    earned, known = map(int, caught(result, bugs))
    return RuleLine(rule, rubric.kata.rules[rule], earned, known, said and f"Missed: {said}.")


def _steps(result: Result, rubric: Rubric) -> Iterator[str]:
    """Yield what to do: what is missing from the submission, and then the tutor's steps."""
    weights = rubric.course.weights.by_part()
    if result.message:
        yield "Put right what keeps your tests from being graded. It is shown below."
    if (weights.get("defects") or weights.get("correct")) and not (result.code or result.unmarked):
        yield f"Hand in your {', '.join(rubric.kata.file_names)} too: your code counts."
    for step in result.steps.get(rubric.feedback, []):
        yield f"{step.text} The rule: {rubric.kata.rules[step.rule]}" if step.rule else step.text


def _about_code(code: CheckedCode, result: Result, rubric: Rubric) -> Iterator[str]:
    if code.message:
        yield code.message
    elif not code.correct:
        yield "It is not correct yet."
    elif not rubric.kata.scenarios:
        yield "It passes the instructor's tests."
    else:
        yield "No bug was found in it." if code.unexamined else "It is correct."
    if code.unexamined:
        yield f"Nothing checked these, so they may still be wrong: {', '.join(code.unexamined)}."
    fixed = rubric.fixed(result)
    if fixed.possible and "defects" not in result.unmarked:
        yield f"Bugs fixed: {fixed.earned} of {fixed.possible}."
    if code.hidden and rubric.course.weights.correct and rubric.feedback.shows_rules:
        yield f"So much is wrong that these rules cannot be seen to work: {', '.join(code.hidden)}."


def _broken(code: CheckedCode, rubric: Rubric) -> Iterator[Detail]:
    """The code was given any private bugs' witnesses, so then nothing that it did is quoted."""
    if not rubric.feedback.shows_rules:
        return
    has_private = any(bug.private for bug in rubric.kata.bugs)
    named = {*code.kept, *code.hidden, *code.unchecked, *(broken.rule for broken in code.broken)}
    counts = rubric.course.weights.correct and not code.message
    unnamed = [BrokenRule(rule) for rule in rubric.kata.rules if counts and rule not in named]
    for broken in [*code.broken, *unnamed]:
        title = f"It breaks the rule '{broken.rule}'"
        sentence = rubric.kata.rules.get(broken.rule, "")
        if has_private:
            yield Detail(title, sentence)
        elif rubric.feedback.shows_answers:
            yield Detail(title, f"{sentence} {broken.message or ''}", None, broken.witness)
        else:
            yield Detail(title, f"{sentence} {broken.symptom or ''}")

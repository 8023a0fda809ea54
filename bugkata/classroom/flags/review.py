"""Reasons for a person to look at a mark that accuse nobody."""

from collections.abc import Iterator

from bugkata.classroom.course.rubric import Rubric
from bugkata.classroom.flags.slips import repeated_slip
from bugkata.classroom.marking.result import Result
from bugkata.support.terminal import count

_MOST_NOTES = 5


def reasons_to_look(result: Result, rubric: Rubric, left_out: list[str]) -> Iterator[str]:
    """`left_out` says what was not unpacked."""
    yield from [*result.notes, *left_out][:_MOST_NOTES]
    if "bugs" not in result.unmarked:
        yield from _about_tests(result, rubric)
        yield from _about_code(result, rubric)


def _about_tests(result: Result, rubric: Rubric) -> Iterator[str]:
    if result.message:
        yield result.message.replace("\n", " ")
        return
    if not any(test["status"] == "valid" for test in result.tests):
        yield "None of its tests is valid."
    if slip := repeated_slip(result, rubric):
        yield slip


def _about_code(result: Result, rubric: Rubric) -> Iterator[str]:
    code, weights = result.code, rubric.course.weights
    if code and code.message:
        yield code.message
    if not (code or result.unmarked) and (weights.defects or weights.correct):
        yield f"It has no {rubric.kata.file_names[0]}, so it earns nothing for its code."
    if result.orders is None and not result.unmarked and weights.test_first:
        yield "It has no git history that can be read, so no bug counts as tested first."
    new = [each.rule for each in code.broken if each.is_new] if code else []
    fixed = int(rubric.fixed(result).earned)
    if new and fixed and not weights.correct:
        yield (
            f"Its code fixes {count(fixed, 'bug')}, but has new ones in: {', '.join(new)}. "
            "They cost nothing unless `correct` has a weight."
        )

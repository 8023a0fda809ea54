"""Flags: reasons for a person to look at a submission. None changes a mark."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from bugkata.classroom.result import Result
from bugkata.classroom.rubric import Rubric
from bugkata.support.terminal import count


class Flag(NamedTuple):
    kind: Literal["copied", "similar", "tampering", "unconfirmed", "over-budget"]
    summary: str
    evidence: list[str]


def own_flags(result: Result, rubric: Rubric) -> Iterator[Flag]:
    """Yield the flags that need no other submission."""
    if result.copied_code:
        yield Flag(
            "copied", "It holds the code of one of the kata's solutions.", result.copied_code
        )
    if result.tampering:
        yield Flag("tampering", "It reaches into the interpreter or the runner.", result.tampering)
    unconfirmed = [
        f"{bug.id}, caught by {', '.join(result.bugs[bug.id].caught_by[:3])}"
        for bug in rubric.bugs
        if result.caught(bug.id) and result.bugs[bug.id].unconfirmed
    ]
    if unconfirmed:
        said = f"Calls that could not be recorded caught {count(len(unconfirmed), 'bug')}."
        yield Flag("unconfirmed", said, unconfirmed)
    if result.over_budget:
        what = "Marking" if result.message else "Reading its history"
        said = f"{what} was stopped after {result.over_budget:g} s. A larger --budget tries again."
        yield Flag("over-budget", said, [])

"""Flags: reasons for a person to look at a submission. None changes a mark."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from bugkata.classroom.course.rubric import Rubric
from bugkata.classroom.flags.cases import Case, bits
from bugkata.classroom.flags.material import Material
from bugkata.classroom.flags.similarity import copied, prints_of
from bugkata.classroom.marking.result import Result
from bugkata.support.terminal import count

_EXAMPLES = 12
_NAMED = 5


class Flag(NamedTuple):
    kind: Literal["copied", "similar", "tampering", "unconfirmed", "over-budget"]
    summary: str
    evidence: list[str]


def own_flags(result: Result, rubric: Rubric, material: Material) -> Iterator[Flag]:
    """Yield the flags that need no other submission."""
    for title, source in material.sources.items():
        if shared := copied(result.cases, source, material.given):
            tally, evidence = _in_common(result.cases, source, shared)
            yield Flag("copied", f"{tally} are in {title}.", evidence)
    if result.pasted:
        said = "It holds the code of one of the kata's solutions."
        if result.dealt is None:
            said += " Dealt code looks the same: if you dealt it, give --deal and --seed."
        yield Flag("copied", said, result.pasted)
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
        said = f"Marking was stopped after {result.over_budget:g} s. A larger --budget tries again."
        yield Flag("over-budget", said, [f"Not marked: {', '.join(result.unmarked)}"])


def explained(result: Result, material: Material) -> frozenset[int]:
    """Give the prints of what a suite has copied. Two who copy that have not copied each other."""
    taken = [s for s in material.sources.values() if copied(result.cases, s, material.given)]
    return prints_of(case for source in taken for case in source)


def similar(own: Result, theirs: Result, shared: Collection[int], names: list[str]) -> Flag:
    """`theirs` is the result of the first who is named."""
    tally, evidence = _in_common(own.cases, theirs.cases, shared)
    more = " and others" if len(names) > _NAMED else ""
    also = f" It is also like that of {'; '.join(names[1:_NAMED])}{more}." if names[1:] else ""
    return Flag("similar", f"{tally} are rare, and in the suite of {names[0]}.{also}", evidence)


def _in_common(
    own: list[Case], other: list[Case], shared: Collection[int]
) -> tuple[str, list[str]]:
    """Count the shared cases, and show the least likely ones."""
    tests = {each: case.test for case in other for each in case.prints if each in shared}
    found = [
        (max(same, key=bits), case)
        for case in own
        if (same := [each for each in reversed(case.prints) if each in tests])
    ]
    found.sort(key=lambda pair: -bits(pair[0]))
    evidence = [
        f"{_short(case.test)} {'matches' if each == case.prints[-1] else 'starts like'} "
        f"{_short(tests[each])}: {case.text}"
        for each, case in found[:_EXAMPLES]
    ]
    return f"{len(found)} of its {count(len(own), 'case')}", evidence


def _short(test: str) -> str:
    return (test.partition("::")[2] or test)[:100]

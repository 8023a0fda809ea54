"""Cutting a short test out of a suite's recordings, around a call that a module got wrong."""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from bugkata.calls import witness
from bugkata.calls.operators import listed, natural
from bugkata.calls.steps import (
    MADE,
    Answer,
    Difference,
    Raised,
    Step,
    agrees,
    digest,
    hangs,
    value_of,
)
from bugkata.calls.variables import VARIABLE, numbered_from_one, renamed

_READING = re.compile(r"[\w.\[\]]+(\.__(bool|hash|iter|len|repr|str)__\(\))?")
_ENOUGH_CALLS = 3


def excerpt(recordings: Sequence[Sequence[Step]], test: int, last: int) -> list[Step]:
    """Give a call, after the earlier ones that involve its objects, from whichever test.

    An object of another test gets that test's number, as in `box1_3`.
    """
    wanted: set[str] = set()
    kept: list[Step] = []
    for number in range(test, -1, -1):
        steps = recordings[number][: last + 1] if number == test else recordings[number]
        made = {found[1] for step in steps if (found := MADE.match(step.code))}
        for step in reversed(steps):
            step, used = _qualified(step, number, test, made)
            if not kept or (used & wanted and not _READING.fullmatch(step.code)):
                kept.append(step)
                wanted |= used
        needs_earlier_tests = any(re.search(r"\d_\d+$", name) for name in wanted)
        if not needs_earlier_tests:
            break
    return kept[::-1]


def _qualified(step: Step, number: int, test: int, made: set[str]) -> tuple[Step, set[str]]:
    """Give the objects of other tests names of their own, and list those that a step uses."""
    used = set()

    def rename(found: re.Match[str]) -> str:
        if not (found[1] or found[2] in made):
            return found[0]
        home = int(found[1] or number)
        used.add(name := found[2] if home == test else f"{found[2]}_{home}")
        return name

    answer = VARIABLE.sub(rename, step.answer) if isinstance(step.answer, str) else step.answer
    return replace(step, code=VARIABLE.sub(rename, step.code), answer=answer), used


def as_witness(steps: list[Step], wrong: Step, names: Collection[str]) -> tuple[str, str]:
    """Write a test that fails if the last call goes as in `wrong`, and say how it went.

    `names` are those that the module defines.
    """
    *before, last = [replace(step, answer=nameable(step.answer, names)) for step in _tidy(steps)]
    reading, expected, actual = "", last.answer, wrong.answer
    # The other module may be a learner's, so its text becomes code only if our own call has it.
    given = [old for old, _ in sorted({*last.changed} ^ {*wrong.changed}) if old in last.code]
    given = [old for old in given if isinstance(value_of(old), list | set | dict)]
    if given and agrees(expected, actual):
        old = given[0]
        before.append(Step(f"given = {old}", "None"))
        last = replace(last, code=last.code.replace(old, "given", 1))
        reading = "given"
        expected, actual = (dict(each.changed).get(old, old) for each in (last, wrong))
    elif isinstance(expected, Raised) and agrees(expected, actual):
        last = replace(last, answer=(expected := replace(expected, worded=True)))
    elif isinstance(expected, str) and expected.startswith("iter("):
        last = Step(listed(last.code), expected[5:-1])
        expected = last.answer
    steps, difference = [*before, last], Difference(len(before), reading, expected, actual)
    message = witness.describe([step.code for step in steps], difference)
    body = witness.as_test(steps, difference)
    try:
        ast.parse(body)
    except SyntaxError:  # The answer is one that text cannot stand for.
        body = ""
    return body, message


def culprit(calls: list[Step]) -> str:
    """Give the last call, or if that only takes a generator's value, the one that made it."""
    taken = re.search(r"\bnext\((\w+)\)$", last := calls[-1].code)
    return next((s.code for s in calls if taken and s.code.startswith(f"{taken[1]} = ")), last)


def _tidy(steps: list[Step]) -> Iterator[Step]:
    """Write operators as people do, and number the objects from one."""
    names = numbered_from_one(step.code for step in steps)
    for step in steps:
        answer = renamed(step.answer, names) if isinstance(step.answer, str) else step.answer
        if answer != "NotImplemented":
            yield replace(step, code=natural(renamed(step.code, names)), answer=answer)


def nameable(answer: Answer, names: Collection[str]) -> Answer:
    """Leave out an exception's classes up to the first that a test could name."""
    if not isinstance(answer, Raised) or hangs(answer):
        return answer
    for start, kind in enumerate(answer.kinds):
        if (kind in names and not kind.startswith("_")) or hasattr(builtins, kind):
            return replace(answer, kinds=answer.kinds[start:])
    return answer


def wrong_steps(ours: Sequence[Step], theirs: Sequence[Step]) -> list[int]:
    """Number the calls that two modules answer differently."""
    pairs = enumerate(zip(ours, theirs, strict=False))
    return [n for n, (one, other) in pairs if one != other and one.answer != "NotImplemented"]


def mark(ours: Sequence[Step], theirs: Sequence[Step]) -> int:
    """Hash the wrong answers in one test, or give 0. The wording of a wrong error is left out."""

    def wrong_answer(number: int) -> object:
        step = theirs[number]
        if isinstance(step.answer, Raised) and not agrees(ours[number].answer, step.answer):
            return number, step.answer.kinds[0]
        return number, step.answer, step.changed

    wrong = wrong_steps(ours, theirs)
    return digest(map(wrong_answer, wrong)) if wrong else 0


def successes(
    ours: Iterable[Sequence[Step]], theirs: Iterable[Sequence[Step]], name: Callable[[str], str]
) -> Iterator[tuple[str, bool]]:
    """Name each call that should return something, and tell whether it was answered rightly."""
    for right, given in zip(ours, theirs, strict=False):
        wrong = set(wrong_steps(right, given))
        for number, step in enumerate(right[: len(given)]):
            if not isinstance(step.answer, Raised):
                yield name(step.code), number not in wrong


def is_blatant(calls: Iterable[tuple[str, bool]]) -> bool:
    """Tell whether some function is wrong on every call, given each call's name and success."""
    tally = Counter(calls)
    wrong = [name for (name, is_right), n in tally.items() if not is_right and n >= _ENOUGH_CALLS]
    is_ever_right = not tally or any(is_right for _, is_right in tally)
    return not is_ever_right or any(not tally[name, True] for name in wrong)

"""Witnesses: short tests that show where a module differs from the correct one.

A witness is shrunk from a scenario, or else taken from a suite's recordings around a wrong call.
"""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from bugkata.calls.operators import listed, natural
from bugkata.calls.steps import (
    ANY,
    MADE,
    VARIABLE,
    Answer,
    Difference,
    Raised,
    Step,
    agrees,
    digest,
    hangs,
    numbered_from_one,
    renamed,
    value_of,
)

_TRIES = 1500
_COST_OF_A_HANG = 500
_AT_ONCE = 8
_NUMBER = re.compile(r"(?<![\w.'\"-])\d+(?![\w.'\"])")


def fewer_statements(lines: list[str]) -> Iterator[list[str]]:
    """Yield some statements without a stretch of them. The last one always stays."""
    for size in (len(lines) // 2, 2, 1):
        for start in range(0, len(lines) - size, size // 3 + 1) if size else ():
            yield lines[:start] + lines[start + size :]


def _fewer_or_lower(lines: list[str], lowest: int) -> Iterator[list[str]]:
    """Yield fewer statements, and then the same ones with one number made lower."""
    yield from fewer_statements(lines)
    for position, line in enumerate(lines[:8]):
        for found in _NUMBER.finditer(line):
            number = int(found[0])
            for lower in sorted({0, 1, number // 2, number - 1}):
                if lowest <= lower < number:
                    changed = f"{line[: found.start()]}{lower}{line[found.end() :]}"
                    yield [*lines[:position], changed, *lines[position + 1 :]]


def shrink(
    lines: list[str],
    difference: Difference,
    differences: Callable[[Sequence[list[str]]], Iterable[Difference | None]],
    acceptable: Callable[[list[str], Difference], bool] = lambda *_: True,
    simpler: Callable[[list[str]], Iterable[list[str]]] | None = None,
    tries: int = _TRIES,
) -> tuple[list[str], Difference]:
    """Make some statements simpler, for as long as they show an acceptable difference.

    `differences` tries several candidates at once, since they may have to go to another process.
    """
    # A 0 looks like the cause of a failure, and may be against the rules. So numbers are lowered
    # to 0 only where the statements have one already, or a list, in which it stands for "empty".
    allows_zero = any("0" in _NUMBER.findall(line) or "[" in line for line in lines)
    simpler = simpler or partial(_fewer_or_lower, lowest=0 if allows_zero else 1)
    has_shrunk = True
    while has_shrunk:
        has_shrunk, position = False, 0
        candidates = list(simpler(lines))
        while position < len(candidates) and tries > 0:
            start = position
            for found in differences(candidates[position : position + _AT_ONCE]):
                tries -= _COST_OF_A_HANG if found and hangs(found.actual) else 1
                if found and acceptable(candidates[position], found):
                    lines, difference = candidates[position][: found.step + 1], found
                    candidates, has_shrunk = list(simpler(lines)), True
                    break
                position += 1
            else:
                position = max(position, start + 1)
    return lines, difference


def as_test(steps: list[Step], difference: Difference) -> str:
    """Write the body of a test that passes on the correct code and fails on the other."""
    *before, last = steps[: difference.step + 1]
    lines = [_statement(step) for step in before]
    gives_value = isinstance(ast.parse(last.code).body[0], ast.Expr) and last.answer != ANY
    if difference.reading:
        lines += [_statement(last), assertion(difference.reading, difference.expected)]
    elif gives_value:
        lines.append(assertion(last.code, last.answer))
    else:
        lines.append(_statement(last))
        if last.readings and not isinstance(last.answer, Raised):
            lines.append(assertion(last.readings.partition("\n")[0], last.state[0]))
    return "\n".join(lines)


def _statement(step: Step) -> str:
    if isinstance(step.answer, Raised):
        return assertion(step.code, step.answer)
    return natural(step.code)


def assertion(code: str, expected: Answer) -> str:
    """Write the statements that check what some code gives or raises."""
    code = natural(code)
    if isinstance(expected, Raised) and _is_exit_code(expected):
        opening = f"with pytest.raises(SystemExit) as stopped:\n    {code}"
        return f"{opening}\nassert stopped.value.code == {expected.message}"
    if isinstance(expected, Raised):
        pattern = "^" + re.escape(expected.message).replace("\\ ", " ") + "$"
        match = f", match={pattern!r}" if expected.worded else ""
        return f"with pytest.raises({expected.kinds[0]}{match}):\n    {code}"
    expression = ast.parse(code, mode="eval").body
    if isinstance(expression, ast.Compare | ast.BoolOp | ast.UnaryOp | ast.IfExp):
        code = f"({code})"
    if expected in ("None", "True", "False"):
        return f"assert {code} is {expected}"
    value = value_of(expected)
    if isinstance(value, str) and value.count("\n") > 1:
        rows = "".join(f"    {row!r}\n" for row in value.splitlines(keepends=True))
        return f"assert {code} == (\n{rows})"
    return f"assert {code} == {expected}"


def _is_exit_code(error: Raised) -> bool:
    return error.worded and error.kinds[0] == "SystemExit" and type(value_of(error.message)) is int


def describe(lines: list[str], difference: Difference) -> str:
    """Say in one sentence what the module did instead."""
    line = natural(lines[difference.step])
    what = f"After {line}, {difference.reading}" if difference.reading else line
    expected, actual = difference.expected, difference.actual
    if hangs(actual):
        return f"{what} never returns."
    if isinstance(actual, Raised):
        if isinstance(expected, Raised) and expected.worded and expected.kinds[0] in actual.kinds:
            messages = f"{actual.message[:200]!r}, not {expected.message[:200]!r}"
            return f"{what} raises {actual.kinds[0]} with the message {messages}."
        return f"{what} raises {actual.kinds[0]}: {actual.message[:200]}"
    if isinstance(expected, Raised):
        return f"{what} should raise {expected.kinds[0]}, and does not."
    one, other = value_of(expected), value_of(actual)
    if isinstance(one, str) and isinstance(other, str) and "\n" in one:
        pairs = zip(one.splitlines(True), other.splitlines(True), strict=False)
        expected, actual = map(repr, next((p for p in pairs if p[0] != p[1]), (one, other)))
    return f"{what} gives {actual[:200]} where the rules give {expected}."


def symptom(difference: Difference) -> str | None:
    """Tell a hang or an exception, without the call that brings it about."""
    if hangs(difference.actual):
        return "A call never returns. Look for a loop that does not end."
    if isinstance(difference.actual, Raised):
        return f"A call raises {difference.actual.kinds[0]}."
    return None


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
        expected, actual = (dict(step.changed).get(old, old) for step in (last, wrong))
    elif isinstance(expected, Raised) and agrees(expected, actual):
        last = replace(last, answer=(expected := replace(expected, worded=True)))
    elif isinstance(expected, str) and expected.startswith("iter("):
        last = Step(listed(last.code), expected[5:-1])
        expected = last.answer
    steps, difference = [*before, last], Difference(len(before), reading, expected, actual)
    message = describe([step.code for step in steps], difference)
    body = as_test(steps, difference)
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

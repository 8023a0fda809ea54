"""Shrinking a scenario that shows a difference, and writing it as a test."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from bugkata.calls.operators import natural
from bugkata.calls.steps import ANY, Answer, Difference, Raised, Step, hangs, value_of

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
        lines += [_statement(last), _assertion(difference.reading, difference.expected)]
    elif gives_value:
        lines.append(_assertion(last.code, last.answer))
    else:
        lines.append(_statement(last))
        if last.readings and not isinstance(last.answer, Raised):
            lines.append(_assertion(last.readings.partition("\n")[0], last.state[0]))
    return "\n".join(lines)


def _statement(step: Step) -> str:
    if isinstance(step.answer, Raised):
        return _assertion(step.code, step.answer)
    return natural(step.code)


def _assertion(code: str, expected: Answer) -> str:
    code = natural(code)
    if isinstance(expected, Raised) and _is_exit_code(expected):
        opening = f"with pytest.raises(SystemExit) as stopped:\n    {code}"
        return f"{opening}\nassert stopped.value.code == {expected.message}"
    if isinstance(expected, Raised):
        pattern = "^" + re.escape(expected.message).replace("\\ ", " ") + "$"
        match = f", match={pattern!r}" if expected.worded else ""
        return f"with pytest.raises({expected.kinds[0]}{match}):\n    {code}"
    if isinstance(
        ast.parse(code, mode="eval").body, ast.Compare | ast.BoolOp | ast.UnaryOp | ast.IfExp
    ):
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

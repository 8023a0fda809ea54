"""Shrinking a scenario that shows a difference, and writing it as a test."""

import ast
import re
from collections.abc import Callable, Iterator
from typing import Any

from bugkata.calls.steps import Difference, Hang, Raised, Step

_TRIES = 1500
_COST_OF_A_HANG = 500
_NUMBER = re.compile(r"(?<![\w.'\"-])\d+(?![\w.'\"])")


def shrink(lines: list[str], differs: Callable[[list[str]], Difference | None]) -> list[str]:
    """Drop statements and lower numbers for as long as some difference is left."""
    budget, shrunk = _TRIES, True
    while shrunk:
        shrunk, position = False, 0
        candidates = list(_simpler(lines))
        while position < len(candidates) and budget > 0:
            difference = differs(candidates[position])
            budget -= _COST_OF_A_HANG if difference and isinstance(difference.actual, Hang) else 1
            if difference:
                lines, shrunk = candidates[position][: difference.step + 1], True
                candidates = list(_simpler(lines))
            else:
                position += 1
    return lines


def _simpler(lines: list[str]) -> Iterator[list[str]]:
    for size in (len(lines) // 2, 2, 1):
        for start in range(0, len(lines) - size, size // 3 + 1) if size else ():
            yield lines[:start] + lines[start + size :]
    for position, line in enumerate(lines[:8]):
        for found in _NUMBER.finditer(line):
            number = int(found[0])
            for lower in sorted({0, 1, number // 2, number - 1}):
                if 0 <= lower < number:
                    changed = f"{line[: found.start()]}{lower}{line[found.end() :]}"
                    yield [*lines[:position], changed, *lines[position + 1 :]]


def as_test(steps: list[Step], difference: Difference) -> str:
    """Write the body of a test that passes on the corrected module and fails on the other."""
    *before, last = steps[: difference.step + 1]
    lines = [_statement(step) for step in before]
    gives_value = isinstance(ast.parse(last.line).body[0], ast.Expr) and last.result_matters
    if difference.reading:
        lines += [_statement(last), _assertion(difference.reading, difference.expected)]
    elif gives_value and not isinstance(last.result, Raised):
        lines.append(_assertion(last.line, last.result))
    else:
        lines.append(_statement(last))
        if last.readings and not isinstance(last.result, Raised):
            lines.append(_assertion(last.readings[0], last.values[0]))
    return "\n".join(lines)


def _statement(step: Step) -> str:
    if isinstance(step.result, Raised):
        return f"with pytest.raises({step.result.kinds[0]}):\n    {step.line}"
    return step.line


def _assertion(expression: str, expected: Any) -> str:
    if expected is None or isinstance(expected, bool):
        return f"assert {expression} is {expected}"
    if isinstance(expected, str) and expected.count("\n") > 1:
        rows = "".join(f"    {row!r}\n" for row in expected.splitlines(keepends=True))
        return f"assert {expression} == (\n{rows})"
    return f"assert {expression} == {expected!r}"


def describe(steps: list[Step], difference: Difference) -> str:
    """Say in one sentence what the module did instead."""
    line = steps[difference.step].line
    what = f"After {line}, {difference.reading}" if difference.reading else line
    expected, actual = difference.expected, difference.actual
    if isinstance(actual, Hang):
        return f"{what} never returns."
    if isinstance(actual, Raised):
        return f"{what} raises {actual.kinds[0]}: {actual.message[:200]}"
    if isinstance(expected, Raised):
        return f"{what} should raise {expected.kinds[0]}, and does not."
    if isinstance(expected, str) and isinstance(actual, str):
        pairs = zip(expected.splitlines(True), actual.splitlines(True), strict=False)
        expected, actual = next((pair for pair in pairs if pair[0] != pair[1]), (expected, actual))
    return f"{what} gives {repr(actual)[:200]} where the rules give {expected!r}."

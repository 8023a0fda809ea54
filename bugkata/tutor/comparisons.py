"""Reading the values out of a failed comparison, as pytest reports it."""

import contextlib
import math
import re

from bugkata.calls.steps import value_of

_COMPARISON = re.compile(r"^(?:assert|AssertionError:) (.+) (?:==|is|!=) (.+)$", re.MULTILINE)
_ARITHMETIC = re.compile(r"[-+*/(). \d]{1,200}")


def differ_by_rounding(one: object, other: object) -> bool:
    if not (isinstance(one, int | float) and isinstance(other, int | float)):
        return False
    is_float = isinstance(one, float) or isinstance(other, float)
    try:
        return is_float and one != other and math.isclose(one, other, abs_tol=1e-12)
    except OverflowError:
        return False


def pairs(reason: str) -> list[tuple[object, object]]:
    """Pair up the single values on the two sides of the comparison that pytest reports."""
    found = _COMPARISON.search(reason)
    left, right = (_flat(_value(side)) for side in found.groups()) if found else ([], [])
    return list(zip(left, right, strict=True)) if len(left) == len(right) else []


def _value(shown: str) -> object:
    """Read one side of a comparison. pytest shows arithmetic as it was written, so work it out."""
    if _ARITHMETIC.fullmatch(shown) and "**" not in shown:
        with contextlib.suppress(SyntaxError, ArithmeticError, TypeError):
            return eval(shown)
    return value_of(shown)


def _flat(value: object) -> list[object]:
    if isinstance(value, dict):
        return _flat([value[key] for key in sorted(value, key=repr)])
    if isinstance(value, list | tuple):
        return [part for item in value for part in _flat(item)]
    return [value]

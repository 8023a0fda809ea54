"""A second correct solution. The last people pay the extra pence, and it refuses what is open."""

import re
from decimal import Decimal


def _require(is_covered: bool) -> None:
    if not is_covered:
        raise NotImplementedError("The rules do not cover this call.")


def split(pence: int, people: int) -> list[int]:
    _require(pence >= 0 and people >= 1)
    return [(pence + person) // people for person in range(people)]


def to_text(pence: int) -> str:
    _require(pence >= 0)
    digits = str(pence).zfill(3)
    return digits[:-2] + "." + digits[-2:]


def from_text(text: str) -> int:
    _require(re.fullmatch(r"\d+\.\d\d", text) is not None)
    return int(Decimal(text) * 100)

"""Writing CSV in which every value stays one cell of text, and none is a formula."""

import csv
import io
import re
from collections.abc import Iterable

from bugkata.support.terminal import plain

Cell = str | float | bool | None


def as_csv(table: Iterable[Iterable[str]]) -> str:
    """The byte order mark tells Excel that this is UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(table)
    return f"\ufeff{text.getvalue()}"


def cell(value: Cell) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:g}"
    return inert(one_line(value or ""))


def inert(text: str) -> str:
    starts_formula = re.match(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]", text) and text != "-"
    return f"'{text}" if starts_formula else text


def one_line(text: str) -> str:
    return re.sub(r"[\t\n]", " ", plain(text))

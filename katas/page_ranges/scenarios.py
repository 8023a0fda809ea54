"""The calls on which two versions are compared, and the rule that a difference breaks."""

import re
from collections.abc import Iterator
from random import Random
from types import ModuleType
from typing import Any

RANGES = ["3", "1", "2-4", "4-2", "3-3", "9-10", "10-9", "8-12", "12-8", "15-20", "99-100"]
ENDS = ["6-", "1-", "20-", "21-", "25-", "20", "21", "18-25", "25-18"]
LISTS = ["1,3", "3,1", "3,3", "1,8", "2,10", "5,1-2", "1-3,2-4", "6-,2", "25,2", "19,3,11"]
SPACES = ["1, 3", " 2 ", "2 - 4", "4 - 2", "6- ", "6 - ", "6- ,2", "2, 6-"]
REPORTS = [("1-3,5,8-12", 20), ("2,6-7,30-33", 40), ("1, 3 - 4, 7 - , 2", 9)]


def scenarios(module: ModuleType, rng: Random) -> Iterator[list[str]]:
    for text in RANGES:
        yield [f'pages("{text}", 100)']
    for text in ENDS + LISTS + SPACES:
        yield [f'pages("{text}", 20)']
    for text, last in REPORTS:
        yield [f'pages("{text}", {last})']


def rule(call: str, args: tuple[Any, ...], before: Any, wrong: list[str]) -> str:
    """Name the last rule that the text needs."""
    text, last = args
    if " " in text:
        return "spaces"
    if "," in text:
        return "list"
    if any(int(number) > last for number in re.findall(r"\d+", text)):
        return "past-the-end"
    return "to-the-end" if text.endswith("-") else "range"

"""The calls on which two versions are compared, and the rule that a difference breaks."""

import re
from collections.abc import Iterator
from random import Random
from types import ModuleType
from typing import Any

TIMES = ["7:30", "07:30", "0:00", "12:05", "23:59"]
NO_SUCH_TIMES = ["24:00", "7:60", "25:30", "7:99", "100:00"]
BAD_FORMS = ["noon", "", "7:5", "-1:30", "7:-5", "7:", ":30", "730", "7.30", "7:030", "7:30:00"]
BAD_FORMS += ["+7:30", " 7:30", "7:30 ", "7: 5", "ab:cd"]


def scenarios(module: ModuleType, rng: Random) -> Iterator[list[str]]:
    for text in TIMES + NO_SUCH_TIMES + BAD_FORMS:
        yield [f'read_time("{text}")']
    for time in [450, 0, 1430, 1439]:
        for delay in [10, 1, 30, 0, 31, -5, 600]:
            yield [f"snooze({time}, {delay})"]


def rule(call: str, args: tuple[Any, ...], before: Any, wrong: list[str]) -> str:
    if call == "snooze":
        return "snooze" if 1 <= args[1] <= 30 else "bad-delay"
    found = re.fullmatch(r"(\d+):(\d\d)", str(args[0])) if args else None
    if not found:
        return "bad-form"
    return "read" if int(found[1]) <= 23 and int(found[2]) <= 59 else "no-such-time"

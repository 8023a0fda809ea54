"""A second correct solution. It words its errors differently, and refuses what is left open."""

import re

_DAY = 1440
_MESSAGE = "Another correct solution may word this error in any way."


def read_time(text: str) -> int:
    found = re.fullmatch(r"(\d+):(\d\d)", text)
    if not found or int(found[1]) not in range(24) or int(found[2]) not in range(60):
        raise ValueError(_MESSAGE)
    return 60 * int(found[1]) + int(found[2])


def snooze(time: int, delay: int) -> int:
    if type(time) is not int or type(delay) is not int or time not in range(_DAY):
        raise NotImplementedError("The rules do not cover these arguments.")
    if delay not in range(1, 31):
        raise ValueError(_MESSAGE)
    later = time + delay
    return later if later < _DAY else later - _DAY

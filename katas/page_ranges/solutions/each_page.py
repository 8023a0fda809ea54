"""A second correct solution. It asks of each page whether a part names it.

It refuses the texts that the rules leave open.
"""

import re

_PART = re.compile(r" *([1-9]\d*) *(?:(-) *([1-9]\d*)? *)?")


def _names(part: str, page: int) -> bool:
    found = _PART.fullmatch(part)
    if not found:
        raise NotImplementedError(f"The rules do not cover {part!r}.")
    start, dash, end = found.groups()
    if not dash:
        return page == int(start)
    if not end:
        return page >= int(start)
    low, high = sorted([int(start), int(end)])
    return low <= page <= high


def pages(text: str, last: int) -> list[int]:
    parts = text.split(",")
    return [page for page in range(1, last + 1) if sum(_names(part, page) for part in parts)]

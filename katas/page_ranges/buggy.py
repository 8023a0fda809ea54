"""Reads the box of a print dialog, which holds a text such as "1-3,5"."""


def pages(text: str, last: int) -> list[int]:
    chosen: set[int] = set()
    for part in text.split(","):
        chosen.update(_pages_of(part, last))
    return [page for page in chosen if page <= last]


def _pages_of(part: str, last: int) -> list[int]:
    if "-" not in part:
        return [int(part)]
    start, end = part.split("-")
    if end == "":
        return list(range(int(start), last + 1))
    if start > end:
        start, end = end, start
    return list(range(int(start), int(end) + 1))

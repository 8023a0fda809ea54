"""Several modules as one text, each under a heading.

Bugs, deals and reports all work on the text of a kata's code. A listing lets them treat a kata of
several modules like a kata of one. A single module is its own listing, and has no heading.
"""

from collections.abc import Mapping, Sequence

from bugkata.support.lines import lines_of


def heading(name: str) -> str:
    return f"# ======== {name} ========"


def join(files: Mapping[str, str]) -> str:
    if len(files) == 1:
        return next(iter(files.values()))
    parts = [[heading(name), *lines_of(text)] for name, text in files.items()]
    return "".join(f"{line}\n" for part in parts for line in part)


def offsets(listing: str, names: Sequence[str]) -> dict[str, int]:
    """Give the number of lines that come before each file's first line."""
    if len(names) == 1:
        return {names[0]: 0}
    lines = lines_of(listing)
    headings = {name: heading(name) for name in names}
    return {name: lines.index(text) + 1 for name, text in headings.items() if text in lines}


def split(listing: str, names: Sequence[str]) -> dict[str, str]:
    """Give the text of each file. One whose heading is missing is left out."""
    if len(names) == 1:
        return {names[0]: listing}
    lines, starts = lines_of(listing), offsets(listing, names)
    files = {}
    for name, start in starts.items():
        end = min((other - 1 for other in starts.values() if other > start), default=len(lines))
        files[name] = "".join(f"{line}\n" for line in lines[start:end])
    return files


def place(listing: str, names: Sequence[str], line: int) -> tuple[str, int]:
    """Turn a line of the listing into a file and a line of that file."""
    before = [(start, name) for name, start in offsets(listing, names).items() if start < line]
    start, name = max(before, default=(0, names[0]))
    return name, line - start

"""Putting a failure in words for a beginner, without any of the module's source."""

import linecache
import re
import traceback
from pathlib import Path

import pytest

_NOISE = re.compile(r"Use -v|use .-vv|^ \+    +(where|and) ")
_MOST_LINES = 12
_MOST_CHARACTERS = 1000


def explain(error: BaseException, root: Path) -> str:
    """Give the line of the suite at which an error arose, and the error."""
    while isinstance(error, pytest.Collector.CollectError) and error.__cause__:
        error = error.__cause__
    error = getattr(error, "cause", error) if "Conftest" in type(error).__name__ else error
    if isinstance(error, SyntaxError):
        where = f"{Path(error.filename or '').name}, line {error.lineno}"
        return f"{where} has a syntax error: {error.msg}"
    if isinstance(error, pytest.FixtureLookupError):
        return f"its parameter '{error.argname}' is no fixture. Define one, or remove it"
    places = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename.startswith(f"{root}/")
    ]
    text = "".join(traceback.format_exception_only(error)).strip()
    text = re.sub(r"^(AssertionError: (?=assert)|AssertionError$)", "", text)
    if places:
        path, line = places[-1]
        text = f"{Path(path).name}, line {line}: {linecache.getline(path, line).strip()}\n{text}"
    return tidy(text, root)


def tidy(text: str, root: Path) -> str:
    """Drop what differs from run to run, and what is too long to read."""
    text = text.replace(f"{root}/", "").replace(str(root.parent), "")
    text = re.sub(r" at 0x[0-9a-f]+|(?<=\.\.\.)[ at0-9a-fx]+(?=>)", "", text)
    lines = [line for line in text.splitlines() if line.strip() and not _NOISE.search(line)]
    return "\n".join(lines[:_MOST_LINES])[:_MOST_CHARACTERS]

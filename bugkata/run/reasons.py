"""Putting a failure in words for a beginner, without any of the module's source."""

import linecache
import os
import re
import traceback
from pathlib import Path

import pytest

from bugkata.isolate.scratch import host_folder

_NOISE = re.compile(r"[Uu]se -v|use .-vv|^ \+    +(where|and) ")
# Outside a test, pytest writes the call price(3) as <function price>(3).
_CALLEE = re.compile(r"<(?:function|class) '?(?:\w+\.)*(\w+)'?>(?=\()")
_PLUGINS = {
    "mocker": ("pytest-mock", "Use unittest.mock or monkeypatch"),
    "benchmark": ("pytest-benchmark", "Call the function directly"),
    "freezer": ("pytest-freezer", "Use monkeypatch"),
    "snapshot": ("a snapshot plugin", "Compare with a file of your own"),
    "check": ("pytest-check", "Use assert, or the fixture subtests"),
}
LEFT_OUT = "The suite's own pytest configuration leaves it out."
_MOST_LINES = 12
_MOST_CHARACTERS = 1000


def explain(error: BaseException, root: Path) -> str:
    """Give the line of the suite at which an error arose, and the error."""
    while isinstance(error, pytest.Collector.CollectError) and error.__cause__:
        error = error.__cause__
    error = getattr(error, "cause", error) if "Conftest" in type(error).__name__ else error
    if isinstance(error, SyntaxError):
        if error.lineno is None:
            return f"it is not Python source: {error.msg}. Save it again as plain text"
        where = f"{Path(error.filename or '').name}, line {error.lineno}"
        return f"{where} has a syntax error: {error.msg}"
    if isinstance(error, pytest.FixtureLookupError):
        return _no_fixture(str(error.argname))
    places = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename.startswith(str(root))
        and "__code" not in frame.f_code.co_names  # That is the stand-in for a kata's module.
    ]
    text = "".join(traceback.format_exception_only(error)).strip()
    text = re.sub(r"^(AssertionError: (?=assert)|AssertionError$)", "", text)
    if places:
        path, line = places[-1]
        text = f"{Path(path).name}, line {line}: {linecache.getline(path, line).strip()}\n{text}"
    return tidy(text, root)


def essence(error: BaseException, root: Path) -> str:
    """Sum up a failure, so that the same one on two correct modules reads the same."""
    if isinstance(error, AttributeError) and (error.name or "").startswith("_"):
        return ""
    is_check = isinstance(error, AssertionError)
    return f"{type(error).__name__} {tidy(str(error), root) if is_check else ''}"


def skipped(error: BaseException | None) -> str:
    return f"It is skipped: {error or 'no reason given'}"[:300]


def _no_fixture(name: str) -> str:
    if name not in _PLUGINS:
        return f"its parameter '{name}' is no fixture. Define one, or remove it"
    plugin, advice = _PLUGINS[name]
    return (
        f"its fixture '{name}' comes from the plugin {plugin}, which is not loaded here. {advice}"
    )


def tidy(text: str, root: Path) -> str:
    """Drop what differs from run to run, and what is too long to read."""
    text = text.replace(f"{root}{os.sep}", "").replace(str(host_folder(root)), "")
    text = re.sub(r" at 0x[0-9a-f]+|(?<=\.\.\.)[ at0-9a-fx]+(?=>)", "", text)
    text = _CALLEE.sub(r"\1", text)
    lines = [line for line in text.splitlines() if line.strip() and not _NOISE.search(line)]
    text = "\n".join(lines[:_MOST_LINES])[:_MOST_CHARACTERS]
    return text.encode(errors="backslashreplace").decode()

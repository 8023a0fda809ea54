"""The code on which each test was last green. Losing this only makes the advice less exact."""

import contextlib
from pathlib import Path

import msgspec

from bugkata.support import cache, files
from bugkata.support.problem import Problem
from bugkata.tutor.standing import Standing
from bugkata.tutor.suite_source import SuiteSource

_Stored = list[tuple[str, list[str]]]
"""Versions of the code, each with the tests that were last green on it."""


def last_green(standing: Standing, tests: SuiteSource, board: Path) -> dict[str, str]:
    """Note the tests that are green now, and give the earlier code of each that is not.

    A test that has been edited, or that makes other calls than it did, counts as a new one.
    """
    path = cache.folder() / files.digest(f"green tests of {board.resolve()}")[:32]
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_Stored)
    except (OSError, msgspec.MsgspecError):
        stored = []
    sources = {mark: source for source, marks in stored for mark in marks}
    marks = {}
    for key in standing.baseline.tests:
        name, calls = standing.name(key), [step.code for step in standing.baseline.calls(key)]
        marks[key] = files.digest(name, tests.quote(name), *calls)[:16]
    sources |= {marks[key]: standing.source for key in standing.green}
    kept: dict[str, list[str]] = {}
    for mark in filter(sources.__contains__, marks.values()):
        kept.setdefault(sources[mark], []).append(mark)
    with contextlib.suppress(Problem, UnicodeError):
        files.write(path, msgspec.json.encode(list(kept.items())))
    earlier = {key: sources.get(mark, standing.source) for key, mark in marks.items()}
    return {key: source for key, source in earlier.items() if source != standing.source}

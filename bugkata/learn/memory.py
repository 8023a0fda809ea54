"""Which tests were green on an earlier version of a board. Losing this costs only a remark."""

import contextlib
from pathlib import Path

import msgspec

from bugkata.learn.standing import Standing
from bugkata.support import cache, files
from bugkata.support.problem import Problem


def were_green(standing: Standing, board: Path) -> set[str]:
    """Note the tests that are green now. List those that made the same calls and were green."""
    path = cache.folder() / files.digest(f"green tests of {board.resolve()}")[:32]
    try:
        boards = msgspec.json.decode(path.read_bytes(), type=dict[str, str])
    except (OSError, msgspec.MsgspecError):
        boards = {}
    now, tests = files.digest(standing.source)[:16], standing.baseline.tests
    marks = {key: f"{outcome.id} {outcome.asked}" for key, outcome in tests.items()}
    kept = {mark: boards[mark] for mark in marks.values() if mark in boards}
    kept |= {marks[key]: now for key in standing.green}
    with contextlib.suppress(Problem, UnicodeError):
        if kept != boards:
            files.write(path, msgspec.json.encode(kept))
    return {key for key, mark in marks.items() if boards.get(mark, now) != now}

"""What a workspace remembers: the hints taken, its finish, and where each test was last green."""

import contextlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from bugkata.support import cache, files
from bugkata.support.problem import Problem

FILE = ".bugkata-hints.json"
FORMAT_VERSION = 1


@dataclass
class Record:
    taken: dict[str, int] = field(default_factory=dict)
    """How many hints of each ladder were given, by the ladder's key."""
    finished: bool = False


def read(path: Path) -> Record:
    """Read a record. A missing or damaged file gives an empty one."""
    try:
        stored = json.loads(files.read_text(path)) if path.is_file() else {}
        if stored.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise Problem(f"A later bugkata wrote {path}. Upgrade, or delete that file.")
        taken = {key: max(int(number), 0) for key, number in stored["taken"].items()}
        return Record(taken, stored.get("finished") is True)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
        return Record()


def write(path: Path, record: Record) -> None:
    files.write(path, json.dumps({"format_version": FORMAT_VERSION, **asdict(record)}, indent=1))


def last_green(
    main: Path, code: str, tests: Mapping[str, Sequence[str]], green: Iterable[str]
) -> dict[str, str]:
    """Note the tests that are `green` on some code, and give the earlier code of the others.

    `tests` has each test's text and calls, for a test in which those change counts as a new one.
    This is kept in the cache, since losing it only makes the advice less exact.
    """
    path = cache.folder() / files.digest(f"green tests of {main.resolve()}")[:32]
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=dict[str, list[str]])
    except (OSError, msgspec.MsgspecError):
        stored = {}
    versions = {test: files.digest(test, *parts)[:16] for test, parts in tests.items()}
    codes = {version: text for text, its_tests in stored.items() for version in its_tests}
    codes |= {versions[test]: code for test in green if test in versions}
    kept: dict[str, list[str]] = {}
    for version in filter(codes.__contains__, versions.values()):
        kept.setdefault(codes[version], []).append(version)
    if kept != stored:
        with contextlib.suppress(Problem, UnicodeError):
            files.write(path, msgspec.json.encode(kept))
    earlier = {test: codes.get(version, code) for test, version in versions.items()}
    return {test: text for test, text in earlier.items() if text != code}

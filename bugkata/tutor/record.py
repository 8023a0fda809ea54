"""What a workspace remembers: the hints that were taken, and whether it was finished."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bugkata.support import files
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

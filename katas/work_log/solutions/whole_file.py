"""A second correct solution. It rewrites the whole file, and differs in all that is left open."""

from datetime import datetime
from pathlib import Path


def now() -> datetime:
    return datetime.now()


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines() if path.exists() else []


def add_entry(path: Path, text: str) -> int:
    if "\n" in text:
        raise NotImplementedError("The rules do not cover a text of several lines.")
    lines = [*_lines(path), f"{now().isoformat(' ', 'minutes')} {text}"]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return len(lines)


def show_today(path: Path) -> int:
    start = f"{now().date()} "
    entries = [line.removeprefix(start) for line in _lines(path) if line.startswith(start)]
    print("\n".join(entries) or "Nothing yet today.")
    return len(entries)

"""Notes in a text file what you have worked on, and when."""

from datetime import datetime
from pathlib import Path


def now() -> datetime:
    return datetime.now()


def add_entry(path: Path, text: str) -> None:
    stamp = now().strftime("%Y-%m-%d %I:%M")
    with path.open("w", encoding="utf-8") as file:
        file.write(f"{stamp} {text}\n")


def show_today(path: Path) -> None:
    entries = _entries_of(path, now().strftime("%Y-%m-%d"))
    for entry in entries:
        print(entry)


def _entries_of(path: Path, day: str) -> list[str]:
    if not path.exists():
        return []
    entries = []
    for line in path.read_text(encoding="utf-8").splitlines():
        date, entry = line.split(" ", 1)
        if date == day:
            entries.append(entry)
    return entries

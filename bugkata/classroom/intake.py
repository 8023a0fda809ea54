"""Sorting a course platform's download into one submission a learner."""

import contextlib
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from bugkata.classroom.archive import Entry
from bugkata.support.problem import Problem

_METADATA = "submission_metadata.yml"
_PLATFORMS = {
    "moodle": r"(?P<name>.*)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)_?(?P<file>.*)",
    "gradescope": r"(?P<name>submission_(?P<id>\d+))(?P<file>)",
    "canvas": r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[^_]+)_(?:(?P<order>\d+)_)?(?P<file>.+)",
}
_CANVAS = r"(?P<name>.*?)(?P<late>_(?:LATE|late))?_(?P<id>\d+)_(?:(?P<order>\d+)_)?(?P<file>.+)"
_COPY = re.compile(r"(?:-(\d+)| \(\d+\))+(?=\.\w+$)")


@dataclass
class Submission:
    student: str
    id: str
    platform: str
    late: bool = False
    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def submissions(entries: list[Entry]) -> list[Submission]:
    entries = _without_wrapping(entries)
    found: dict[tuple[str, str], Submission] = {}
    uploads: dict[tuple[str, str], list[tuple[int, Entry]]] = {}
    for entry in entries:
        top, *below = entry.parts
        if top == _METADATA:
            continue
        platform, facts = _recognise(entry)
        name = unicodedata.normalize("NFC", facts.get("name") or top)
        key = (platform, facts.get("id", top))
        submission = found.setdefault(key, Submission(name, key[1], platform))
        submission.late |= bool(facts.get("late"))
        if platform == "canvas":
            uploads.setdefault(key, []).append((int(facts["order"] or 0), entry.at(facts["file"])))
        elif below or entry.kind != "folder":
            submission.entries.append(entry.at(*(below or [facts.get("file") or top])))
    for key, files in uploads.items():
        _keep_latest(found[key], files)
    people = _gradescope_people(entries)
    named = [each for submission in found.values() for each in _named(submission, people)]
    if not named:
        raise Problem("It holds no submissions. Name the download itself, or a folder of folders.")
    return sorted(named, key=lambda submission: (submission.student.casefold(), submission.id))


def _recognise(entry: Entry) -> tuple[str, dict[str, Any]]:
    is_file = len(entry.parts) == 1 and entry.kind != "folder"
    for platform, pattern in [*_PLATFORMS.items(), ("canvas", _CANVAS)]:
        found = re.fullmatch(pattern, entry.parts[0], re.DOTALL)
        if found and (is_file or platform != "canvas"):
            return platform, found.groupdict()
    return "folder", {"name": re.sub(r"\.(zip|py)$", "", entry.parts[0])} if is_file else {}


def _without_wrapping(entries: list[Entry]) -> list[Entry]:
    """Drop the litter at the top, and any folder that only encloses the whole class."""
    litter = re.compile(r"\.|__MACOSX$|(?i:thumbs\.db|desktop\.ini)$")
    entries = [e for e in entries if e.kind == "escape" or not litter.match(e.parts[0])]
    safe = [entry for entry in entries if entry.kind != "escape"]
    if len({entry.parts[0] for entry in safe}) != 1 or _recognise(safe[0])[0] != "folder":
        return entries
    inside = [entry.at(*entry.parts[1:]) for entry in safe if entry.parts[1:]]
    own = {entry.parts[0] for entry in inside if _recognise(entry)[0] == "folder"}
    if not inside or any(name.endswith(".py") or name in ("test", "tests", ".git") for name in own):
        return entries  # A class of one.
    escapes = [entry for entry in entries if entry.kind == "escape"]
    return _without_wrapping(inside + [e.at(*e.parts[1:] or e.parts) for e in escapes])


def _keep_latest(submission: Submission, files: list[tuple[int, Entry]]) -> None:
    """Canvas adds -1, -2 to a file that is handed in again. The last one counts."""

    def age(file: tuple[int, Entry]) -> tuple[int, int]:
        copy = _COPY.search(file[1].parts[0])
        return file[0], int(copy[1] or 0) if copy else 0

    latest: dict[str, Entry] = {}
    for _, entry in sorted(files, key=age):
        name = _COPY.sub("", entry.parts[0])
        if name in latest:
            submission.notes.append(
                f"{entry.parts[0]} replaces the earlier {latest[name].parts[0]}."
            )
        latest[name] = entry
    submission.entries = [entry.at(name) for name, entry in latest.items()]


def _gradescope_people(entries: list[Entry]) -> dict[str, list[tuple[str, str]]]:
    """Read the submitters' names and ids, by folder."""
    for entry in entries:
        if entry.parts == (_METADATA,) and entry.kind == "file":
            loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # Builds plain text alone.
            with contextlib.suppress(Exception), entry.open() as stream:
                return {
                    folder: [
                        (str(p[":name"]), str(p.get(":sid", ""))) for p in facts[":submitters"]
                    ]
                    for folder, facts in yaml.load(stream, loader).items()
                }
    return {}


def _named(
    submission: Submission, people: dict[str, list[tuple[str, str]]]
) -> Iterator[Submission]:
    """Give each member of a Gradescope group a submission of their own."""
    if submission.platform != "gradescope":
        yield submission
    elif members := people.get(submission.student):
        yield from (replace(submission, student=name, id=sid) for name, sid in members)
    else:
        yield replace(
            submission, platform="folder", notes=[f"{_METADATA} does not name its author."]
        )

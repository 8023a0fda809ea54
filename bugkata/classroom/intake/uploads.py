"""Turning what one learner uploaded, perhaps in several goes, into one set of files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bugkata.classroom.intake.archive import Entry
from bugkata.suite.staging import is_test_file

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_COPY = re.compile(rf"(?:-{_UUID}|-\d+| ?\(\d+\))+(?=\.\w+$)")


class Upload(NamedTuple):
    order: tuple[int, ...]
    entry: Entry

    @property
    def name(self) -> str:
        return self.entry.parts[0]


def without_copy_marks(uploads: list[Upload], notes: list[str]) -> Iterator[Entry]:
    """Undo the -1 or -<uuid> that Canvas adds to a name that was uploaded before."""
    alike: dict[str, list[Upload]] = {}
    for upload in sorted(uploads, key=lambda each: each.order):
        alike.setdefault(_COPY.sub("", upload.name), []).append(upload)
    for base, group in alike.items():
        named = {upload.name: upload.entry for upload in group}
        last, suffix = group[-1], Path(base).suffix.lower()
        if len(named) < len(group) or (len(group) > 1 and base in named):
            notes.append(f"It holds {len(group)} versions of {base}; {last.name} is the last.")
        if suffix == ".py" and (len(group) == 1 or not is_test_file(Path(base))):
            named[base] = named.pop(last.name)
        elif suffix not in (".py", ".zip", ".ipynb"):  # Tests may open it by either name.
            named.setdefault(base, last.entry)
        yield from (entry.at(name) for name, entry in named.items())


def last_attempt(uploads: list[Upload], notes: list[str]) -> list[Entry]:
    """Take the last attempt, and from earlier ones each kind of file that it lacks."""
    attempts = sorted({upload.order for upload in uploads}, reverse=True)
    kept: list[Upload] = []
    for attempt in attempts:
        kinds = {_kind(upload) for upload in kept}
        if "zip" not in kinds:
            kept += [each for each in uploads if each.order == attempt and _kind(each) not in kinds]
    if len(attempts) > 1:
        earlier = sorted({upload.name for upload in kept if upload.order != attempts[0]})
        also = f", with {', '.join(earlier)} from before" if earlier else ""
        notes.append(f"Of {len(attempts)} attempts, the last was marked{also}.")
    return [upload.entry for upload in kept]


def _kind(upload: Upload) -> str:
    if upload.name.lower().endswith(".zip"):
        return "zip"
    return "tests" if is_test_file(Path(upload.name)) else upload.name

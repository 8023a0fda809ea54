"""The output folder. A ledger lists what bugkata wrote there, and nothing else is touched."""

import contextlib
import csv
import hashlib
import io
import itertools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from bugkata.classroom.intake.archive import from_disk, to_disk
from bugkata.classroom.marking.result import encode
from bugkata.support import files
from bugkata.support.problem import Problem

LEDGER = ".bugkata-class.json"
RESULTS = "results"
SIGNS = (LEDGER, "grades.csv")
"""An output folder holds one of these."""

FORMAT_VERSION = 1

_REPORTS = ("grades.csv", "canvas.csv", "review.txt", "class.html")
_LOG = "changes.txt"
_OWN = re.compile(r"((feedback|appeals)/)?[\w-]+\.(csv|txt|html|zip)")
_FOOTER = "<footer>Made by bugkata "


class LastMark(msgspec.Struct):
    """A learner's mark after a run, and what it rested on."""

    name: str
    score: float | None
    basis: dict[str, str]


class Ledger(msgspec.Struct):
    format_version: int
    files: dict[str, str]
    """The hash of each file as it was written, or "" while a run is writing."""
    marks: dict[str, LastMark]


class Output:
    def __init__(self, folder: Path, planned: set[str], inputs: list[Path]) -> None:
        """Claim the planned files, or refuse if any is the user's."""
        self.folder, self._planned, self.written = folder, planned, set[str]()
        self._ledger = _read_ledger(folder)
        self.marks = self._ledger.marks
        places = {self._path(name) for name in planned - self._ledger.files.keys()}
        taken = [path for path in sorted(places) if path.exists() or path.is_symlink()]
        own = {self._path(name).resolve() for name in planned | self._ledger.files.keys()}
        taken += [path for path in inputs if path.resolve() in own]
        folders = {folder, folder / RESULTS, *(path.parent for path in places)}
        if taken := taken + [path for path in sorted(folders) if path.is_file()]:
            raise Problem(f"bugkata would overwrite {taken[0]}. Move it, or give another --out.")
        for draft in [*folder.glob(files.DRAFTS), *folder.glob(f"*/{files.DRAFTS}")]:
            draft.unlink()  # A kill left it.
        self._save(self._ledger.files, self.marks)
        (folder / RESULTS).mkdir(exist_ok=True)

    def begin(self) -> list[str]:
        """Set aside any file that someone has changed, and say so. Then list the files to come."""
        said = []
        for name, digest in self._ledger.files.items():
            path = self._path(name)
            if digest and name != _LOG and path.is_file() and _digest(path) != digest:
                spare = (path.with_stem(f"{path.stem}.kept-{n}") for n in itertools.count(1))
                kept = path.rename(next(path for path in spare if not path.exists()))
                said.append(f"{path} may hold your own changes, so it was kept as {kept.name}.")
        self._save(dict.fromkeys([*self._ledger.files, *self._planned], ""), self.marks)
        return said

    def write(self, name: str, content: str) -> None:
        assert name in self._planned
        files.write(self._path(name), content)
        self.written.add(name)

    def log(self, content: str) -> None:
        path = self.folder / _LOG
        self.write(_LOG, (files.read_text(path) if path.exists() else "") + content)

    @contextlib.contextmanager
    def zip(self, name: str) -> Iterator[zipfile.ZipFile]:
        """Write a zip bit by bit, and put it in place once it is whole."""
        assert name in self._planned
        draft = self.folder / files.DRAFTS.replace("*", name)
        try:
            with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
                yield archive
            draft.replace(self.folder / name)
            self.written.add(name)
        finally:
            draft.unlink(missing_ok=True)

    def finish(self, marks: dict[str, LastMark]) -> None:
        """Remove what earlier runs wrote and this one did not."""
        # Where case does not count, a stale name can be the same file as a fresh one.
        fresh = {name.casefold(): self._path(name) for name in self.written}
        for name in self._ledger.files.keys() - self.written:
            path, twin = self._path(name), fresh.get(name.casefold())
            if path.is_file() and not (twin and path.samefile(twin)):
                path.unlink()
        self._save({name: _digest(self._path(name)) for name in sorted(self.written)}, marks)

    def _path(self, name: str) -> Path:
        return self.folder / to_disk(name)

    def _save(self, names: dict[str, str], marks: dict[str, LastMark]) -> None:
        files.write(self.folder / LEDGER, encode(Ledger(FORMAT_VERSION, names, marks)))


def holds_marks(folder: Path) -> bool:
    return (folder / LEDGER).is_file() or bool(_gradebook(folder))


def learner_key(platform: str, number: str, name: str) -> str:
    return number if number and platform != "folder" else f"{number} {name}"


def _read_ledger(folder: Path) -> Ledger:
    try:
        ledger = msgspec.json.decode((folder / LEDGER).read_bytes(), type=Ledger)
    except (OSError, ValueError, msgspec.DecodeError):
        return _rebuilt_ledger(folder)
    if ledger.format_version > FORMAT_VERSION:
        raise Problem(f"A later bugkata wrote {folder}. Upgrade, or give another --out.")
    ledger.files = {name: digest for name, digest in ledger.files.items() if _OWN.fullmatch(name)}
    return ledger


def _rebuilt_ledger(folder: Path) -> Ledger:
    """Know bugkata's files by their content, where the ledger is damaged or version 1 kept none."""
    pages = [path for part in ("feedback", "appeals") for path in folder.glob(f"{part}/*.html")]
    ours = [path for path in pages if _FOOTER in files.read_text(path)[-200:]]
    names = {from_disk(f"{path.parent.name}/{path.name}") for path in ours}
    marks = {}
    if rows := _gradebook(folder):
        names.update(_REPORTS)
        if "flags" in rows[0]:
            names.update([_LOG, "moodle.csv", "moodle-feedback.zip", "canvas-feedback.zip"])
    for row in rows:
        name, number = (row[key].removeprefix("'") for key in ("student", "id"))
        basis = {key: row[key] for key in ("submission_hash", "kata_hash", "tool_version")}
        with contextlib.suppress(ValueError):
            score = float(row["score"]) if row["score"] else None
            marks[learner_key(row["platform"], number, name)] = LastMark(name, score, basis)
    unknown = {"grades.csv": "unknown"} if rows else {}  # So that the old marks are set aside.
    return Ledger(FORMAT_VERSION, dict.fromkeys(names, "") | unknown, marks)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _gradebook(folder: Path) -> list[dict[str, str]]:
    """Read grades.csv, if bugkata wrote it."""
    wanted = {"student", "id", "score", "platform", "tool_version", "kata_hash", "submission_hash"}
    with contextlib.suppress(Problem, csv.Error):
        reader = csv.DictReader(io.StringIO(files.read_text(folder / "grades.csv")), restval="")
        if wanted <= set(reader.fieldnames or []):
            return list(reader)
    return []

"""Zip files and folders, read alike. Only what is safe is copied out of them."""

import contextlib
import errno
import io
import os
import re
import stat
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, Literal, Self

from bugkata.isolate.pool import MachineProblem
from bugkata.isolate.scratch import remove, temporary_folder
from bugkata.suite.folder import is_litter_name
from bugkata.support import files, limits
from bugkata.support.problem import Problem

_UTF8_NAMES = 0x800
_UNREAD = {".git", ".venv", "node_modules", "site-packages", "__pycache__"}
_FROM_A_TOOL = re.compile(r"\.(_|git|DS_Store|venv|idea|vscode|ipynb_|hypothesis|[tn]ox|\w*cache)")
# All that git needs to read a history. A repository's settings and hooks are left behind.
_HISTORY = re.compile(r"HEAD|packed-refs|shallow|refs/.+|reftable/.+|objects/(?!info/).+")
# The two settings without which git cannot read some histories.
_FORMATS = {"objectformat": "sha256", "refstorage": "reftable"}


@dataclass(frozen=True)
class Entry:
    parts: tuple[str, ...]
    kind: Literal["file", "folder", "link", "escape"]
    size: int
    open: Callable[[], IO[bytes]]
    unread: Path | None = None
    """A large folder of litter, whose contents are not listed."""

    def at(self, *parts: str) -> Self:
        return replace(self, parts=parts)

    def read(self) -> bytes:
        with _reading(self), self.open() as stream:
            return stream.read(self.size + 1)


def from_zip(archive: zipfile.ZipFile) -> Iterator[Entry]:
    for info in archive.infolist():
        name = info.filename
        if not info.flag_bits & _UTF8_NAMES:  # macOS and Linux write UTF-8 without saying so.
            with contextlib.suppress(UnicodeError):
                name = name.encode("cp437").decode()
        parts = tuple(part for part in re.split(r"[/\\]", name) if part not in ("", "."))
        entry = Entry(parts, "file", info.file_size, partial(archive.open, info))
        if ".." in parts or re.match(r"[/\\]|[A-Za-z]:[/\\]", name):
            entry = replace(entry, kind="escape")
        elif stat.S_ISLNK(info.external_attr >> 16):
            entry = replace(entry, kind="link")
        elif name.endswith(("/", "\\")):
            entry = replace(entry, kind="folder")
        if parts:
            yield entry


def from_folder(folder: Path, parts: tuple[str, ...] = ()) -> Iterator[Entry]:
    for path in sorted(folder.iterdir()):
        status = path.lstat()
        entry = Entry((*parts, from_disk(path.name)), "file", status.st_size, partial(_open, path))
        if stat.S_ISDIR(status.st_mode) and os.access(path, os.R_OK | os.X_OK):
            skip = path.name in _UNREAD or (path / "pyvenv.cfg").exists()
            yield replace(entry, kind="folder", unread=path if skip else None)
            if not skip and len(parts) < limits.FOLDER_DEPTH:
                yield from from_folder(path, entry.parts)
        elif stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
            yield entry  # If it cannot be read, its owner's row will say so.
        else:
            yield replace(entry, kind="link")


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def unpack(
    entries: list[Entry], folder: Path, notes: list[str], history: Path | None = None
) -> str | None:
    """Copy a submission into a new folder, and the commits of its repository into `history`.

    Give the reason if it is refused. Add to `notes` what is left out.
    """
    folder.mkdir(parents=True)
    unpacker = _Unpacker(folder, notes)
    try:
        unpacker.unpack(entries)
    except MachineProblem:
        raise
    except Problem as problem:
        return str(problem)
    if history:
        unpacker.unpack_history(history)
    return None


@dataclass
class _Unpacker:
    """Copies files into one folder, within the limits."""

    folder: Path
    notes: list[str] = field(default_factory=list)
    _repository: list[Entry] = field(default_factory=list)
    _files: int = 0
    _bytes: int = 0

    def unpack(self, entries: list[Entry], into: tuple[str, ...] = (), depth: int = 0) -> None:
        for entry in entries:
            if entry.kind == "escape":
                raise Problem(f"It was refused: the path {_shown(entry)} leads out of its archive.")
        self._repository = self._repository or _history(entries)
        kept = _without_litter(entries)
        has_code = any(entry.parts[-1].lower().endswith((".py", ".ipynb")) for entry in kept)
        for entry in kept:
            is_upload = len(entry.parts) == 1 and depth == 0
            is_zip = entry.parts[-1].lower().endswith(".zip")
            if entry.kind == "link":
                self.notes.append(f"{_shown(entry)} is a link, and was refused.")
            elif is_zip and (is_upload or not has_code):
                self._unzip(entry, into, depth + 1)
            elif entry.size > limits.SUITE_BYTES:
                most = limits.SUITE_BYTES // limits.MB
                self.notes.append(f"{_shown(entry)} is over the {most} MB limit, and was refused.")
            else:
                self._write(entry, self.folder.joinpath(*map(to_disk, (*into, *entry.parts))))

    def unpack_history(self, folder: Path) -> None:
        """Copy the commits of any repository that `unpack` met, within limits of their own."""
        copier = _Unpacker(folder)
        try:
            for entry in self._repository:
                copier._write(entry, folder.joinpath(*map(to_disk, entry.parts)))
        except MachineProblem:
            raise
        except Problem as problem:
            self.notes.append(f"Its git history was left out. {problem}")
            remove(folder)
        if folder.exists():
            (folder / "refs").mkdir(exist_ok=True)  # A zip need not keep an empty folder.

    def _unzip(self, entry: Entry, into: tuple[str, ...], depth: int) -> None:
        if depth > limits.ZIP_DEPTH:
            raise Problem(f"It was refused: zips are nested past the limit of {limits.ZIP_DEPTH}.")
        data = self._read(entry)
        with _reading(entry):
            inner = list(from_zip(zipfile.ZipFile(io.BytesIO(data))))
        self.unpack(inner, (*into, *entry.parts[:-1], entry.parts[-1].replace(".", "_")), depth)

    def _read(self, entry: Entry) -> bytes:
        self._files += 1
        self._bytes += entry.size
        too_deep = len(entry.parts) > limits.FOLDER_DEPTH
        if self._files > limits.UPLOAD_FILES or self._bytes > limits.UPLOAD_BYTES or too_deep:
            raise Problem(
                f"It was refused: it is past the limit of {limits.UPLOAD_FILES} files, "
                f"{limits.UPLOAD_BYTES // limits.MB} MB or {limits.FOLDER_DEPTH} folders deep."
            )
        return entry.read()

    def _write(self, entry: Entry, path: Path) -> None:
        data = self._read(entry)
        if self.folder.resolve() not in path.resolve().parents:  # As by a drive's letter.
            raise Problem(f"It was refused: the path {_shown(entry)} leads out of its archive.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        except OSError as error:
            failure = f"{_shown(entry)} could not be unpacked: {error.strerror}."
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                advice = "Free some space, then run the command again."
                raise MachineProblem(f"{failure} {advice}") from error
            raise Problem(failure) from error


@contextlib.contextmanager
def _reading(entry: Entry) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged or locked zip can raise almost anything.
        why = "it needs a password" if "password" in str(error) else error
        raise Problem(f"{_shown(entry)} cannot be read: {why}. Ask for it again.") from error


def _without_litter(entries: list[Entry]) -> list[Entry]:
    environments = {entry.parts[:-1] for entry in entries if entry.parts[-1] == "pyvenv.cfg"}
    return [
        entry
        for entry in entries
        if entry.kind != "folder"
        and not any(map(_is_litter, entry.parts))
        and not any(entry.parts[: len(place)] == place for place in environments if place)
    ]


def _is_litter(name: str) -> bool:
    """A hidden file may be a test's data or pytest's settings, unless a tool made it."""
    return bool(_FROM_A_TOOL.match(name)) if name.startswith(".") else is_litter_name(name)


def _history(entries: list[Entry]) -> list[Entry]:
    """Pick the files of the highest .git folder, by their paths inside it."""
    places = {e.parts[: e.parts.index(".git") + 1] for e in entries if ".git" in e.parts}
    if not places:
        return []
    top = min(places, key=lambda place: (len(place), place))
    inside = [e.at(*e.parts[len(top) :]) for e in entries if e.parts[: len(top)] == top]
    if inside[0].unread:
        inside = list(from_folder(inside[0].unread))
    plain = [entry for entry in inside if entry.kind == "file"]
    history = [entry for entry in plain if _HISTORY.fullmatch("/".join(entry.parts))]
    return history + [new for e in plain if e.parts == ("config",) for new in _formats_only(e)]


def _formats_only(config: Entry) -> Iterator[Entry]:
    """Yield a new config that states the repository's formats, if they are not the usual ones."""
    text = ""
    with contextlib.suppress(Problem):
        text = files.decode(config.read()) if config.size <= limits.MB else ""
    settings = [
        f"{key} = {value}"
        for key, value in _FORMATS.items()
        if re.search(rf'(?im)^[ \t]*{key}[ \t]*=[ \t]*"?{value}', text)
    ]
    if settings:
        lines = ["[core]", "repositoryformatversion = 1", "[extensions]", *settings, ""]
        data = "\n".join(lines).encode()
        yield Entry(config.parts, "file", len(data), partial(io.BytesIO, data))


def _shown(entry: Entry) -> str:
    return "/".join(entry.parts)[-200:]


@contextlib.contextmanager
def workplace() -> Iterator[Path]:
    """Make a temporary folder, and first clear any that a killed run left."""
    folder = temporary_folder()
    try:
        yield folder
    finally:
        remove(folder)


def to_disk(name: str) -> str:
    """Give the name under which Python writes `name` as UTF-8, also in an ASCII locale."""
    return os.fsdecode(name.encode(errors="surrogateescape"))


def from_disk(name: str) -> str:
    return os.fsencode(name).decode(errors="surrogateescape")

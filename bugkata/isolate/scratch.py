"""A host's own copy of a suite's files, put back as it should be before each run."""

import contextlib
import os
import posixpath
import re
import shutil
import socket
import stat
import tempfile
import zlib
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

_ROOT = "work/suite"  # It has a parent of its own, for links to the folders beside a project.
_FOLDERS = ("work", "code", "home", "tmp")
_BYTECODE = "__pycache__"

_Stamp = tuple[int, int, int]
"""A file's mode, time and size. Those of a folder hold only its mode."""


class Patch(NamedTuple):
    """New bytes for a stretch of a file. A file that is not there counts as empty."""

    path: str
    start: int
    end: int
    data: bytes


class Scratch:
    def __init__(
        self,
        folder: Path,
        files: Mapping[str, bytes],
        executables: Container[str] = (),
        links: Mapping[str, str] | None = None,
    ) -> None:
        """`links` gives the target of each symbolic link, by its name."""
        self.folder, self.files = folder, files
        self._executables, self._links = executables, links or {}
        self.root, self.output = folder / _ROOT, folder / "output"
        self._patched: dict[str, bytes] = {}
        self._stamps: dict[str, _Stamp] = {}
        """How each file and folder was left, by its path from `folder`."""
        for name in _FOLDERS:
            remove(folder / name)
        self._repair({})

    def changed(self) -> bool:
        return dict(self._survey()) != self._stamps

    def restore(self, patches: Sequence[Patch] = ()) -> None:
        """Undo what the last run did to the files, and then apply some patches to them."""
        found = dict(self._survey())
        if found != self._stamps:
            self._repair(found)
        self.patch(patches)

    def patch(self, patches: Sequence[Patch]) -> None:
        """Apply patches in place of the last ones. Of two at one place, the first comes first."""
        patched: dict[str, bytes] = {}
        for path, start, end, data in sorted(patches, key=lambda patch: patch.start)[::-1]:
            old = patched.get(path, self.files.get(path, b""))
            patched[path] = old[:start] + data + old[end:]
        for name in patched.keys() | self._patched.keys():
            if patched.get(name) != self._patched.get(name):
                self._write(name, patched.get(name, self.files.get(name, b"")))
        self._patched = patched

    def _repair(self, found: dict[str, _Stamp]) -> None:
        for place, stamp in found.items():
            if self._stamps.get(place) != stamp:
                remove(self.folder / place)
        intact = dict(self._survey())
        for name in (*_FOLDERS, _ROOT):
            (self.folder / name).mkdir(exist_ok=True)
        for name, target in self._links.items():
            with contextlib.suppress(OSError):  # It is there already, or Windows allows no links.
                (self.folder / _place(name)).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / _place(name)).symlink_to(target)
        for name, data in {**self.files, **self._patched}.items():
            if _place(name) not in intact:
                (self.folder / _place(name)).parent.mkdir(parents=True, exist_ok=True)
                self._write(name, data)
        self._stamps = dict(self._survey())

    def _write(self, name: str, data: bytes) -> None:
        path = self.folder / _place(name)
        path.unlink(missing_ok=True)  # Cutting the file short would make some disks sync it.
        path.write_bytes(data)
        if name in self._executables:
            path.chmod(0o755)
        # Python tells stale bytecode by the time of its source, so that follows the content. It
        # lies in the past, so that any write shows, however coarse the clock.
        time = 1_000_000_000 + zlib.crc32(data) % 500_000_000
        os.utime(path, (time, time))
        self._stamps[_place(name)] = _stamp(path.stat())

    def _survey(self) -> Iterator[tuple[str, _Stamp]]:
        """Yield each file and folder, but for the bytecode, which later runs may use."""
        pending = list(_FOLDERS)
        while pending:
            place = pending.pop()
            try:
                status = os.lstat(f"{self.folder}/{place}")
                yield place, _stamp(status)
                if stat.S_ISDIR(status.st_mode):
                    names = os.listdir(f"{self.folder}/{place}")  # noqa: PTH208
                    pending += [f"{place}/{name}" for name in names if name != _BYTECODE]
            except OSError:  # A test has removed it, or has taken its permissions away.
                continue


def temporary_folder() -> Path:
    """Make a folder that is named for this process, and remove those of killed processes."""
    # A container that shares the temporary files has process ids of its own.
    namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    prefix = f"bugkata-{zlib.crc32(f'{socket.gethostname()} {namespace}'.encode()):x}-"
    for folder in Path(tempfile.gettempdir()).glob(f"{prefix}*"):
        owner = re.match(rf"{prefix}(\d{{1,9}})-", folder.name)
        if owner and not _is_running(int(owner[1])):
            with contextlib.suppress(OSError):  # It may be another user's.
                remove(folder)
    return Path(tempfile.mkdtemp(prefix=f"{prefix}{os.getpid()}-")).resolve()


def _is_running(pid: int) -> bool:
    if pid == os.getpid():
        return True
    import psutil  # It is slow to import, and most commands find no folder but their own.

    return psutil.pid_exists(pid)


def host_folder(root: Path) -> Path:
    """Give the folder that holds a scratch copy, given the copy's root."""
    return root.parents[1]


def is_restored(path: Path, root: Path) -> bool:
    """Tell whether a change to a path is undone before the next run."""
    folder = host_folder(root)
    return _BYTECODE not in path.parts and any(path.is_relative_to(folder / f) for f in _FOLDERS)


def _place(name: str) -> str:
    return posixpath.normpath(f"{_ROOT}/{name}")


def _stamp(status: os.stat_result) -> _Stamp:
    if stat.S_ISDIR(status.st_mode):
        return status.st_mode, 0, 0
    return status.st_mode, status.st_mtime_ns, status.st_size


def remove(path: Path) -> None:
    """Remove a tree, even one whose permissions a test has taken away."""
    if path.is_symlink() or (path.exists() and not path.is_dir()):
        if os.name == "nt":
            path.chmod(0o700)
        path.unlink()
    elif path.exists():
        path.chmod(0o700)
        for folder, children, names in os.walk(path):
            locked = names if os.name == "nt" else []  # There a read-only file cannot be removed.
            for child in (Path(folder, name) for name in children + locked):
                if not child.is_symlink():
                    child.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)

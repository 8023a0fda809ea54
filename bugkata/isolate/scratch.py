"""A host's own copy of a learner's files, put back as it was whenever a run has changed it."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

_PARTS = ("suite", "home", "tmp")


class Scratch:
    def __init__(self, folder: Path, files: dict[str, bytes]) -> None:
        self.folder, self.files = folder, files
        self.root = folder / "suite"
        self.output = folder / "output"
        self._write()

    def changed(self) -> bool:
        return self._survey() != self._clean

    def restore(self) -> None:
        if self.changed():
            self._write()

    def _write(self) -> None:
        for part in _PARTS:
            remove(self.folder / part)
            (self.folder / part).mkdir(exist_ok=True)  # Windows keeps a folder that is in use.
        for name, data in self.files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            os.utime(path, (1e9, 1e9))  # So that any write shows, however coarse the clock.
        self._clean = self._survey()

    def _survey(self) -> list[object]:
        found: list[object] = []
        for part in _PARTS:
            try:
                found += [os.lstat(f"{self.folder}/{part}").st_mode]
                found += _entries(f"{self.folder}/{part}")
            except OSError:  # A test has removed a folder, or taken its permissions away.
                found.append(None)
        return found


def _entries(folder: str) -> Iterator[object]:
    for entry in list(os.scandir(folder)):
        stat = entry.stat(follow_symlinks=False)
        if entry.is_dir(follow_symlinks=False):
            yield entry.name, stat.st_mode, list(_entries(entry.path))
        else:
            yield entry.name, stat.st_mode, stat.st_mtime_ns, stat.st_size


def remove(path: Path) -> None:
    """Remove a tree, even one whose permissions a test has taken away."""
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        path.chmod(0o700)
        for folder, children, names in os.walk(path):
            locked = names if os.name == "nt" else []  # There a read-only file cannot be removed.
            for child in (Path(folder, name) for name in children + locked):
                if not child.is_symlink():
                    child.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)

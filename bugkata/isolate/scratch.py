"""A host's own copy of the suite, put back as it was whenever a run has changed it."""

import os
import shutil
from pathlib import Path

_PARTS = ("suite", "home", "tmp")


class Scratch:
    def __init__(self, folder: Path, files: dict[str, str]) -> None:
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
            (self.folder / part).mkdir()
        for name, text in self.files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode("latin-1"))
            os.utime(path, (1e9, 1e9))  # So that any write shows, however coarse the clock.
        self._clean = self._survey()

    def _survey(self) -> list[object]:
        found: list[object] = []
        for part in _PARTS:
            for folder, _, names in os.walk(self.folder / part):
                found.append((folder, os.lstat(folder).st_mode))
                for name in names:
                    stat = os.lstat(f"{folder}/{name}")
                    found.append((name, stat.st_mtime_ns, stat.st_size, stat.st_mode))
        return found


def remove(path: Path) -> None:
    """Remove a tree, even one whose permissions a test has taken away."""
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        path.chmod(0o700)
        for folder, children, _ in os.walk(path):
            for child in (Path(folder, name) for name in children):
                if not child.is_symlink():
                    child.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)

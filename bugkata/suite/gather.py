"""Reading the files that a suite or a board needs, and no others."""

import ast
import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path

from bugkata.support import limits
from bugkata.support.files import decode, read_bytes
from bugkata.support.problem import Problem

_LITTER = {"__MACOSX", "__pycache__", "node_modules", "site-packages", "htmlcov", "mutants", "venv"}
_LITTER |= {"build", "dist"}


def is_litter_name(name: str) -> bool:
    return name.startswith(".") or name in _LITTER


def _is_environment(path: Path) -> bool:
    return os.access(path / "pyvenv.cfg", os.F_OK) or os.access(path / "conda-meta", os.F_OK)


def entries(folder: Path) -> list[Path]:
    try:
        named = (path for path in folder.iterdir() if not is_litter_name(path.name))
        return sorted(path for path in named if not _is_environment(path))
    except OSError as error:
        raise Problem(f"Cannot read {folder}: {error.strerror}. Check its permissions.") from error


def walk(folder: Path) -> Iterator[Path]:
    """Yield the files below a folder, in the order in which pytest collects them."""
    for path in entries(folder):
        if path.is_dir() and not path.is_symlink():
            yield from walk(path)
        elif path.is_file():
            yield path


class Gathered:
    """Files by their path, with Python source turned into clean UTF-8."""

    def __init__(self) -> None:
        self.files: dict[Path, bytes] = {}
        self.trees: dict[Path, ast.Module] = {}
        self.imports: set[str] = set()
        self.parameters: set[str] = set()
        self.strings: set[str] = set()
        self._size = 0

    def add(self, path: Path) -> None:
        if path in self.files:
            return
        self._size += path.stat().st_size
        if self._size > limits.SUITE_BYTES or len(self.files) >= limits.SUITE_FILES:
            raise Problem(
                f"There are more than {limits.SUITE_FILES} files or "
                f"{limits.SUITE_BYTES // limits.MB} MB to read, which is the limit (reached at "
                f"{path.name}). Name just the tests' own file or folder."
            )
        self.files[path] = read_bytes(path)
        if path.suffix.lower() == ".py":
            text = decode(self.files[path])
            self.files[path] = text.encode(errors="replace")
            try:
                self.trees[path] = ast.parse(text)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                return  # pytest will say what is wrong with it.
            self._scan(self.trees[path])

    def add_neighbours(self, folders: list[Path]) -> None:
        """Add what the files so far import or name from these folders, and what that needs."""
        known = -1
        while known != len(self.files):
            known = len(self.files)
            for folder in folders:
                self._add_mentioned(folder)

    def _add_mentioned(self, folder: Path) -> None:
        patterns = [text for text in self.strings if re.fullmatch(r"[\w-]*\*[\w-]*\.\w+", text)]
        for path in entries(folder):
            named = path.name in self.strings
            if path.is_file():
                imported = path.suffix == ".py" and path.stem in self.imports | self.strings
                matched = any(fnmatch.fnmatchcase(path.name, pattern) for pattern in patterns)
                if named or imported or matched:
                    self.add(path)
            elif path.is_dir() and not path.is_symlink() and (named or path.name in self.imports):
                if (path / "__init__.py").is_file():
                    self.add(path / "__init__.py")
                self._add_mentioned(path)

    def _scan(self, tree: ast.Module) -> None:
        for node in ast.walk(tree):
            if isinstance(node, ast.alias):
                self.imports.update(node.name.split("."))
            elif isinstance(node, ast.ImportFrom):
                self.imports.update((node.module or "").split("."))
            elif isinstance(node, ast.arg):
                self.parameters.add(node.arg)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                text = node.value[:200]
                self.strings.update(text.split("/"), text.split(".")[:-1])

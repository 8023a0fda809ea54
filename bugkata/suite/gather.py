"""Reading the files in a learner's folder, less the litter."""

import ast
import contextlib
import os
from collections import deque
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from bugkata.support import limits
from bugkata.support.files import decode, read_bytes
from bugkata.support.problem import Problem

_LITTER = {"__MACOSX", "__pycache__", "node_modules", "site-packages", "htmlcov", "mutants", "venv"}
_LITTER |= {"build", "dist"}
_HIDDEN_LITTER = (
    *("._", ".bugkata", ".cache", ".coverage", ".DS_Store", ".git", ".hypothesis", ".idea"),
    *(".mypy_cache", ".nox", ".pytest_cache", ".ruff_cache", ".tox", ".venv", ".vscode"),
)


def is_litter_name(name: str) -> bool:
    return name.startswith(".") or name in _LITTER


def _is_package(path: Path) -> bool:
    """A folder named like litter, such as `build`, may be part of the code."""
    return path.name.isidentifier() and os.access(path / "__init__.py", os.F_OK)


def _is_environment(path: Path) -> bool:
    return os.access(path / "pyvenv.cfg", os.F_OK) or os.access(path / "conda-meta", os.F_OK)


def entries(folder: Path) -> list[Path]:
    try:
        named = (p for p in folder.iterdir() if not is_litter_name(p.name) or _is_package(p))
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


def read_folder(
    root: Path,
    needed: Sequence[Path],
    withheld: Container[Path] = (),
    scale: int = 1,
) -> tuple[dict[Path, bytes], list[Path]]:
    """Read the needed files, then all else in a folder that fits. Also list what does not."""
    files: dict[Path, bytes] = {}
    left_out, room, most = [], scale * limits.SUITE_BYTES, scale * limits.SUITE_FILES
    rest = sorted(_survey(root, withheld, 5 * most), key=lambda path: path.suffix != ".py")
    for number, path in enumerate([*needed, *rest]):
        if path in files:
            continue
        is_needed = number < len(needed)
        if path.stat().st_size <= room and len(files) < most:
            if is_needed or os.access(path, os.R_OK):
                files[path] = read_source(path)
                room -= len(files[path])
        elif is_needed:
            raise Problem(
                f"There are more than {most} files or "
                f"{scale * limits.SUITE_BYTES // limits.MB} MB to read, which is the limit "
                f"(reached at {path.name}). Name just the tests' own file or folder."
            )
        else:
            left_out.append(path)
    return files, left_out


def read_source(path: Path) -> bytes:
    """Read a file. Python source becomes clean UTF-8, and data stays as it is."""
    data = read_bytes(path)
    return decode(data).encode(errors="replace") if path.suffix.lower() == ".py" else data


def parse(source: bytes) -> ast.Module:
    """Parse what can be parsed. pytest will say what is wrong with the rest."""
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def _survey(root: Path, withheld: Container[Path], most: int) -> Iterator[Path]:
    """Yield the files below a folder, the nearest first. A home folder keeps its hidden ones."""
    folders, seen, hides = deque([root]), 0, Path.home().is_relative_to(root)
    while folders and seen < most:
        with contextlib.suppress(OSError):
            for path in sorted(folders.popleft().iterdir()):
                seen += 1
                name = path.name
                is_litter = name in _LITTER or name.startswith("." if hides else _HIDDEN_LITTER)
                is_withheld = path in withheld or Path(os.path.realpath(path)) in withheld
                if is_withheld or (is_litter and not _is_package(path)):
                    continue
                if path.is_file():
                    yield path
                elif path.is_dir() and not path.is_symlink() and not _is_environment(path):
                    folders.append(path)

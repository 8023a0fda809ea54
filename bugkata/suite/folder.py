"""A user's folder: its files less the litter, its tests, and pytest's configuration."""

import ast
import configparser
import contextlib
import os
import re
import tomllib
from collections import deque
from collections.abc import Container, Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from bugkata.support import limits
from bugkata.support.files import decode, read_bytes, read_text
from bugkata.support.problem import Problem

ATTACK_FOLDER = "bugkata-attack"
"""It holds a learner's bugs and a rival's tests, and neither is their work."""

_TEST_NAME = re.compile(r"^(?i:test)|(?<![A-Za-z])(?i:tests?)(?![a-z])|Tests?(?![a-z])")
_MOST_LEVELS_UP = 4
_LITTER = {"__MACOSX", "__pycache__", "node_modules", "site-packages", "htmlcov", "mutants", "venv"}
_LITTER |= {"build", "dist", ATTACK_FOLDER}
_HIDDEN_LITTER = (
    *("._", ".bugkata", ".cache", ".coverage", ".DS_Store", ".git", ".hypothesis", ".idea"),
    *(".mypy_cache", ".nox", ".pytest_cache", ".ruff_cache", ".tox", ".venv", ".vscode"),
)


def is_litter_name(name: str) -> bool:
    return name.startswith(".") or name in _LITTER


def _is_package(path: Path) -> bool:
    """A folder named like litter, such as `build`, may be part of the code."""
    return path.name.isidentifier() and os.access(path / "__init__.py", os.F_OK)


def is_environment(path: Path) -> bool:
    return os.access(path / "pyvenv.cfg", os.F_OK) or os.access(path / "conda-meta", os.F_OK)


def entries(folder: Path) -> list[Path]:
    try:
        named = (p for p in folder.iterdir() if not is_litter_name(p.name) or _is_package(p))
        return sorted(path for path in named if not is_environment(path))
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
                elif path.is_dir() and not path.is_symlink() and not is_environment(path):
                    folders.append(path)


_SECTIONS = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


class PytestConfig(NamedTuple):
    path: Path
    values: dict[str, Any]


def pytest_config(folder: Path) -> PytestConfig | None:
    """Find the configuration in a folder. Give None if pytest would look further up."""
    for name, section in _SECTIONS.items():
        path = folder / name
        if not path.is_file():
            continue
        try:
            values = _toml(path, section) if name.endswith(".toml") else _ini(path, section)
            if values is not None or "pytest" in name:
                return PytestConfig(path, values or {})
        except (ValueError, AttributeError, TypeError, configparser.Error) as error:
            raise Problem(f"pytest cannot read {name}: {error}. Correct or remove it.") from error
    return None


def _toml(path: Path, section: str) -> dict[str, Any] | None:
    table = tomllib.loads(read_text(path))
    for key in section.split("."):
        table = table.get(key, {})
    values: dict[str, Any] = table.get("ini_options", table)
    return values if table else None


def _ini(path: Path, section: str) -> dict[str, Any] | None:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(read_text(path))
    return dict(parser[section]) if parser.has_section(section) else None


def is_test_file(path: PurePath) -> bool:
    return path.suffix.lower() == ".py" and _TEST_NAME.search(path.stem) is not None


def is_checkout(folder: Path) -> bool:
    return all(os.access(folder / part, os.F_OK) for part in ("katas", "fixed", "buggy", "tests"))


def suite_root(base: Path, module: str, ceiling: Path | None) -> tuple[Path, PytestConfig | None]:
    """Find the highest folder that pytest would take a configuration or a conftest.py from."""
    root = base
    for folder in [base, *base.parents][: _MOST_LEVELS_UP + 1]:
        if folder != base and is_checkout(folder):
            break
        if config := pytest_config(folder):
            return folder, config
        in_package = folder == root.parent and (root / "__init__.py").is_file()
        beside_tests = folder == base.parent and base.name in ("test", "tests")
        if (
            (folder / "conftest.py").is_file()
            or (in_package and root.name != module)
            or beside_tests
        ):
            root = folder
        if folder == ceiling or (folder / ".git").exists():
            break
    return root, None


def imported_names(tree: ast.Module) -> set[str]:
    """Collect the dotted names that a file may import, and each one's parents."""
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.update(f"{node.module}.{alias.name}" for alias in node.names)
    return {name.rsplit(".", n)[0] for name in names for n in range(name.count(".") + 1)}


def files_for_pytest(tests: Sequence[Path], root: Path, config: PytestConfig | None) -> list[Path]:
    """List what pytest reads unasked on its way from the root to some files."""
    folders = {folder for test in tests for folder in test.parents if folder.is_relative_to(root)}
    names = ("conftest.py", "__init__.py")
    found = [folder / name for folder in sorted(folders) for name in names]
    return [*filter(Path.is_file, found), *([config.path] if config else [])]


def top_level(module: Path) -> Path:
    """Give the outermost package around a module, or the module itself."""
    while (module.parent / "__init__.py").is_file() and module.parent.name.isidentifier():
        module = module.parent
    return module

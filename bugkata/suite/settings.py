"""The parts of a suite's own pytest configuration that hold while it is graded."""

import configparser
import shlex
import tomllib
from pathlib import Path
from typing import Any

from bugkata.support.files import read_text
from bugkata.support.problem import Problem

_SECTIONS = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
_BY_LINE = ("markers", "filterwarnings")
_BY_WORD = (
    *("pythonpath", "testpaths", "norecursedirs", "usefixtures"),
    *("python_files", "python_classes", "python_functions"),
)


def read(folder: Path) -> dict[str, list[str]] | None:
    """Return the settings in a folder, or None if pytest would look further up."""
    for name, section in _SECTIONS.items():
        path = folder / name
        if not path.is_file():
            continue
        try:
            values = _toml(path, section) if name.endswith(".toml") else _ini(path, section)
            if values is not None or "pytest" in name:
                return {
                    key: _split(value, key in _BY_LINE)
                    for key, value in (values or {}).items()
                    if key in _BY_LINE + _BY_WORD
                }
        except (ValueError, AttributeError, TypeError, configparser.Error) as error:
            raise Problem(f"pytest cannot read {name}: {error}. Correct or remove it.") from error
    return None


def as_options(settings: dict[str, list[str]]) -> dict[str, str]:
    """Give the settings that pytest applies itself. Staging applies the paths."""
    return {
        key: "\n".join(values) if key in _BY_LINE else shlex.join(values)
        for key, values in settings.items()
        if key not in ("pythonpath", "testpaths", "norecursedirs")
    }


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


def _split(value: Any, by_line: bool) -> list[str]:
    if isinstance(value, str):
        return value.strip().splitlines() if by_line else shlex.split(value)
    return [str(entry) for entry in value]

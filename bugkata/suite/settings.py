"""Finding a suite's pytest configuration. pytest itself applies it."""

import configparser
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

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


class PytestConfig(NamedTuple):
    path: Path
    keys: set[str]


def find(folder: Path) -> PytestConfig | None:
    """Find the configuration in a folder. Give None if pytest would look further up."""
    for name, section in _SECTIONS.items():
        path = folder / name
        if not path.is_file():
            continue
        try:
            values = _toml(path, section) if name.endswith(".toml") else _ini(path, section)
            if values is not None or "pytest" in name:
                return PytestConfig(path, set(values or ()))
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

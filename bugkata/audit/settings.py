"""The table `[tool.bugkata]` in a project's pyproject.toml."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from bugkata.audit.confinement import PERMISSIONS
from bugkata.support import limits
from bugkata.support.fields import Fields
from bugkata.support.files import read_text
from bugkata.support.problem import Problem

_LIMITS = {
    "test_seconds": ("test_seconds", 1),
    "import_seconds": ("import_seconds", 1),
    "suite_seconds": ("suite_seconds", 1),
    "memory_mb": ("memory_bytes", limits.MB),
    "output_mb": ("output_bytes", limits.MB),
    "processes": ("processes", 1),
}
"""For each setting, its field of `Limits` and its unit."""
_LARGEST_LIMIT = 1_000_000


@dataclass(frozen=True)
class AuditSettings:
    paths: list[Path] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    accepted: Path | None = None
    allow: list[str] = field(default_factory=list)
    most: limits.Limits = limits.PROJECT


def find(start: Path) -> AuditSettings:
    """Read the nearest pyproject.toml in or above a folder, within its repository."""
    start = start.resolve()
    for folder in [start, *start.parents]:
        if (folder / "pyproject.toml").is_file():
            return _read(folder / "pyproject.toml")
        if (folder / ".git").exists():
            break
    return AuditSettings()


def _read(file: Path) -> AuditSettings:
    try:
        document = Fields(tomllib.loads(read_text(file)), str(file))
    except tomllib.TOMLDecodeError as error:
        raise Problem(f"{file} is not valid TOML: {error}. Correct that line.") from error
    tools = Fields(document.get("tool", dict, {}), f"{file}, [tool]")
    table = Fields(tools.get("bugkata", dict, {}), f"{file}, [tool.bugkata]")
    table.allow(["paths", "tests", "exclude", "accepted", "allow", *_LIMITS])

    paths, tests = _texts(table, "paths"), _texts(table, "tests")
    for name, values in (("paths", paths), ("tests", tests)):
        for value in values:
            if not (file.parent / value.partition("::")[0]).exists():
                raise table.fault(name, f"names {value}, which is not in {file.parent}")
    if not set(allow := _texts(table, "allow")) <= set(PERMISSIONS):
        raise table.fault("allow", 'may hold only "network" and "processes"')
    accepted = table.get("accepted", str, "")
    ids = [test.partition("::") for test in tests]
    return AuditSettings(
        paths=[(file.parent / path).resolve() for path in paths],
        tests=[str(file.parent / path) + mark + name for path, mark, name in ids],
        exclude=_texts(table, "exclude"),
        accepted=file.parent / accepted if accepted else None,
        allow=allow,
        most=_limits(table),
    )


def _limits(table: Fields) -> limits.Limits:
    chosen = {}
    for name in _LIMITS.keys() & table.values.keys():
        value, (limit, unit) = table.values[name], _LIMITS[name]
        if type(value) not in (int, float) or not 0 < value <= _LARGEST_LIMIT:
            raise table.fault(name, f"must be a number above 0, and at most {_LARGEST_LIMIT}")
        chosen[limit] = value if name.endswith("seconds") else int(value * unit)
    return limits.PROJECT._replace(**chosen)


def _texts(table: Fields, name: str) -> list[str]:
    """Read a list of texts. One text alone stands for a list of one."""
    value = table.values.get(name)
    return [value] if isinstance(value, str) else table.items(name, str, [])

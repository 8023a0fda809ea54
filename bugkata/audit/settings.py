"""The table `[tool.bugkata]` in a project's pyproject.toml."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from bugkata.support.fields import Fields
from bugkata.support.files import read_text
from bugkata.support.problem import Problem


@dataclass(frozen=True)
class AuditSettings:
    paths: list[Path] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    accepted: Path | None = None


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
    table.allow(["paths", "tests", "exclude", "accepted"])

    paths, tests = _texts(table, "paths"), _texts(table, "tests")
    for name, values in (("paths", paths), ("tests", tests)):
        for value in values:
            if not (file.parent / value.partition("::")[0]).exists():
                raise table.fault(name, f"names {value}, which is not in {file.parent}")
    accepted = table.get("accepted", str, "")
    ids = [test.partition("::") for test in tests]
    return AuditSettings(
        paths=[(file.parent / path).resolve() for path in paths],
        tests=[str(file.parent / path) + mark + name for path, mark, name in ids],
        exclude=_texts(table, "exclude"),
        accepted=file.parent / accepted if accepted else None,
    )


def _texts(table: Fields, name: str) -> list[str]:
    """Read a list of texts. One text alone stands for a list of one."""
    value = table.values.get(name)
    return [value] if isinstance(value, str) else table.items(name, str, [])

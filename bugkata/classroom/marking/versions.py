"""The versions of the programs that a mark depends on."""

import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from bugkata.tutor.git import Git, GitFailed

_LIBRARIES = ("pytest", "coverage", "hypothesis", "mutmut")


@cache
def installed() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"python": platform.python_version(), **libraries}


@cache
def of_git() -> str:
    try:
        return Git(Path.cwd())("--version").decode(errors="replace")
    except GitFailed:
        return ""


def as_text(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())

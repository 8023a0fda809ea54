"""A learner's folder: making one, and finding the one that a command runs in."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bugkata.kata.manifest import Kata, built_in
from bugkata.suite.gather import walk
from bugkata.support import files
from bugkata.support.fields import FORMAT_VERSION, Fields

MARKER = ".bugkata.toml"
HINTS = ".bugkata-hints.json"

_MAKEFILE = """\
# .local.mk, which git ignores, names the Python on this machine that has bugkata.
PYTHON = python3
-include .local.mk

.PHONY: all test coverage grade play clean

# The game starts only if the tests pass.
all: play

test: .tested

.tested: $(wildcard *.py tests/*.py) pytest.ini Makefile
\t$(PYTHON) -m pytest
\ttouch $@

play: .tested
\t$(PYTHON) -m bugkata play

coverage:
\t$(PYTHON) -m pytest --cov --cov-report=term-missing

grade:
\t$(PYTHON) -m bugkata grade

clean:
\t$(RM) -r .tested .coverage htmlcov .pytest_cache .hypothesis __pycache__ core
"""
_WATCHED = (".py", ".ini", ".toml", ".cfg", ".json", ".csv", ".txt")
_IGNORED = ".local.mk .tested .coverage htmlcov/ .pytest_cache/ .hypothesis/ __pycache__/ .venv/"


@dataclass(frozen=True)
class Workspace:
    folder: Path
    kata: str
    bugs: Path | None

    def board(self, kata: Kata) -> Path:
        return self.folder / f"{kata.module}.py"

    def digest(self) -> str:
        """Hash the files that a grade may depend on."""
        paths = [path for path in walk(self.folder) if path.suffix in _WATCHED]
        return files.digest(*(files.digest(str(path), path.read_bytes()) for path in paths))


def find() -> Workspace | None:
    for folder in [Path.cwd(), *Path.cwd().parents]:
        if os.access(folder / MARKER, os.F_OK):
            fields = Fields.read(folder / MARKER)
            kata, bugs = fields.get("kata", str), fields.get("bugs", str, "")
            place = kata if kata in built_in() else str(folder / kata)
            return Workspace(folder, place, folder / bugs if bugs else None)
    return None


def create(folder: Path, kata: Kata, bugs: Path | None) -> str | None:
    """Write a workspace. Return what kept it from getting a first commit, if anything did."""
    files.require_empty(folder)
    is_built_in = built_in().get(kata.name) == kata.folder
    marker = {"kata": kata.name if is_built_in else str(kata.folder)}
    if bugs:
        marker["bugs"] = str(bugs.resolve())
    python = shlex.quote(sys.executable).replace("$", "$$").replace("#", r"\#")
    contents = {
        f"{kata.module}.py": kata.buggy,
        f"test_{kata.module}.py": files.read_text(kata.folder / "skeleton.py"),
        "SPEC.md": files.read_text(kata.folder / "SPEC.md"),
        "Makefile": _MAKEFILE,
        "pytest.ini": "[pytest]\npythonpath = .\n",
        ".coveragerc": f"[run]\nbranch = true\nsource = {kata.module}\n",
        ".gitignore": "\n".join([*_IGNORED.split(), HINTS, ""]),
        ".local.mk": f"PYTHON = {python}\n",
        MARKER: f"format_version = {FORMAT_VERSION}\n"
        + "".join(
            f"{key} = {json.dumps(text, ensure_ascii=False)}\n" for key, text in marker.items()
        ),
    }
    for name, text in contents.items():
        files.write(folder / name, text)
    return _first_commit(folder, f"Start the {kata.name} kata")


def _first_commit(folder: Path, message: str) -> str | None:
    redirects = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in redirects}

    def git(*arguments: str) -> bool:
        done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True)
        return done.returncode == 0

    try:
        if not (git("init", "--initial-branch=main") or git("init")) or not git("add", "--all"):
            return "git could not make a repository here. The kata works without one."
    except OSError:
        return "git is not installed, so there is no repository. The kata works without one."
    commit = ("-c", "commit.gpgsign=false", "commit", "--no-verify", "-m", message)
    if git(*commit):
        return None
    if git("-c", "user.name=bugkata", "-c", "user.email=bugkata@localhost", *commit):
        return "Before your own first commit, set user.name and user.email with git config."
    return "git could not make the first commit. Try it yourself: git commit -m Start"

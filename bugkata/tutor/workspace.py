"""A learner's folder: making one, and finding the one that a command runs in."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bugkata.kata import manifest
from bugkata.kata.manifest import Kata, built_in
from bugkata.suite.folder import walk
from bugkata.support import files
from bugkata.support.fields import FORMAT_VERSION, Fields, toml_table
from bugkata.support.problem import Problem
from bugkata.tutor import record

MARKER = ".bugkata.toml"

_WATCHED = (".py", ".ini", ".toml", ".cfg", ".json", ".csv", ".txt", ".rst")
_IGNORED = ".local.mk .tested .coverage htmlcov/ .pytest_cache/ .hypothesis/ __pycache__/ .venv/"


@dataclass(frozen=True)
class Workspace:
    folder: Path
    kata: str
    bugs: Path | None
    deal: Sequence[str] = ()
    """The tickets of the bugs in dealt code."""
    handout: str = ""
    """In a workspace that has no way to the answers, the name of its module."""

    def main_module(self, kata: Kata) -> Path:
        """Give the learner's main module. Any others lie beside it."""
        return self.folder / f"{kata.module}.py"

    def digest(self) -> str:
        """Hash the files that a grade may depend on."""
        paths = [path for path in walk(self.folder) if path.suffix in _WATCHED]
        return files.digest(*(files.digest(str(path), path.read_bytes()) for path in paths))

    def load_kata(self, name: str | None, bugs: Path | None) -> Kata:
        """Load the workspace's kata, or the one that is named, with the bugs that were dealt."""
        if self.handout and not name:
            raise Problem(
                "This workspace is a handout. It holds no answers, so your marks come from your "
                "instructor, once you hand it in. Here you can run `python -m pytest --cov` and "
                f"`bugkata audit {self.handout}.py`."
            )
        if not name and self.kata not in built_in() and not Path(self.kata).exists():
            raise Problem(
                f"This workspace's kata was in {self.kata}, which is not there. Correct the path "
                f"in {self.folder / MARKER}, or give --kata."
            )
        kata = manifest.load(name or self.kata, bugs or (None if name else self.bugs))
        if not self.deal or (not self.main_module(kata).exists() and name):
            return kata
        from bugkata.tutor import deal

        return deal.dealt(kata, self.deal)


def at(folder: Path) -> Workspace | None:
    """Read the workspace that a folder is, if it is one."""
    if not os.access(folder / MARKER, os.F_OK):
        return None
    fields = Fields.read(folder / MARKER)
    kata, bugs = fields.get("kata", str), fields.get("bugs", str, "")
    return Workspace(
        folder=folder,
        kata=kata if kata in built_in() else str(folder / kata),
        bugs=folder / bugs if bugs else None,
        deal=fields.items("deal", str, []),
        handout=fields.get("handout", str, ""),
    )


def find(start: Path | None = None) -> Workspace | None:
    """Find the workspace that holds a path, or else the one that holds the current folder."""
    places = [start.resolve(), Path.cwd()] if start else [Path.cwd()]
    folders = (folder for place in places for folder in [place, *place.parents])
    return next(filter(None, map(at, folders)), None)


def free_folder(name: str, home: Path = Path()) -> Path:
    """Name a new workspace after its kata, with a number if that name is taken."""
    folder, number = home / f"{name}-kata", 1
    while os.path.lexists(folder):
        number += 1
        folder = home / f"{name}-kata-{number}"
    return folder


def create(here: Workspace, kata: Kata) -> str | None:
    """Write a workspace. Return what kept it from getting a first commit, if anything did."""
    from bugkata.tutor.git import first_commit

    files.require_empty(here.folder)
    is_built_in = built_in().get(kata.name) == kata.folder
    marker: dict[str, str | int | list[str]] = {
        "format_version": FORMAT_VERSION,
        "kata": kata.name if is_built_in or here.handout else str(kata.folder),
        "bugs": str(here.bugs.resolve()) if here.bugs and not here.handout else "",
        "deal": sorted(here.deal),
        "handout": here.handout,
    }
    game = (kata.folder / "game.py").is_file() and not here.handout
    modules = [kata.module, *kata.further_modules]
    specification = files.read_text(kata.folder / "SPEC.md")
    values = {
        "kata": kata,
        "handout": here.handout,
        "game": game,
        "is_built_in": is_built_in,
        "left_open": _section(specification, "Left open"),
    }
    contents = {
        **kata.given,
        **kata.split(kata.buggy),
        f"test_{kata.module}.py": files.read_text(kata.folder / "skeleton.py"),
        "SPEC.md": specification,
        "README.md": _render("README.txt", values),
        "Makefile": _render("Makefile.txt", values),
        "pytest.ini": "[pytest]\npythonpath = .\n",
        ".coveragerc": f"[run]\nbranch = true\nsource = {', '.join(modules)}\n",
        ".gitignore": "\n".join([*_IGNORED.split(), record.FILE, ""]),
        MARKER: toml_table({key: value for key, value in marker.items() if value}),
    }
    if not here.handout:
        python = shlex.quote(sys.executable).replace("$", "$$").replace("#", r"\#")
        contents[".local.mk"] = f"PYTHON = {python}\n"
    for name, text in contents.items():
        files.write(here.folder / name, text)
    return first_commit(here.folder, f"Start the {kata.name} kata")


def _section(markdown: str, heading: str) -> str:
    """Give the text under a heading, or "" if there is no such heading."""
    found = re.search(rf"^#+ {heading}\s*$(.*?)(?=^#+ |\Z)", markdown, re.MULTILINE | re.DOTALL)
    return found[1].strip() if found else ""


def _render(name: str, values: dict[str, object]) -> str:
    import jinja2

    text = files.read_text(Path(__file__).with_name("templates") / name)
    return str(jinja2.Template(text, trim_blocks=True, keep_trailing_newline=True).render(values))

"""The path: the built-in katas in order, and how far a learner has come along it.

Nothing is stored outside the workspaces. The learner's home is the folder that holds them.
"""

import contextlib
import math
from dataclasses import dataclass
from pathlib import Path

from bugkata.kata.manifest import MANIFEST, built_in
from bugkata.support.fields import Fields
from bugkata.support.problem import Problem
from bugkata.tutor import record, workspace


@dataclass
class PathKata:
    """One kata of the path."""

    name: str
    title: str
    teaches: str
    minutes: int
    workspace: Path | None = None
    done: bool = False


def home() -> Path:
    """Give the current folder, or from inside a workspace the folder that holds it."""
    here = workspace.find()
    return here.folder.parent if here else Path.cwd()


def katas(folder: Path) -> list[PathKata]:
    """List the path, with the workspaces that lie in a folder."""
    manifests = {name: Fields.read(place / MANIFEST) for name, place in built_in().items()}
    found = {}
    for name in sorted(manifests, key=lambda n: manifests[n].get("position", int, 0) or math.inf):
        fields = manifests[name]
        title, teaches = fields.get("title", str), fields.get("teaches", str, "")
        found[name] = PathKata(name, title, teaches, fields.get("minutes", int, 0))
    for here in _workspaces(folder):
        entry = found.get(here.kata)
        if entry and not (entry.done or here.deal or here.handout):
            entry.workspace = here.folder
            entry.done = record.read(here.folder / record.FILE).finished
    return list(found.values())


def upcoming(path: list[PathKata]) -> PathKata | None:
    """Give the kata after the furthest that is done, and never one that lies further back.

    A release may add a kata to the path. So one is passed over if the one after it is begun.
    """
    start = max((number + 1 for number, entry in enumerate(path) if entry.done), default=0)
    ahead = path[start : start + 2]
    return next((entry for entry in ahead if entry.workspace), ahead[0] if ahead else None)


def _workspaces(folder: Path) -> list[workspace.Workspace]:
    """List the workspaces in a folder. One that cannot be read must not hide the others."""
    found = []
    for place in sorted(folder.glob("*")):
        with contextlib.suppress(Problem):
            if here := workspace.at(place):
                found.append(here)
    return found

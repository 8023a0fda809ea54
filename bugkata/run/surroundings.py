"""What a test finds around it: its folder, its import path, and the code under test."""

import importlib
import io
import os
import sys
from collections.abc import Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from bugkata.isolate.scratch import host_folder
from bugkata.run.messages import StagedSuite
from bugkata.source.hidden import claimed_name

_KATA_PACKAGES = ("fixed", "buggy")


class NoInput(io.TextIOBase):
    def read(self, *_: object) -> NoReturn:
        raise OSError("it waits for keyboard input, and nobody types during a test")

    readline = readlines = __next__ = read


def enter(suite: StagedSuite, root: Path) -> None:
    """Give this process, and those that it starts, the surroundings of `python -m pytest`."""
    os.chdir(root)
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(host_folder(root) / "hypothesis")
    sys.dont_write_bytecode = False  # Later runs need not compile the tests again.
    sys.pycache_prefix = None
    sys.stdin = NoInput()
    if suite.is_kata:
        os.environ["PYTHONPATH"] = os.pathsep.join([str(root), *sys.path])
        sys.meta_path.insert(0, _KataNames(suite, root))
    else:
        _prefer_the_copy(suite, root)
    sys.path.insert(0, str(root))


def _prefer_the_copy(suite: StagedSuite, root: Path) -> None:
    """Make imports find the copy of a user's project, wherever they would find the original."""

    def in_copy(entry: str) -> str:
        if not Path(entry).is_relative_to(suite.origin):
            return entry
        copy = root / Path(entry).relative_to(suite.origin)
        return str(copy) if copy.is_dir() and copy.resolve().is_relative_to(root) else entry

    first = [str(root / entry) for entry in suite.path]
    moved = [in_copy(entry) for entry in sys.path if in_copy(entry) != entry]
    given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    os.environ["PYTHONPATH"] = os.pathsep.join([*first, *moved, *map(in_copy, given)])
    sys.path[:] = [*first, *map(in_copy, sys.path)]
    tops = {module.name.partition(".")[0] for module in suite.modules.values()}
    for name in list(sys.modules):  # The project may be a library that pytest has imported.
        top = name.partition(".")[0]
        if top in tops and top not in sys.stdlib_module_names:
            del sys.modules[name]


class _KataNames(Loader):
    """Makes `mancala`, `fixed.mancala` and a learner's `week5.mancala` one and the same module."""

    def __init__(self, suite: StagedSuite, root: Path) -> None:
        self._root = root
        self._by_stem = {
            module.name.rpartition(".")[2]: module for module in suite.modules.values()
        }

    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        package, _dot, stem = name.rpartition(".")
        if name in _KATA_PACKAGES and not (self._root / name).is_dir():
            return ModuleSpec(name, None, is_package=True)
        if not (module := self._by_stem.get(stem)):
            return None
        places = [str(self._root / place) for place in module.places]
        if name == module.name:
            return spec_from_file_location(name, places[0])
        found = PathFinder.find_spec(name, path)
        if package in (*_KATA_PACKAGES, module.name) or (found and found.origin in places):
            return ModuleSpec(name, self)
        return None

    def exec_module(self, alias: ModuleType) -> None:
        module = self._by_stem[alias.__name__.rpartition(".")[2]]
        sys.modules[alias.__name__] = importlib.import_module(module.name)


def module_files() -> set[str]:
    """Give the file of each module that has been imported."""
    files = {
        getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())
    }
    return {os.path.abspath(file) for file in files if isinstance(file, str)}  # noqa: PTH100


class SubjectFiles:
    def __init__(self, suite: StagedSuite, root: Path) -> None:
        self.on_disk = {
            str(root / place): file
            for file, module in suite.modules.items()
            for place in module.places
        }
        """The subject's name for each staged file that holds it, or stands in for it."""
        hidden = {claimed_name(file): file for file in suite.modules}
        self.in_code = hidden if suite.is_kata else self.on_disk
        """The same, by the file name in its code objects."""
        self._names = {os.path.basename(name) for name in self.in_code}  # noqa: PTH119

    def imported(self) -> set[str]:
        """Give those of the subject's files that this process has imported."""
        return {self.on_disk[path] for path in module_files() & self.on_disk.keys()}

    def named(self, code_name: str) -> str | None:
        """Give the subject's name for the file that some code comes from, if it is one of them."""
        if os.path.basename(code_name) not in self._names:  # noqa: PTH119
            return None
        return self.in_code.get(code_name) or self.in_code.get(os.path.realpath(code_name))

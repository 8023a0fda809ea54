"""Giving a suite the module under test, under whichever name it imports it by."""

import gc
import importlib
import linecache
import marshal
import os
import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from bugkata.run.messages import CODE_FILE, SET_PARAMETERS, StagedSuite
from bugkata.run.variants import amendment_of, functions

_PACKAGES = ("fixed", "buggy")
_QUOTED = "#|"
ORIGIN_FILE = ".bugkata-origin"
"""In the copy of a user's project, this holds the path of the original."""


def as_comments(source: str) -> bytes:
    """Quote a user's own source for its stand-in, so that `inspect` can be given it."""
    return "".join(f"{_QUOTED}{line}\n" for line in source.split("\n")).encode(errors="replace")


class ModuleLoader(Loader):
    def __init__(self, suite: StagedSuite, root: Path, code: bytes) -> None:
        self.name, self.stem = suite.module, suite.module.rpartition(".")[2]
        self.on_load: Callable[[ModuleType], None] = lambda _: None
        self.loads = 0
        self.code: CodeType = marshal.loads(code)
        self._root, self._code_file = root, str(root.parent / CODE_FILE)
        self._stand_ins = [str(root / name) for name in suite.stand_ins]
        self._functions: list[tuple[FunctionType, int]] = []
        self._own_code = suite.own_code
        if suite.own_code:
            self._make_at_home(Path(self._stand_ins[0]))
        sys.meta_path.insert(0, self)

    def module(self) -> ModuleType:
        return importlib.import_module(self.name)

    def publish(self, code: bytes) -> None:
        """Leave the code where the stand-ins find it, for the processes that a test starts."""
        # Cutting the file short would make the disk sync it, and marshal ignores what is left over.
        flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(self._code_file, flags), "wb") as file:
            file.write(code)

    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        package, _dot, stem = name.rpartition(".")
        if name == self.name:
            return self._spec(name, self._stand_ins[0])
        if name in _PACKAGES and not self._own_code and not self._is_package(name):
            return ModuleSpec(name, None, is_package=True)
        if stem != self.stem:
            return None
        found = PathFinder.find_spec(name, path)
        is_usual = not self._own_code and package in (*_PACKAGES, self.name)
        if is_usual or (found and found.origin in self._stand_ins):
            return self._spec(name, self._stand_ins[0])
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ != self.name:
            sys.modules[module.__name__] = self.module()
            return
        if hasattr(module, "__path__") and not self._own_code:
            setattr(module, self.stem, module)  # It stands for a package and its namesake inside.
        self.loads += 1
        exec(self.code, vars(module))
        self.on_load(module)

    def find_functions(self) -> None:
        """Note every function that was made from the module's code, so that `swap` is quick."""
        places = {id(code): number for number, code in enumerate(functions(self.code))}
        self._functions = [
            (each, places[id(each.__code__)])
            for each in gc.get_objects()
            if type(each) is FunctionType and id(each.__code__) in places
        ]

    def swap(self, code: bytes) -> None:
        """Become a variant, by taking the bodies of its functions and running its amendment."""
        self.code = marshal.loads(code)
        bodies = list(functions(self.code))
        for function, number in self._functions:
            function.__code__ = bodies[number]
        if self.loads and (amendment := amendment_of(code)):
            assigned: dict[str, object] = {SET_PARAMETERS: self._set_parameters}
            exec(amendment, vars(self.module()), assigned)
            vars(self.module()).update(
                each for each in assigned.items() if each[0] in vars(self.module())
            )

    def _set_parameters(self, line: int, model: FunctionType) -> None:
        for function, _ in self._functions:
            if function.__code__.co_firstlineno == line and function.__name__ != "<lambda>":
                function.__defaults__ = model.__defaults__
                function.__kwdefaults__ = model.__kwdefaults__
                if model.__annotations__:
                    function.__annotations__.update(model.__annotations__)

    def _make_at_home(self, file: Path) -> None:
        """Put the copy of a user's project in the original's place, and offer the source."""
        folder = str(file.parents[self.name.count(".") + (file.name == "__init__.py")])
        origin = os.fsdecode((self._root / ORIGIN_FILE).read_bytes())
        copies = {
            entry: self._root / Path(entry).relative_to(origin)
            for entry in sys.path
            if Path(entry).is_relative_to(origin)
        }
        copied = {entry: str(copy) for entry, copy in copies.items() if copy.is_dir()}
        sys.path[:] = [folder, *(copied.get(entry, entry) for entry in sys.path)]
        os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
        top = self.name.partition(".")[0]
        for name in [name for name in sys.modules if name.partition(".")[0] == top]:
            del sys.modules[name]
        quoted = file.read_text(encoding="utf-8").split(f"\n{_QUOTED}")[1:]
        lines = [line.removesuffix("\n") + "\n" for line in quoted]
        for name in (str(file), self.code.co_filename):
            linecache.cache[name] = (0, None, lines, name)

    def _is_package(self, name: str) -> bool:
        return name == self.name.partition(".")[0] or (self._root / name).is_dir()

    def _spec(self, name: str, file: str) -> ModuleSpec:
        is_package = file.endswith("__init__.py")
        spec = ModuleSpec(name, self, origin=file, is_package=is_package)
        spec.has_location = True
        if is_package:
            spec.submodule_search_locations = [str(Path(file).parent)]
        return spec

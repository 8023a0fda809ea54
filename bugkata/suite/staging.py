"""Turning a path that a user names into the files that every host gets a copy of."""

import ast
import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bugkata.kata.manifest import Kata, data_root
from bugkata.run.messages import Module, StagedSuite
from bugkata.source.code import parse
from bugkata.source.hidden import stand_in
from bugkata.suite import lint
from bugkata.suite.folder import (
    PytestConfig,
    files_for_pytest,
    is_checkout,
    is_test_file,
    read_folder,
    suite_root,
    walk,
)
from bugkata.support import cache, limits
from bugkata.support.files import decode
from bugkata.support.problem import Notice, Problem

_NO_CONFIG = ".bugkata.ini"
HYPOTHESIS = ("hypothesis.strategies", "hypothesis.stateful")


@dataclass(frozen=True)
class Suite:
    staged: StagedSuite
    names: dict[str, str]
    """Each file as the user knows it, by its staged path."""
    mentions: set[str]
    """The names that the suite imports or takes as fixtures."""
    warnings: list[Notice]
    left_out: list[str]
    """The files beside the suite for which there was no room."""

    def shown(self, test_id: str) -> str:
        file, separator, rest = test_id.partition("::")
        return self.names.get(file, file) + separator + rest


def stage(path: Path, kata: Kata, ceiling: Path | None = None) -> Suite:
    """Read a suite, and the folder around it. Nothing above `ceiling` is looked at."""
    if not path.exists():
        raise Problem(f"There is no {path}. Name a test file, or a folder that holds some.")
    path = _within_checkout(path.parent.resolve() / path.name, kata.module).resolve()
    base = path if path.is_dir() else path.parent
    root, config = suite_root(base, kata.module, ceiling)
    tests = _find_tests(path, config) if path.is_dir() else [_one_file(path, kata)]
    needed = [*tests, *files_for_pytest([*tests, base / "any.py"], root, config)]
    others = [answer for answer in kata.answers if not path.is_relative_to(answer)]
    answers = [*others, data_root() / "fixed", cache.folder().resolve()]
    contents, left_out = read_folder(root, needed, set(answers))

    staged = _staged_paths(contents, set(tests), root)
    files, config_name = host_files(contents, staged, config)
    files |= {name: text.encode() for name, text in kata.given.items()}
    modules = {file: _place_module(files, file) for file in kata.file_names}
    trees = {file: parse(contents[file]) for file in needed if file.suffix.lower() == ".py"}
    mentions = _mentions(trees.values(), contents, kata.module)
    shown = {file: Path(os.path.relpath(file, base)).as_posix() for file in contents}
    usual_names = not (config and "python_functions" in config.values)
    methods = lint.methods_of(kata.fixed)
    target = staged.get(path) or _staged_folder(path, root)
    return Suite(
        staged=StagedSuite(
            files=files,
            tests=tuple(staged[test] for test in tests if test.suffix.lower() == ".py"),
            targets=[f"./{target}"] if path != root else [],
            config=config_name,
            modules=modules,
            forbidden=tuple(f"{answer}{os.sep}" for answer in answers),
            preload=HYPOTHESIS if "hypothesis" in mentions else (),
        ),
        names={staged[file]: shown[file] for file in contents},
        mentions=mentions,
        warnings=[
            Notice("lint", f"{shown[test]}, {slip}")
            for test in tests
            if test in trees
            for slip in lint.find(trees[test], usual_names, methods)
        ],
        left_out=[file.relative_to(root).as_posix() for file in left_out],
    )


def host_files(
    contents: Mapping[Path, bytes], places: Mapping[Path, str], config: PytestConfig | None
) -> tuple[dict[str, bytes], str]:
    """Give each file by its place in the copy, and name pytest's configuration among them.

    If the user has none, an empty one keeps pytest from looking above the copy.
    """
    files = {places[file]: data for file, data in contents.items()}
    name = places[config.path] if config else _NO_CONFIG
    files[name] = decode(files.get(name, b"")).encode(errors="replace")
    return files, name


def _place_module(files: dict[str, bytes], file: str) -> Module:
    """Put a stand-in for a kata's module wherever the learner's own lies."""
    name = file.removesuffix(".py")
    own = [place for place in files if place.rpartition("/")[2] == file]
    places = sorted(own, key=lambda place: place.count("/"))
    package, inner = f"{name}/__init__.py", f"{name}/{file}"
    if inner in files and parse(files.get(package, b"")).body:
        name, places = f"{name}.{name}", [inner, *places]
    elif package in files:
        places = [package, *places, inner]
    else:
        places.append(file)
    for place in places:
        files[place] = stand_in(place, file)
    return Module(name, list(dict.fromkeys(places)))


def _mentions(trees: Iterable[ast.Module], contents: dict[Path, bytes], module: str) -> set[str]:
    """Collect the names that some files import or take as parameters, and follow the imports."""
    helpers = {path.stem: data for path, data in contents.items() if path.suffix == ".py"}
    helpers.pop(module, None)
    names: set[str] = set()
    pending = list(trees)
    while pending:
        imports: set[str] = set()
        for node in ast.walk(pending.pop()):
            if isinstance(node, ast.alias):
                imports.update(node.name.split("."))
            elif isinstance(node, ast.ImportFrom):
                imports.update((node.module or "").split("."))
            elif isinstance(node, ast.arg):
                names.add(node.arg)
        names |= imports
        pending += [parse(helpers.pop(name)) for name in imports & helpers.keys()]
    return names


def _within_checkout(path: Path, module: str) -> Path:
    """In a copy of this project, the whole or its tests/ stands for the kata's own suite."""
    for root in (path, path.parent):
        if path in (root, root / "tests") and is_checkout(root):
            return root / "tests" / module if (root / "tests" / module).is_dir() else path
    return path


def _one_file(path: Path, kata: Kata) -> Path:
    if path.name in kata.file_names:
        raise Problem(f"{path.name} is the module, not its tests. Try: bugkata check {path.name}")
    if path.suffix.lower() not in (".py", ".rst", ".txt") or not path.is_file():
        raise Problem(f"{path.name} is not a Python file. Name a .py file, or a folder of tests.")
    return path


def _find_tests(folder: Path, config: PytestConfig | None) -> list[Path]:
    """List the files that are named like tests. A configuration may make pytest take more."""
    tests = []
    for count, file in enumerate(walk(folder)):
        if count > 20 * limits.SUITE_FILES:
            raise Problem(f"{folder} holds too many files to search. Name the tests' own folder.")
        if is_test_file(file) or file.match("test*.txt"):
            tests.append(file)
    if not tests and not config:
        raise Problem(
            f"There are no test files in {folder.name or folder}. "
            "Name them like test_board.py, board_tests.py or tests.py, or name one file."
        )
    return tests


def _staged_folder(folder: Path, root: Path) -> str:
    return re.sub(r"[\[\]:]", "_", folder.relative_to(root).as_posix())


def _staged_paths(files: Iterable[Path], tests: set[Path], root: Path) -> dict[Path, str]:
    """Rename what pytest could not import or address: odd names, and two tests of one name."""
    staged: dict[Path, str] = {}
    taken = {*sys.stdlib_module_names, "pytest", "hypothesis"}
    for file in files:
        name = file.name
        if file in tests and file.suffix.lower() == ".py":
            stem = re.sub(r"[\[\]:.*?]", "_", file.stem)
            while stem in taken and not (file.parent / "__init__.py").exists():
                stem += "_"
            taken.add(stem)
            name = f"{stem}.py"
        place = f"{_staged_folder(file.parent, root)}/{name}".removeprefix("./")
        staged[file] = place.encode(errors="replace").decode()
    return staged

"""Turning a path that a user names into the files that every host gets a copy of."""

import fnmatch
import itertools
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from bugkata.kata.manifest import Kata, data_root
from bugkata.run.messages import Setting
from bugkata.suite import lint, settings
from bugkata.suite.gather import Gathered, walk
from bugkata.support import limits
from bugkata.support.files import digest
from bugkata.support.notices import Notice
from bugkata.support.problem import Problem

_TEST_NAME = re.compile(r"^(?i:test)|(?<![A-Za-z])(?i:tests?)(?![a-z])|Tests?(?![a-z])")
_MOST_LEVELS_UP = 4


@dataclass(frozen=True)
class Suite:
    setting: Setting
    names: dict[str, str]
    """Each test file as the user knows it, by its staged path."""
    mentions: set[str]
    """The names that the suite imports or takes as fixtures."""
    warnings: list[Notice]

    def shown(self, test_id: str) -> str:
        file, separator, rest = test_id.partition("::")
        return self.names.get(file, file) + separator + rest

    def digest(self) -> str:
        return digest(*itertools.chain(*sorted(self.setting["files"].items())))


def is_test_file(path: Path) -> bool:
    return path.suffix.lower() == ".py" and _TEST_NAME.search(path.stem) is not None


def stage(path: Path, kata: Kata, ceiling: Path | None = None) -> Suite:
    """Read a suite. Nothing above `ceiling` is looked at."""
    if not path.exists():
        raise Problem(f"There is no {path}. Name a test file, or a folder that holds some.")
    path = _within_checkout(path.parent.resolve() / path.name, kata.module).resolve()
    base = path if path.is_dir() else path.parent
    root, configured = _root(base, kata.module, ceiling)
    tests = _find_tests(path, root, configured) if path.is_dir() else [_one_file(path, kata)]

    gathered = Gathered()
    folders = {up for test in tests for up in test.parents if up.is_relative_to(root)}
    on_path = [(root / entry).resolve() for entry in configured.get("pythonpath", [])]
    on_path = [folder for folder in on_path if folder.is_relative_to(root) and folder.is_dir()]
    special = [folder / name for folder in folders for name in ("conftest.py", "__init__.py")]
    for file in [*tests, *sorted(filter(Path.is_file, special))]:
        gathered.add(file)
    gathered.add_neighbours([*sorted(folders), *on_path])

    staged = _staged_paths(list(gathered.files), tests, root)
    # However a suite loads the learner's own file, it gets the module under test.
    shim = f"import {kata.module}\nglobals().update(vars({kata.module}), __name__=__name__)\n"
    shown = {file: os.path.relpath(file, base) for file in gathered.files}
    mentions = gathered.imports | gathered.parameters
    warnings = [
        Notice("lint", f"{shown[test]}, {slip}")
        for test in tests
        if test in gathered.trees
        for slip in lint.find(gathered.trees[test], "python_functions" not in configured)
    ]
    if kata.module not in mentions | gathered.strings and gathered.trees:
        usual = f"from {kata.module} import {kata.class_name}"
        warnings.append(
            Notice(
                "never-imports", f"The suite never imports {kata.module}. Start it with `{usual}`."
            )
        )
    return Suite(
        setting=Setting(
            files={
                staged[file]: shim if file.name == f"{kata.module}.py" else data.decode("latin-1")
                for file, data in gathered.files.items()
            },
            tests=[staged[test] for test in tests],
            options=settings.as_options(configured),
            pythonpath=[str(folder.relative_to(root)) for folder in on_path],
            module=kata.module,
            subject=kata.class_name,
            scenarios=kata.scenarios,
            answers=[f"{answer}/" for answer in [*kata.answers, data_root() / "fixed"]],
        ),
        names={staged[test]: shown[test] for test in tests},
        mentions=mentions,
        warnings=warnings,
    )


def _is_checkout(folder: Path) -> bool:
    return all(os.access(folder / part, os.F_OK) for part in ("katas", "fixed", "buggy", "tests"))


def _within_checkout(path: Path, module: str) -> Path:
    """In a copy of this project, the whole or its tests/ stands for the kata's own suite."""
    for root in (path, path.parent):
        if path in (root, root / "tests") and _is_checkout(root):
            return root / "tests" / module if (root / "tests" / module).is_dir() else path
    return path


def _root(base: Path, module: str, ceiling: Path | None) -> tuple[Path, dict[str, list[str]]]:
    """Find the highest folder that pytest would take a configuration or a conftest.py from."""
    root = base
    for folder in [base, *base.parents][: _MOST_LEVELS_UP + 1]:
        if folder != base and _is_checkout(folder):
            break
        configured = settings.read(folder)
        if configured is not None:
            return folder, configured
        in_package = folder == root.parent and (root / "__init__.py").is_file()
        beside_tests = folder == base.parent and base.name in ("test", "tests")
        if (
            (folder / "conftest.py").is_file()
            or (in_package and root.name != module)
            or beside_tests
        ):
            root = folder
        if folder == ceiling or (folder / ".git").exists():
            break
    return root, {}


def _one_file(path: Path, kata: Kata) -> Path:
    if path.name == f"{kata.module}.py":
        raise Problem(f"{path.name} is the module, not its tests. Try: bugkata check {path.name}")
    if path.suffix.lower() != ".py" or not path.is_file():
        raise Problem(f"{path.name} is not a Python file. Name a .py file, or a folder of tests.")
    return path


def _find_tests(folder: Path, root: Path, configured: dict[str, list[str]]) -> list[Path]:
    patterns = configured.get("testpaths", []) if folder == root else []
    named = [p for p in patterns if p.strip("./") and not p.startswith("/") and ".." not in p]
    starts = [path for pattern in named for path in sorted(root.glob(pattern))] or [folder]
    files = itertools.chain(*(walk(start) if start.is_dir() else [start] for start in starts))
    tests = []
    for count, file in enumerate(files):
        if count > 20 * limits.SUITE_FILES:
            raise Problem(f"{folder} holds too many files to search. Name the tests' own folder.")
        parts = file.relative_to(folder).parts[:-1]
        if any(fnmatch.filter(parts, pattern) for pattern in configured.get("norecursedirs", [])):
            continue
        chosen = any(map(file.match, configured.get("python_files", [])))
        if is_test_file(file) or (chosen and file.name not in ("conftest.py", "__init__.py")):
            tests.append(file)
    if not tests:
        raise Problem(
            f"There are no test files in {folder.name or folder}. "
            "Name them like test_board.py, board_tests.py or tests.py, or name one file."
        )
    return list(dict.fromkeys(tests))


def _staged_paths(files: list[Path], tests: list[Path], root: Path) -> dict[Path, str]:
    """Rename what pytest could not import or address: odd names, and two tests of one name."""
    staged: dict[Path, str] = {}
    taken = {*sys.stdlib_module_names, "pytest", "hypothesis"}
    for file in files:
        parts = [re.sub(r"[\[\]:]", "_", part) for part in file.relative_to(root).parts]
        if file in tests:
            stem = parts[-1][:-3].replace(".", "_")
            while stem in taken and not (file.parent / "__init__.py").exists():
                stem += "_"
            taken.add(stem)
            parts[-1] = f"{stem}.py"
        staged[file] = "/".join(parts).encode(errors="replace").decode()
    return staged

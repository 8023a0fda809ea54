"""Finding the code and the tests in an unpacked submission, whatever their files are called."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bugkata.classroom.intake import notebooks
from bugkata.kata.manifest import Kata
from bugkata.kata.members import Definition
from bugkata.suite.folder import is_test_file, walk
from bugkata.support import files
from bugkata.support.problem import Problem

_MISNAMED = re.compile(r"([^.]+)(\.py(?![a-z])[^.]*(?=\.)|\.py[3w]?)?(\.te?xt)*", re.IGNORECASE)
_Trees = dict[Path, ast.Module | None]
"""The Python files. One that does not parse has no tree."""


@dataclass
class Contents:
    folder: Path
    main: Path | None
    """The learner's main module."""
    notes: list[str]
    trees: dict[str, ast.Module] = field(default_factory=dict)
    """The Python files that parse, as they were handed in, by their paths."""


def arrange(folder: Path, kata: Kata) -> Contents:
    """Find the code, and give every test a file that pytest collects. This changes the folder."""
    notes: list[str] = []
    wanted = _defined(ast.parse(kata.split(kata.fixed)[kata.file_names[0]]))
    scripts = _convert_notebooks(folder, notes) | _rename_misnamed(folder, kata, wanted)
    trees = {path: _parse(files.read_text(path)) for path in walk(folder) if path.suffix == ".py"}
    folder = _unwrapped(folder, trees)
    main = _find_main(trees, kata.module, wanted, notes)
    named = any(is_test_file(path) for path in trees if path != main)
    for path, tree in trees.items():
        if path == main:
            main = _split(path, tree, kata.module, wanted) if tree and _has_tests(tree) else path
        elif is_test_file(path) or path.name in ("conftest.py", *kata.file_names):
            continue
        elif (path in scripts or not named) and (not tree or _has_tests(tree)):
            files.write(_free(path.with_name(f"test_{path.name[-200:]}")), path.read_bytes())
        elif tree and _has_tests(tree) and not any(_imports(t, path.stem) for t in trees.values()):
            notes.append(f"{path.name} holds tests, but is not named like the other test files.")
    parsed = {path.relative_to(folder).as_posix(): tree for path, tree in trees.items() if tree}
    return Contents(folder, main, notes, parsed)


def _unwrapped(folder: Path, trees: _Trees) -> Path:
    """Go down through the folders that enclose everything, but not into one that is imported."""
    packages = {name for tree in trees.values() for name in _top_imports(tree)}
    while True:
        inside = list(folder.iterdir())
        if len(inside) != 1 or not inside[0].is_dir():
            return folder
        name = inside[0].name
        holds_its_namesake = (inside[0] / name).is_dir() or (inside[0] / f"{name}.py").is_file()
        if name in packages and not holds_its_namesake:
            return folder
        folder = inside[0]


def _top_imports(tree: ast.Module | None) -> Iterator[str]:
    """Yield the first part of each absolute import, such as week5 for week5.mancala."""
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def add_missing_modules(contents: Contents, kata: Kata) -> None:
    """A learner may hand in only the modules that they changed. Add the rest as handed out."""
    handed_in = [contents.folder / name for name in contents.trees]
    found = [contents.main, *(path for path in handed_in if path.name in kata.file_names[1:])]
    if not (beside := next(filter(None, found), None)):
        return
    main = contents.main = contents.main or beside.with_name(kata.file_names[0])
    for name, source in kata.split(kata.buggy).items():
        path = main if name == kata.file_names[0] else main.with_name(name)
        if not path.exists():
            files.write(path, source)
            contents.notes.append(f"It has no {name}, so the one that was handed out was used.")


def _convert_notebooks(folder: Path, notes: list[str]) -> set[Path]:
    made = set()
    for path in [path for path in walk(folder) if path.suffix.lower() == ".ipynb"]:
        try:
            scripts = notebooks.scripts(path.name, files.read_text(path), notes)
        except Problem as problem:
            notes.append(str(problem))
            continue
        for name, code in scripts.items():
            script = _free(path.with_name(name or f"{path.stem}.py"))
            files.write(script, code)
            made.add(script)
    return made


def python_name(name: str) -> str | None:
    """Give the name that a file should have, if it could be Python that lost its suffix."""
    found = _MISNAMED.fullmatch(name)
    return f"{found[1]}.py" if found and not name.endswith(".py") else None


def _rename_misnamed(folder: Path, kata: Kata, wanted: set[str]) -> set[Path]:
    """Editors save test_x.py as test_x.py.txt, or with no suffix. Other text is left as data."""
    renamed = set()
    # Of x.py.txt and a copy such as x.py-1.txt, the first gets the proper name.
    for path in sorted(walk(folder), key=lambda path: len(path.name)):
        if not (name := python_name(path.name)):
            continue
        text, proper = files.read_text(path), path.with_name(name)
        tree = _parse(text)
        is_named_python = ".py" in path.name.lower()
        # Data may parse too, as "pear,3" does, and may be named after the module that reads it.
        is_module = _defined(tree) & wanted or (name in kata.file_names and _defined(tree))
        is_code = is_module or (tree and _has_tests(tree))
        if proper.is_file() and files.read_text(proper) == text:
            continue
        if is_code or is_named_python:
            renamed.add(path.rename(_free(proper)))
    return renamed


def _free(path: Path) -> Path:
    while path.exists():
        path = path.with_stem(f"{path.stem}_")
    return path


def _parse(text: str) -> ast.Module | None:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _defined(tree: ast.Module | None) -> set[str]:
    """Name a module's public classes and functions."""
    names = {node.name for node in tree.body if isinstance(node, Definition)} if tree else set()
    return {name for name in names if not name.startswith("_")}


def _has_tests(tree: ast.Module) -> bool:
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    suites = [node for node in classes if node.name.startswith("Test") or node.bases]
    return any(
        isinstance(node, ast.FunctionDef) and node.name.startswith("test")
        for scope in (tree, *suites)
        for node in scope.body  # type: ignore[attr-defined]
    )


def _imports(tree: ast.Module | None, module: str) -> bool:
    names = [
        node.name if isinstance(node, ast.alias) else node.module or ""
        for node in (ast.walk(tree) if tree else [])
        if isinstance(node, ast.alias | ast.ImportFrom)
    ]
    return any(module in name.split(".") for name in names)


def _find_main(trees: _Trees, module: str, wanted: set[str], notes: list[str]) -> Path | None:
    """Take the file with the module's name, or failing that one that defines what it should."""
    alike = [path for path, tree in trees.items() if 2 * len(_defined(tree) & wanted) > len(wanted)]
    named = [path for path in trees if path.stem == module]
    candidates = (
        [path for path in named if path in alike or not trees[path]]
        or [path for path in named if not _imports(trees[path], module)]
        or [path for path in alike if not is_test_file(path)]
        or [path for path in alike if not any(_imports(tree, module) for tree in trees.values())]
    )
    candidates.sort(key=lambda path: len(path.parts))
    if len(candidates) > 1:
        checked = "/".join(candidates[0].parts[-2:])
        notes.append(f"{len(candidates)} files could be its {module}.py; {checked} was checked.")
    return candidates[0] if candidates else None


def _split(main: Path, tree: ast.Module, module: str, wanted: set[str]) -> Path:
    """Copy the tests in a learner's module to a file that imports it. Give the module's path."""
    lines = files.read_text(main).split("\n")
    for node in tree.body:
        if isinstance(node, Definition) and node.name in wanted:
            start = min(part.lineno for part in [node, *node.decorator_list]) - 1
            end = node.end_lineno or node.lineno
            # Blank lines take its place, so that the tests keep their line numbers.
            lines[start:end] = [f"from {module} import {node.name}", *[""] * (end - start - 1)]
    if is_test_file(main):
        tests, main = main, main.rename(_free(main.with_name(f"{module}.py")))
    else:
        tests = _free(main.with_name(f"test_{main.name[-200:]}"))
    files.write(tests, "\n".join(lines))
    return main

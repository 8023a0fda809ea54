"""Finding the board and the tests in an unpacked submission, whatever their files are called."""

import ast
from dataclasses import dataclass, field
from pathlib import Path

from bugkata.classroom.intake import notebooks
from bugkata.kata.manifest import Kata
from bugkata.suite.gather import walk
from bugkata.suite.staging import is_test_file
from bugkata.support import files
from bugkata.support.problem import Problem

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_Trees = dict[Path, ast.Module | None]
"""The Python files. One that does not parse has no tree."""


@dataclass
class Contents:
    folder: Path
    board: Path | None
    notes: list[str]
    trees: dict[str, ast.Module] = field(default_factory=dict)
    """The Python files that parse, as they were handed in, by their paths."""


def arrange(folder: Path, kata: Kata) -> Contents:
    """Find the board, and give every test a file that pytest collects. This changes the folder."""
    while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir():
        folder = inside[0]
    notes: list[str] = []
    scripts = _convert_notebooks(folder, notes)
    trees = {path: _parse(files.read_text(path)) for path in walk(folder) if path.suffix == ".py"}
    wanted = _defined(ast.parse(kata.fixed))
    board = _find_board(trees, kata.module, wanted, notes)
    named = any(is_test_file(path) for path in trees if path != board)
    for path, tree in trees.items():
        if path == board:
            board = _split(path, tree, kata.module, wanted) if tree and _has_tests(tree) else path
        elif is_test_file(path) or path.stem in ("conftest", kata.module):
            continue
        elif (path in scripts or not named) and (not tree or _has_tests(tree)):
            files.write(_free(path.with_name(f"test_{path.name[-200:]}")), path.read_bytes())
        elif tree and _has_tests(tree) and not any(_imports(t, path.stem) for t in trees.values()):
            notes.append(f"{path.name} holds tests, but is not named like the other test files.")
    parsed = {path.relative_to(folder).as_posix(): tree for path, tree in trees.items() if tree}
    return Contents(folder, board, notes, parsed)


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
    names = {node.name for node in tree.body if isinstance(node, _Definition)} if tree else set()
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


def _find_board(trees: _Trees, module: str, wanted: set[str], notes: list[str]) -> Path | None:
    """Take the file with the module's name, or failing that one that defines what it should."""
    alike = [path for path, tree in trees.items() if 2 * len(_defined(tree) & wanted) > len(wanted)]
    named = [path for path in trees if path.stem == module]
    boards = (
        [path for path in named if path in alike or not trees[path]]
        or [path for path in named if not _imports(trees[path], module)]
        or [path for path in alike if not is_test_file(path)]
        or [path for path in alike if not any(_imports(tree, module) for tree in trees.values())]
    )
    boards.sort(key=lambda path: len(path.parts))
    if len(boards) > 1:
        checked = "/".join(boards[0].parts[-2:])
        notes.append(f"{len(boards)} files could be its {module}.py; {checked} was checked.")
    return boards[0] if boards else None


def _split(board: Path, tree: ast.Module, module: str, wanted: set[str]) -> Path:
    """Copy a board's own tests to a file that imports the module. Give the board's path."""
    lines = files.read_text(board).split("\n")
    for node in tree.body:
        if isinstance(node, _Definition) and node.name in wanted:
            start = min(each.lineno for each in [node, *node.decorator_list]) - 1
            end = node.end_lineno or node.lineno
            # Blank lines take its place, so that the tests keep their line numbers.
            lines[start:end] = [f"from {module} import {node.name}", *[""] * (end - start - 1)]
    if is_test_file(board):
        tests, board = board, board.rename(_free(board.with_name(f"{module}.py")))
    else:
        tests = _free(board.with_name(f"test_{board.name[-200:]}"))
    files.write(tests, "\n".join(lines))
    return board

"""Which of a project's Python files are its product, which hold tests, and which are neither.

A name alone never makes a file a test: `chess/setup.py` and `stats/t_test.py` are product code.
Whatever is in doubt is product code too, because then it is audited and so is seen.
"""

import ast
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

from bugkata.source.code import FunctionNode, parse, statements_in
from bugkata.suite.folder import is_environment, is_test_file

Role = Literal[
    "product",
    "test",  # It holds tests.
    "support",  # It only serves them, as a conftest.py does.
    "other",  # Documentation, a tool's script, or a generated copy.
]

TEST_PATTERNS = ("test_*.py", "*_test.py")
"""pytest's default for `python_files`."""

_TEST_LIBRARIES = {"pytest", "unittest", "hypothesis"}
_OTHER_FOLDERS = {"doc", "docs", "example", "examples", "benchmark", "benchmarks"}
_GENERATED_FOLDERS = {"build", "dist", "mutants"}
_TOOL_SCRIPTS = {"setup.py", "noxfile.py"}
_INSTALLED = {".git", ".cache", ".eggs", "__MACOSX", "__pycache__", "node_modules", "site-packages"}


def python_files(folder: Path) -> Iterator[Path]:
    """Yield the Python files below a folder, but not those of an installed library."""
    for parent, children, names in os.walk(folder):
        own = (name for name in children if name not in _INSTALLED)
        children[:] = sorted(name for name in own if not is_environment(Path(parent, name)))
        files = (Path(parent, name) for name in sorted(names) if not name.startswith("._"))
        yield from (file for file in files if file.suffix == ".py" and file.is_file())


def roles(files: Mapping[str, bytes], patterns: Sequence[str] = TEST_PATTERNS) -> dict[str, Role]:
    """Give the role of each file, which is named by its path from the project's root."""
    inventory = _Inventory(files, patterns)
    return {path.as_posix(): role for path, role in inventory.roles().items()}


def is_surely_a_test(data: bytes) -> bool:
    """Tell a file of tests from a module that merely has a function like `test_statistic`."""
    tree = parse(data)
    return any(map(_is_test_function, statements_in(tree))) and _checks_something(tree)


def _is_test_function(node: ast.stmt) -> bool:
    return isinstance(node, FunctionNode) and node.name.startswith("test")


def _holds_tests(path: PurePosixPath, data: bytes, patterns: Sequence[str]) -> bool:
    is_collected = any(map(path.match, [*patterns, "test.py", "tests.py"]))
    if not (is_collected or is_test_file(path)):
        return False
    tree = parse(data)
    for node in statements_in(tree):
        if _is_test_function(node):
            return is_collected or _checks_something(tree)
        if isinstance(node, ast.ClassDef) and "Test" in node.name and path.match("test_*.py"):
            return True  # It may inherit all its tests.
    return is_collected and _imports_a_test_library(tree)


class _Inventory:
    def __init__(self, files: Mapping[str, bytes], patterns: Sequence[str]) -> None:
        self._files = {PurePosixPath(name): data for name, data in files.items()}
        self._packages = {path.parent for path in self._files if path.name == "__init__.py"}
        self._tests = {p for p, data in self._files.items() if _holds_tests(p, data, patterns)}
        self._beside_tests = {test.parent for test in self._tests}
        self._above_tests = {folder for test in self._tests for folder in test.parents}

    def roles(self) -> dict[PurePosixPath, Role]:
        """Go by each file's place and content first. What the product imports is product too."""
        roles = {path: self._own_role(path) for path in self._files}
        names = {_module_name(path).encode() for path in roles if roles[path] != "product"}
        pending = [path for path in roles if roles[path] == "product"]
        while pending:
            importer = pending.pop()
            if names.isdisjoint(re.findall(rb"\w+", self._files[importer])):
                continue  # Most files need not be parsed.
            for path in self._imported_by(importer):
                is_real_test = roles[path] == "test" and is_surely_a_test(self._files[path])
                if roles[path] != "product" and not is_real_test and path.name != "conftest.py":
                    roles[path] = "product"
                    pending.append(path)
        return roles

    def _own_role(self, path: PurePosixPath) -> Role:
        top, is_in_package = PurePosixPath(path.parts[0]), self._is_in_package(path)
        is_generated = top.name in _GENERATED_FOLDERS and top not in self._packages
        if is_generated or any(part.startswith(".") for part in path.parts):
            return "other"
        if path in self._tests:
            return "test"
        if path.name == "conftest.py" or any(map(self._is_test_folder, path.parents)):
            return "support"
        if top.name in _OTHER_FOLDERS or (path.name in _TOOL_SCRIPTS and not is_in_package):
            return "other"
        if path.name.startswith("test_") and not is_in_package:
            return "support"
        data = self._files[path]
        if path.parent in self._beside_tests and b"test" in data:
            return "support" if _imports_a_test_library(parse(data)) else "product"
        return "product"

    def _is_test_folder(self, folder: PurePosixPath) -> bool:
        if folder.name in ("test", "tests"):
            return True
        if folder.name == "testing":  # In a package it is often offered to the package's users.
            return not self._is_in_package(folder)
        return folder in self._above_tests and "tests" in re.split("[_-]", folder.name)

    def _is_in_package(self, path: PurePosixPath) -> bool:
        return not self._packages.isdisjoint(path.parents)

    def _imported_by(self, importer: PurePosixPath) -> Iterator[PurePosixPath]:
        roots = [folder for folder in importer.parents if folder not in self._packages]
        for level, name in _imports(parse(self._files[importer])):
            for module in importer.parents[level - 1 : level] if level else roots:
                for part in filter(None, name.split(".")):
                    module /= part
                    candidates = (module / "__init__.py", module.with_suffix(".py"))
                    yield from (path for path in candidates if path in self._files)


def _module_name(path: PurePosixPath) -> str:
    return path.parent.name if path.name == "__init__.py" else path.stem


def _imports(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """Yield the level and the dotted name of all that a module imports."""
    for node in statements_in(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, f"{node.module or ''}.{alias.name}") for alias in node.names)


def _imports_a_test_library(tree: ast.Module) -> bool:
    return any(name.partition(".")[0] in _TEST_LIBRARIES for _, name in _imports(tree))


def _checks_something(tree: ast.Module) -> bool:
    asserts = any(isinstance(node, ast.Assert) for node in statements_in(tree))
    return asserts or _imports_a_test_library(tree)

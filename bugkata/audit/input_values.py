"""The value that each input of a run has now, as a digest. `run/inputs.py` names the inputs."""

import ast
import contextlib
import hashlib
import os
import sys
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from pathlib import Path

from bugkata.engine.baseline import Baseline
from bugkata.run import inputs
from bugkata.run.messages import function_of
from bugkata.source.code import FunctionNode, deep_recursion, parse
from bugkata.suite.project import Project
from bugkata.support.files import digest

_READ_BY_C = ("TZ", "LANG", "LC_", "PYTHON", "LD_", "DYLD_")
"""The beginnings of the variables that Python and the C library read unseen."""
_SET_BY_A_HOST = ("HOME", "USERPROFILE", "XDG_CACHE_HOME", "TMPDIR", "TEMP", "TMP")
_SET_BY_THE_SHELL = ("_", "OLDPWD", "SHLVL")
_PROSE = (".md", ".rst", ".adoc")


class InputValues:
    def __init__(self, project: Project, baseline: Baseline) -> None:
        self._root, self._baseline = project.root, baseline
        self._staged = staged = baseline.suite.staged
        self._cases: dict[str, list[str]] = defaultdict(list)
        for key in baseline.tests:
            self._cases[function_of(key)].append(key)
        self._tests = {test.rpartition("::")[2] for test in self._cases}
        self._test_files = {key.partition("::")[0] for key in baseline.tests} - set(project.sources)
        self._libraries = {"pytest", *sys.stdlib_module_names}
        self._libraries.update(module.name.partition(".")[0] for module in staged.modules.values())
        loaded = {name.removeprefix("module ") for name in baseline.reference.inputs}
        self.modules = {*project.sources, *(loaded & staged.files.keys())}
        """The project's Python files that the tests may run."""
        self.of, self._outline = cache(self._find), cache(self._make_outline)

    def entered(self, key: str) -> set[str]:
        """Give the functions under audit that a test, or the collection, enters on correct code."""
        baseline, trace = self._baseline, self._baseline.traces.get(key)
        if not trace or trace.is_partial or key in baseline.untraced:
            return {inputs.ALL_FUNCTIONS}
        return {
            f"function {file}::{baseline.subject.file(file).name_at(line)}"
            for file, arcs in [*trace.arcs.items(), *trace.shared_arcs.items()]
            for start, line in arcs
            if start < 0 and not baseline.subject.file(file).is_top_level(line)
        }

    def functions(self, files: Iterable[str]) -> str:
        outlines = [(file, self._outline(file).functions) for file in sorted(files)]
        return digest(repr([outline for outline in outlines if outline[1]]))

    def _find(self, name: str) -> str:
        """Give "" for a file of tests in which nothing else is defined."""
        kind, _, subject = name.partition(" ")
        file, _, function = subject.partition("::")
        is_outlined = file.endswith(".py") and file in self._staged.files
        value: object
        match kind:
            case "module" if is_outlined:
                if not (value := self._outline(file).top_level):
                    return ""
            case "function" if is_outlined:
                outline = self._outline(file)  # One test may call another.
                value = (
                    outline.functions.get(function),
                    outline.tests.get(function.rpartition(".")[2]),
                )
            case "module" | "function":
                value = self._content(file)
            case "file":
                value = self._content(subject)
            case "test":  # A test of the same name may come to override it.
                value = self._tests_by_name.get(subject.rpartition("::")[2])
            case "calls":  # What a test enters on correct code stands for what was not traced.
                entered = set().union(*map(self.entered, self._cases.get(subject, ())))
                value = list(map(self.of, sorted(entered)))
            case "functions":
                value = self.functions(self.modules)
            case "status":
                value = _status(self._root / subject)
            case "folder":
                value = _listing(self._root / subject)
            case "data" if not (self._staged.confinement and self._staged.confinement.network):
                value = [
                    self.of(f"file {file}") for file in sorted(self._staged.files) if _is_data(file)
                ]
            case "variable":
                value = (
                    None if subject in (*_SET_BY_A_HOST, *_SET_BY_THE_SHELL) else os.getenv(subject)
                )
            case "variables":
                value = sorted(set(os.environ).difference(_SET_BY_THE_SHELL))
            case _:  # A child process, a server, or a C library that may reach one.
                value = uuid.uuid4()
        return digest(name, repr(value))

    @cached_property
    def _tests_by_name(self) -> dict[str, list[str]]:
        tests: dict[str, list[str]] = defaultdict(list)
        for file in sorted(self.modules & self._test_files):
            for name, definitions in self._outline(file).tests.items():
                tests[name] += definitions
        return tests

    def _content(self, name: str) -> str | None:
        if name in self._staged.files:
            return digest(self._staged.files[name])
        with contextlib.suppress(OSError):
            if (self._root / name).is_file():  # Reading a pipe could wait for ever.
                with (self._root / name).open("rb") as file:
                    return hashlib.file_digest(file, "sha256").hexdigest()
        return None

    def _make_outline(self, file: str) -> "_Outline":
        holds_tests = file in self._test_files
        with deep_recursion():
            tree = parse(self._staged.files[file])
            return _Outline(tree, self._tests, self._libraries) if holds_tests else _Outline(tree)


class _Outline:
    """A module in parts that can change apart. Comments and layout are in none of them.

    In a file of tests, each test stands apart from the top level, and an import from one of the
    `libraries` goes with the code that uses it. So a new test changes nothing that was there.
    """

    def __init__(
        self, tree: ast.Module, tests: Collection[str] = (), libraries: Collection[str] = ()
    ) -> None:
        self.functions: dict[str, str] = {}
        self.tests: dict[str, list[str]] = defaultdict(list)
        self._test_names = tests
        self._imports: dict[str, list[str]] = defaultdict(list)
        tree.body = [node for node in tree.body if not self._take_import(node, libraries)]
        self._take_functions(tree, "")
        is_empty = all(map(_is_text, tree.body))
        self.top_level = "" if tests and is_empty else self._digest(tree)

    def _take_import(self, node: ast.stmt, libraries: Collection[str]) -> bool:
        if isinstance(node, ast.ImportFrom) and not node.level:
            module = node.module
        elif isinstance(node, ast.Import):
            module = ""
        else:
            return False
        tops = {(module or alias.name).partition(".")[0] for alias in node.names}
        if node.names[0].name == "*" or module == "__future__" or not tops <= set(libraries):
            return False
        for alias in node.names:
            bound = alias.asname or alias.name.partition(".")[0]
            self._imports[bound].append(f"{module} {alias.name}")
        return True

    def _take_functions(self, parent: ast.AST, owner: str) -> None:
        """Leave of each function what can be seen without calling it, and of a test nothing."""
        for node in list(ast.iter_child_nodes(parent)):
            body = getattr(parent, "body", [])
            if isinstance(node, FunctionNode):
                name, whole = owner + node.name, self._digest(node)
                if node.name in self._test_names and node in body:
                    self.tests[node.name].append(f"{name} {whole}")
                    body.remove(node)
                    continue
                self.functions[name] = digest(self.functions.get(name, ""), whole)
                yields = any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node))
                node.body = [ast.Expr(ast.Constant(f"{yields} {ast.get_docstring(node)}"))]
            elif isinstance(node, ast.ClassDef):
                self._take_functions(node, f"{owner}{node.name}.")
                held_only_tests = not (node.body or node.bases or node.decorator_list)
                if held_only_tests and node in body:
                    body.remove(node)
            elif not isinstance(node, ast.expr):
                self._take_functions(node, owner)

    def _digest(self, node: ast.AST) -> str:
        text = ast.dump(node)
        imports = [
            f"{name} {origins}" for name, origins in self._imports.items() if repr(name) in text
        ]
        return digest(text, *sorted(imports))


def _is_text(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _is_data(file: str) -> bool:
    name = file.rpartition("/")[2]
    return not (name.endswith((".py", *_PROSE)) or name.startswith(("README", "CHANGE", "LICEN")))


def _status(path: Path) -> object:
    """Give what a test can learn of a file without opening it. Its time is not the copy's."""
    try:
        status = path.stat()
    except OSError:
        return None
    return "folder" if path.is_dir() else (status.st_mode, path.suffix != ".py" and status.st_size)


def _listing(folder: Path) -> list[str]:
    try:
        return sorted({path.name for path in folder.iterdir()} - {"__pycache__", ".pytest_cache"})
    except OSError:
        return []


def interpreter() -> str:
    """Cover the interpreter and the installed versions.

    A package that was installed from a folder or a repository may have a new version on each
    commit. Its modules are inputs like any others.
    """
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_READ_BY_C))
    folders = [Path(entry) for entry in sys.path[1:]]
    installed = [path for folder in folders for path in sorted(folder.glob("*.dist-info"))]
    released = [path.name for path in installed if not (path / "direct_url.json").exists()]
    return digest(sys.version, sys.executable, repr(variables), *released)

"""An author's project: which files are the solution, which are tests, and what they import."""

import ast
import keyword
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from bugkata.kata.members import members
from bugkata.suite.folder import is_test_file, walk
from bugkata.support import files
from bugkata.support.problem import Problem

_LIBRARIES = {*sys.stdlib_module_names, *keyword.kwlist, "pytest", "hypothesis", "bugkata"}
_TAKEN = _LIBRARIES | {"conftest", "fixed", "buggy", "scenarios", "game"}


class Assignment:
    def __init__(self, solution: Path, suite: Path) -> None:
        """The solution is one module, or a folder of them."""
        self.home = solution if solution.is_dir() else solution.parent
        self.test_folder = suite if suite.is_dir() else suite.parent
        self.tests = _test_files(suite, solution)
        root, beside_tests = import_root(self.home / "-"), import_root(self.test_folder / "-")
        self._roots = [root, self.test_folder, beside_tests, self.test_folder.parent, root.parent]
        self._roots.append(root / "src")
        self._aliases: dict[str, Path] = {}
        self._names: dict[Path, str] = {}
        self.modules = self._imported_modules() if solution.is_dir() else [solution]
        """The files that learners will work on, the main one first."""
        if not solution.is_dir() and (alias := self._name_in_tests(solution)):
            self._aliases[alias] = solution
            self._names[solution] = alias
        self.name(self.modules[0])  # The main module has the first choice of a name.
        self.modules[1:] = sorted(self.modules[1:], key=lambda path: f"{self.name(path)}.py")

    def find(self, name: str, level: int, importer: Path) -> Path | None:
        """Find the project's file that an import names. `level` counts its leading dots."""
        if name in self._aliases:
            return self._aliases[name]
        roots = [self._roots[0], import_root(importer), *self._roots[1:]]
        if level:
            roots = [importer.parents[min(level, len(importer.parents)) - 1]]
        is_library = not level and name.partition(".")[0] in _LIBRARIES
        for root in roots:
            place = root.joinpath(*name.split("."))
            for path in (place / "__init__.py", place.parent / f"{place.name}.py"):
                if path.is_file() and (not is_library or path in self._names):
                    return path
        return None

    def name(self, path: Path) -> str:
        """Give the plain name that a file has in the kata."""
        if path not in self._names:
            taken = {*_TAKEN, *self._names.values()} - {"conftest"}
            parts = dotted(path)
            if path in self.modules:
                parts = parts[-2:] if parts[-1] in taken else parts[-1:]
            elif self.is_helper(path):
                parts = [*path.relative_to(self.test_folder).with_suffix("").parts]
            self._names[path] = free(re.sub(r"\W|^(?=\d)", "_", "_".join(parts)), taken)
        return self._names[path]

    def is_helper(self, path: Path) -> bool:
        """Tell whether a file lies among tests that have a folder to themselves."""
        has_own_folder = not self.home.is_relative_to(self.test_folder)
        return has_own_folder and path.is_relative_to(self.test_folder)

    def _imported_by(self, path: Path) -> Iterator[Path]:
        for node in ast.walk(parse(path)):
            names, level = [], 0
            if isinstance(node, ast.Import):
                names = [each.name for each in node.names]
            elif isinstance(node, ast.ImportFrom):
                package, level = node.module or "", node.level
                names = [package, *(f"{package}.{each.name}".lstrip(".") for each in node.names)]
            yield from filter(None, (self.find(name, level, path) for name in names))

    def _imported_modules(self) -> list[Path]:
        """List the modules in the solution's folder that the tests import, directly or not."""
        imports: dict[Path, set[Path]] = {}
        pending = [*self.tests]
        while pending:
            path = pending.pop()
            imports[path] = set(self._imported_by(path)) - {path}
            pending += imports[path] - imports.keys()
        own = [path for path in sorted(imports) if self._is_solution(path)]
        if not own:
            raise Problem(
                f"The tests import no module in {self.home} that defines a function or a class. "
                "Give --from the folder that holds the modules which the tests import."
            )
        used = {other for path in own for other in imports[path]}
        main = min(own, key=lambda path: (path in used, path.stem != self.home.name))
        return [main, *(path for path in own if path != main)]

    def _is_solution(self, path: Path) -> bool:
        source = files.read_text(path)
        is_for_tests = path in self.tests or self.is_helper(path) or "pytest" in _imported(path)
        return path.is_relative_to(self.home) and not is_for_tests and bool(members(source))

    def _name_in_tests(self, solution: Path) -> str:
        """Find the name by which tests import the solution, if its file has another."""
        parse(solution)
        public = {member.title for member in members(files.read_text(solution))}
        guesses = [(0, "")]
        for path in self.tests:
            if any(each == solution or holds(each, solution) for each in self._imported_by(path)):
                return ""
            for name, used in _imported(path).items():
                if name.isidentifier() and name not in _TAKEN and used & public:
                    guesses.append((len(used & public), name))
        return max(guesses)[1]


def parse(path: Path) -> ast.Module:
    try:
        return ast.parse(files.read_text(path))
    except SyntaxError as error:
        place = f"{path}, line {error.lineno}" if error.lineno else path
        raise Problem(f"{place} has a syntax error: {error.msg}. Correct that first.") from None
    except (ValueError, RecursionError) as error:
        raise Problem(f"Python cannot read {path}: {error}. Correct that first.") from None


def holds(package: Path, module: Path) -> bool:
    return package.name == "__init__.py" and module.is_relative_to(package.parent)


def import_root(path: Path) -> Path:
    root = path.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    return root


def dotted(path: Path) -> list[str]:
    parts = path.relative_to(import_root(path)).with_suffix("").parts
    return [part for part in parts if part != "__init__"]


def free(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _imported(path: Path) -> dict[str, set[str]]:
    """Give each module that a file imports, with the names that it may take from it."""
    nodes = list(ast.walk(parse(path)))
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    used |= {node.id for node in nodes if isinstance(node, ast.Name)}
    found: dict[str, set[str]] = {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            names = {each.name for each in node.names}
            found.setdefault(node.module or "", set()).update(used if "*" in names else names)
        elif isinstance(node, ast.Import):
            found |= {each.name: used for each in node.names}
    return found


def _test_files(suite: Path, solution: Path) -> list[Path]:
    if suite.is_file():
        if suite.suffix != ".py" or suite == solution:
            raise Problem(f"{suite.name} is not a file of tests. Give --tests one, or a folder.")
        return [suite, *filter(Path.is_file, {suite.with_name("conftest.py")} - {suite})]
    found = [path for path in walk(suite) if path != solution]
    if not any(map(is_test_file, found)):
        raise Problem(f"There are no test files in {suite}. Name them like test_cart.py.")
    return [path for path in found if is_test_file(path) or path.name == "conftest.py"]

"""An author's project, and how a kata's sources are taken out of it with all that they use.

In a kata every module has a plain name, so `from .util import x` in a package `shop` becomes
`from shop_util import x`. The files of a project that has no packages stay as they are.
"""

import ast
import keyword
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import libcst as cst
from libcst.helpers import get_full_name_for_node

from bugkata.kata.members import members, top_names
from bugkata.source.code import Code
from bugkata.suite.folder import entries, is_test_file, walk
from bugkata.support import files, limits
from bugkata.support.problem import Problem

_LIBRARIES = {*sys.stdlib_module_names, *keyword.kwlist, "pytest", "hypothesis", "bugkata"}
_TAKEN = _LIBRARIES | {"conftest", "fixed", "buggy", "scenarios", "game"}
_SETTINGS = ("pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml")


@dataclass
class Sources:
    module: str
    further_modules: tuple[str, ...]
    fixed: str
    solutions: dict[str, str]
    """The other accepted solutions, by name."""
    given: dict[str, str]
    """The other modules that the solutions import, and the data files that they read."""
    tests: dict[str, bytes]


def relocate(solution: Path, suite: Path, accepted: list[Path]) -> Sources:
    """The solution and each accepted one is a module, or else a folder of modules."""
    project = _Project(solution, suite)
    mover = _Mover(project)
    correct = {f"{project.name(path)}.py": mover.moved(path) for path in project.modules}
    solutions: dict[str, str] = {}
    for path in accepted:
        name = free(re.sub(r"\W", "_", path.stem), {*solutions})
        solutions[name] = Code(correct | mover.other_version(path)).text
    given = mover.bring_imports()
    tests = _moved_tests(mover, project, suite)
    given |= _data_of_the_code(project, [*correct.values(), *given.values()], tests.values())
    staged = {name: text.encode(errors="replace") for name, text in tests.items()}
    main, *further = map(project.name, project.modules)
    return Sources(
        module=main,
        further_modules=tuple(further),
        fixed=Code(correct).text,
        solutions=dict(sorted(solutions.items())),
        given=dict(sorted(given.items())),
        tests=_data_of_the_tests(project, suite, tests.values()) | staged,
    )


class _Project:
    def __init__(self, solution: Path, suite: Path) -> None:
        """The solution is one module, or a folder of them."""
        self.home = solution if solution.is_dir() else solution.parent
        self.test_folder = suite if suite.is_dir() else suite.parent
        self.tests = _test_files(suite, solution)
        root, beside_tests = _import_root(self.home / "-"), _import_root(self.test_folder / "-")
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
        roots = [self._roots[0], _import_root(importer), *self._roots[1:]]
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
            parts = _dotted(path)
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
        for node in ast.walk(_parse(path)):
            names, level = [], 0
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                package, level = node.module or "", node.level
                names = [package, *(f"{package}.{alias.name}".lstrip(".") for alias in node.names)]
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
        _parse(solution)
        public = {member.title for member in members(files.read_text(solution))}
        guesses = [(0, "")]
        for path in self.tests:
            if any(
                imported == solution or _holds(imported, solution)
                for imported in self._imported_by(path)
            ):
                return ""
            for name, used in _imported(path).items():
                if name.isidentifier() and name not in _TAKEN and used & public:
                    guesses.append((len(used & public), name))
        return max(guesses)[1]


def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(files.read_text(path))
    except SyntaxError as error:
        place = f"{path}, line {error.lineno}" if error.lineno else path
        raise Problem(f"{place} has a syntax error: {error.msg}. Correct that first.") from None
    except (ValueError, RecursionError) as error:
        raise Problem(f"Python cannot read {path}: {error}. Correct that first.") from None


def _holds(package: Path, module: Path) -> bool:
    return package.name == "__init__.py" and module.is_relative_to(package.parent)


def _import_root(path: Path) -> Path:
    root = path.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    return root


def _dotted(path: Path) -> list[str]:
    parts = path.relative_to(_import_root(path)).with_suffix("").parts
    return [part for part in parts if part != "__init__"]


def free(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _imported(path: Path) -> dict[str, set[str]]:
    """Give each module that a file imports, with the names that it may take from it."""
    nodes = list(ast.walk(_parse(path)))
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    used |= {node.id for node in nodes if isinstance(node, ast.Name)}
    found: dict[str, set[str]] = {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            names = {alias.name for alias in node.names}
            found.setdefault(node.module or "", set()).update(used if "*" in names else names)
        elif isinstance(node, ast.Import):
            found |= {alias.name: used for alias in node.names}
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


class _Flattener(cst.CSTTransformer):
    def __init__(self, project: _Project, path: Path) -> None:
        self._project, self._path = project, path
        self._is_test = path in project.tests or project.is_helper(path)
        self.imported: list[Path] = []
        self._packages: set[str] = set()
        """The first names of imports such as `import shop.cart`."""

    def leave_SimpleStatementLine(
        self, original_node: cst.SimpleStatementLine, updated_node: cst.SimpleStatementLine
    ) -> cst.SimpleStatementLine | cst.FlattenSentinel[cst.SimpleStatementLine]:
        statements = [new for old in original_node.body for new in self._statements(old)]
        if statements == list(original_node.body):
            return updated_node
        first, *rest = [[statement] for statement in statements]
        return cst.FlattenSentinel(
            [updated_node.with_changes(body=first), *map(cst.SimpleStatementLine, rest)]
        )

    def leave_Attribute(
        self, original_node: cst.Attribute, updated_node: cst.Attribute
    ) -> cst.BaseExpression:
        name = cst.Module([]).code_for_node(original_node)
        if name.partition(".")[0] in self._packages and re.fullmatch(r"[\w.]+", name):
            found = self._project.find(name, 0, self._path)
            return cst.Name(self._name(found)) if found else updated_node
        return updated_node

    def leave_SimpleString(
        self, original_node: cst.SimpleString, updated_node: cst.SimpleString
    ) -> cst.SimpleString:
        """Follow the names that tests give to `mock.patch` and `monkeypatch.setattr`."""
        text = updated_node.value
        for module in self._project.modules if self._is_test else ():
            old = updated_node.quote + ".".join([*_dotted(module), ""])
            attribute = re.split(r"\W", text.removeprefix(old))[0]
            if text.startswith(old) and attribute in top_names(files.read_text(module)):
                new = f"{updated_node.quote}{self._project.name(module)}."
                return updated_node.with_changes(value=text.replace(old, new, 1))
        return updated_node

    def _statements(self, node: cst.BaseSmallStatement) -> list[cst.BaseSmallStatement]:
        """Rewrite an import. If none of its names moves, it stays as it was written."""
        if isinstance(node, cst.Import):
            old = [f"import {_written(alias)}" for alias in node.names]
            new = [self._import(alias) for alias in node.names]
        elif isinstance(node, cst.ImportFrom):
            module = (get_full_name_for_node(node.module) or "") if node.module else ""
            start = f"from {'.' * len(node.relative)}{module} import "
            names = ["*"] if isinstance(node.names, cst.ImportStar) else map(_written, node.names)
            old = [start + name for name in names]
            new = [self._import_from(module, len(node.relative), line) for line in old]
        else:
            return [node]
        if new == old:
            return [node]
        lines = [cst.parse_statement(line) for line in _merged(new)]
        return [cst.ensure_type(line, cst.SimpleStatementLine).body[0] for line in lines]

    def _import(self, alias: cst.ImportAlias) -> str:
        name = alias.evaluated_name
        if not (found := self._project.find(name, 0, self._path)):
            return f"import {_written(alias)}"
        if "." in name and not alias.asname:
            self._packages.add(name.partition(".")[0])
            return f"import {self._name(found)}"
        return _import_as(self._name(found), alias.evaluated_alias or name)

    def _import_from(self, module: str, level: int, line: str) -> str:
        """Rewrite a line that imports one name."""
        project, written = self._project, line.partition(" import ")[2]
        name, local = written.split()[0], written.split()[-1]
        home = project.find(module, level, self._path)
        inner = project.find(f"{module}.{name}".lstrip("."), level, self._path)
        if home and (origin := self._origin(name, home)):
            home, inner = origin, None
        if inner and inner != home:
            return _import_as(self._name(inner), local)
        if not home:
            return line
        if self._is_test and home in project.modules and re.match(r"_[^_]", name):
            # A kata hides private names. Only the tests that use this one should fail for that.
            return f'{local} = getattr(__import__("{self._name(home)}"), "{name}", None)'
        return f"from {self._name(home)} import {written}"

    def _origin(self, name: str, package: Path) -> Path | None:
        """Find the module of the kata that defines a name which its package passes on."""
        for path in [package, *self._project.modules]:
            if _holds(package, path) and name in {m.title for m in members(files.read_text(path))}:
                return path
        return None

    def _name(self, path: Path) -> str:
        self.imported.append(path)
        return self._project.name(path)


def _written(alias: cst.ImportAlias) -> str:
    return " as ".join(filter(None, [alias.evaluated_name, alias.evaluated_alias]))


def _import_as(module: str, local: str) -> str:
    return f"import {module}" if module == local else f"import {module} as {local}"


def _merged(lines: list[str]) -> Iterator[str]:
    """Join the lines that import from one module."""
    groups: dict[str, list[str]] = {}
    for line in lines:
        if found := re.fullmatch(r"(from \S+ import )(.*)", line):
            groups.setdefault(found[1], []).append(found[2])
        else:
            groups[line] = []
    return (start + ", ".join(names) for start, names in groups.items())


class _Mover:
    """Moves files, and remembers what they import."""

    def __init__(self, project: _Project) -> None:
        self._project = project
        self._known = {*project.modules, *project.tests}
        self._pending: list[Path] = []

    def moved(self, path: Path, like: Path | None = None) -> str:
        """Give a file's new text. It imports as if it lay at `like`."""
        _parse(path)  # Python's own message for a syntax error is plainer than LibCST's.
        flattener = _Flattener(self._project, like or path)
        text = cst.parse_module(files.read_text(path)).visit(flattener).code
        imported = flattener.imported
        self._pending += [module for module in dict.fromkeys(imported) if module not in self._known]
        self._known.update(imported)
        return text

    def other_version(self, path: Path) -> dict[str, str]:
        """Move another solution. One file stands for the module of its name, or the main one."""
        modules = {module.name: module for module in self._project.modules}
        if path.is_dir():
            pairs = [(file, modules[file.name]) for file in walk(path) if file.name in modules]
        else:
            pairs = [(path, modules.get(path.name, self._project.modules[0]))]
        if not pairs:
            raise Problem(f"{path} holds none of {', '.join(modules)}. Take it out of --correct.")
        return {f"{self._project.name(like)}.py": self.moved(file, like) for file, like in pairs}

    def bring_imports(self) -> dict[str, str]:
        """Move the modules that the files moved so far import, and those that they import."""
        brought = {}
        while self._pending:
            path = self._pending.pop()
            brought[f"{self._project.name(path)}.py"] = self.moved(path)
        return brought


def _moved_tests(mover: _Mover, project: _Project, suite: Path) -> dict[str, str]:
    base = project.test_folder
    texts = {path.relative_to(base).as_posix(): mover.moved(path) for path in project.tests}
    above = base.parent / "conftest.py"
    if "conftest.py" not in texts and base.name in ("test", "tests") and above.is_file():
        texts["conftest.py"] = mover.moved(above)
    if suite.is_file() and not is_test_file(suite):
        texts[f"test_{suite.name}"] = texts.pop(suite.name)
    return mover.bring_imports() | texts


def _strings(sources: Iterable[str]) -> set[str]:
    """Collect the strings in some sources, less the docstrings."""
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    remarks = {node.value for node in nodes if isinstance(node, ast.Expr)}
    values = [
        node.value for node in nodes if isinstance(node, ast.Constant) and node not in remarks
    ]
    return {value.removeprefix("./") for value in values if isinstance(value, str)}


def _named_files(folder: Path, strings: set[str]) -> Iterator[Path]:
    """Yield the data files in or below a folder's entries that some string names."""
    named = {part for text in strings for part in text.split("/")}
    for top in entries(folder):
        if top.name in named:
            yield from filter(_is_data, walk(top) if top.is_dir() else [top])


def _is_data(path: Path) -> bool:
    return path.is_file() and path.suffix not in (".py", ".pyc") and path.name not in _SETTINGS


def _data_of_the_code(project: _Project, code: list[str], tests: Iterable[str]) -> dict[str, str]:
    """Read the files that the solution names, or that a test names from the top folder."""
    folders = dict.fromkeys([project.home, *(path.parent for path in project.modules)])
    found = {
        path.relative_to(folder).as_posix(): path
        for folder in folders
        for path in _named_files(folder, _strings(code))
    }
    if project.home != project.test_folder:
        strings = _strings(tests)
        for path in _named_files(project.home, strings):
            name = path.relative_to(project.home).as_posix()
            if name in strings or not project.is_helper(path):
                found[name] = path
    texts = {}
    for name, data in _read_within_limit(found).items():
        try:
            texts[name] = data.decode()
        except UnicodeDecodeError:
            raise Problem(
                f"The solution or its tests use {found[name]}, which is not text in UTF-8. A kata "
                "can give learners only such files. Save it as that, or have a test write it."
            ) from None
    return texts


def _data_of_the_tests(project: _Project, suite: Path, tests: Iterable[str]) -> dict[str, bytes]:
    """Take all of a folder that holds tests alone, and from any other what the tests name."""
    base = project.test_folder
    if suite.is_dir() and project.is_helper(suite):
        paths = list(filter(_is_data, walk(suite)))
    else:
        paths = list(_named_files(base, _strings(tests)))
    return _read_within_limit({path.relative_to(base).as_posix(): path for path in paths})


def _read_within_limit(paths: dict[str, Path]) -> dict[str, bytes]:
    most = limits.SUITE_BYTES // 2
    if sum(path.stat().st_size for path in paths.values()) > most:
        largest = max(paths.values(), key=lambda path: path.stat().st_size)
        raise Problem(
            f"The data files come to more than {most // limits.MB} MB, which is the limit. "
            f"The largest is {largest}. Make it smaller, or move it away."
        )
    return {name: files.read_bytes(path) for name, path in paths.items()}

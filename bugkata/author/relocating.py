"""Lifting a solution and its tests out of their project, into the flat folders of a kata.

Each module of the project that they import comes along under a plain name, and the imports are
rewritten to match. `from .util import x` in a package `shop` becomes `from shop_util import x`.
"""

import ast
import keyword
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bugkata.kata.outline import members, top_names
from bugkata.suite.gather import walk
from bugkata.suite.staging import is_test_file
from bugkata.support import files, limits
from bugkata.support.problem import Problem

_TAKEN = {*sys.stdlib_module_names, *keyword.kwlist, "pytest", "hypothesis", "conftest", "bugkata"}
_TAKEN |= {"fixed", "buggy", "scenarios", "game"}


@dataclass
class Sources:
    module: str
    fixed: str
    solutions: dict[str, str]
    """The other accepted solutions, by file name."""
    given: dict[str, str]
    """The files that the solutions import."""
    tests: dict[str, bytes]


def relocate(solution: Path, suite: Path, accepted: list[Path]) -> Sources:
    base = suite if suite.is_dir() else suite.parent
    tests = _test_files(suite, solution)
    mover = _Mover(solution, base, tests)
    fixed, solutions = mover.moved(solution), dict[str, str]()
    for path in accepted:
        name = _free(re.sub(r"\W", "_", path.stem), {each[:-3] for each in solutions})
        solutions[f"{name}.py"] = mover.moved(path, like=solution)
    given = mover.bring_imports()
    texts = {path.relative_to(base).as_posix(): mover.moved(path, is_test=True) for path in tests}
    above = base.parent / "conftest.py"
    if "conftest.py" not in texts and base.name in ("test", "tests") and above.is_file():
        texts["conftest.py"] = mover.moved(above, is_test=True)
    if suite.is_file() and not is_test_file(suite):
        texts[f"test_{suite.name}"] = texts.pop(suite.name)
    texts = mover.bring_imports(is_test=True) | texts
    data = _data_files(base, suite, solution, "\n".join(texts.values()))
    staged = {name: text.encode(errors="replace") for name, text in texts.items()}
    return Sources(mover.module, fixed, dict(sorted(solutions.items())), given, data | staged)


def parse(path: Path) -> ast.Module:
    try:
        return ast.parse(files.read_text(path))
    except (SyntaxError, ValueError) as error:
        line = f", line {error.lineno}" if getattr(error, "lineno", None) else ""  # type: ignore[union-attr]
        why = getattr(error, "msg", error)
        raise Problem(f"{path}{line} has a syntax error: {why}. Correct that first.") from None


class _Mover:
    def __init__(self, solution: Path, base: Path, tests: list[Path]) -> None:
        self._solution, self._base = solution, base
        parse(solution)
        self._defined = top_names(text := files.read_text(solution))
        self._public = {member.title for member in members(text)}
        root = _import_root(solution)
        self._roots = [root, base, _import_root(base / "-"), base.parent, root.parent]
        self._alias = self._name_in_tests(tests)
        wanted = self._alias or _dotted(solution, root)[-1]
        wanted = "_".join(_dotted(solution, root)[-2:]) if wanted in _TAKEN else wanted
        self.module = _free(re.sub(r"\W|^(?=\d)", "_", wanted), _TAKEN)
        self._names, self._pending = {solution: self.module}, list[Path]()

    def moved(self, path: Path, is_test: bool = False, like: Path | None = None) -> str:
        """Give a file's text with its imports rewritten. It imports as if it lay at `like`."""
        lines = files.read_text(path).encode(errors="replace").split(b"\n")
        nodes = [n for n in ast.walk(parse(path)) if isinstance(n, ast.Import | ast.ImportFrom)]
        for node in sorted(nodes, key=lambda node: (-node.lineno, -node.col_offset)):
            new = list(self._statements(node, like or path, is_test))
            old = [ast.unparse(_with_names(node, [each])) for each in node.names]
            if new != old:
                first, last = node.lineno - 1, (node.end_lineno or 0) - 1
                head, tail = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
                joint = "; " if head.strip() else f"\n{head.decode()}"
                lines[first : last + 1] = [head + joint.join(_merged(new)).encode() + tail]
        text = b"\n".join(lines).decode()
        old_name = re.escape(".".join(_dotted(self._solution, self._roots[0])))
        patched = rf"(?<=['\"]){old_name}(?=\.({'|'.join(self._defined)})\b)"  # As mock names it.
        return re.sub(patched, self.module, text) if is_test else text

    def bring_imports(self, is_test: bool = False) -> dict[str, str]:
        """Move the modules that the files moved so far import, and those that they import."""
        brought = {}
        while self._pending:
            path = self._pending.pop()
            brought[f"{self._names[path]}.py"] = self.moved(path, is_test)
        return brought

    def _name_in_tests(self, tests: list[Path]) -> str:
        """Find the name by which tests import the solution, if its file has another."""
        self._alias, guesses = "", []
        for path in tests:
            for name, level, taken in _imports(parse(path)):
                found = self._find(name, level, path)
                if found and (found == self._solution or _holds(found, self._solution)):
                    return ""
                if name.isidentifier() and name not in _TAKEN:
                    guesses.append((len(taken & self._public), name))
        count, name = max(guesses, default=(0, ""))
        return name if count else ""

    def _statements(
        self, node: ast.Import | ast.ImportFrom, path: Path, is_test: bool
    ) -> Iterator[str]:
        """Rewrite an import as one statement for each name."""
        for each in node.names:
            if isinstance(node, ast.Import):
                yield from self._import(each, path)
                continue
            name, local = node.module or "", each.asname or each.name
            home = self._find(name, node.level, path)
            inner = self._find(f"{name}.{each.name}".lstrip("."), node.level, path)
            if home and _holds(home, self._solution) and each.name in self._public:
                is_own = each.name in {m.title for m in members(files.read_text(home))}
                home, inner = (home if is_own else self._solution), None
            if inner and inner != home:
                yield _import_as(self._name(inner), local)
            elif not home:
                yield ast.unparse(_with_names(node, [each]))
            elif is_test and home == self._solution and re.match(r"_[^_]", each.name):
                yield f'{local} = getattr(__import__("{self.module}"), "{each.name}", None)'
            else:
                yield f"from {self._name(home)} import {ast.unparse(each)}"

    def _import(self, each: ast.alias, path: Path) -> Iterator[str]:
        parts = each.name.split(".")
        if not (found := self._find(each.name, 0, path)):
            yield f"import {ast.unparse(each)}"
        elif each.asname or len(parts) == 1:
            yield _import_as(self._name(found), each.asname or each.name)
        else:
            for end in range(1, len(parts) + 1):
                part = self._find(dotted := ".".join(parts[:end]), 0, path)
                module = f'"{self._name(part)}")' if part else f'"types").ModuleType("{dotted}")'
                yield f"{dotted} = __import__({module}"

    def _find(self, name: str, level: int, importer: Path) -> Path | None:
        if name and name == self._alias:
            return self._solution
        roots = [importer.parents[min(level, len(importer.parents)) - 1]] if level else []
        for root in roots or [self._roots[0], _import_root(importer), *self._roots[1:]]:
            place = root.joinpath(*name.split("."))
            for path in (place / "__init__.py", place.parent / f"{place.name}.py"):
                is_foreign = not level and name.partition(".")[0] in _TAKEN
                if path.is_file() and (path == self._solution or not is_foreign):
                    return path
        return None

    def _name(self, path: Path) -> str:
        if path not in self._names:
            is_helper = path.is_relative_to(self._base) and not _holds(
                self._base / "__init__.py", self._solution
            )
            parts = _dotted(path, self._base if is_helper else _import_root(path))
            self._names[path] = _free(
                "_".join(parts) or "suite", {*_TAKEN, *self._names.values()} - {"conftest"}
            )
            self._pending.append(path)
        return self._names[path]


def _imports(tree: ast.Module) -> Iterator[tuple[str, int, set[str]]]:
    """Yield each imported module with its dots, and the names that may be taken from it."""
    nodes = list(ast.walk(tree))
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    used |= {node.id for node in nodes if isinstance(node, ast.Name)}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            names = {each.name for each in node.names}
            yield node.module or "", node.level, used if "*" in names else names
        elif isinstance(node, ast.Import):
            yield from ((each.name, 0, used) for each in node.names)


def _with_names(node: ast.Import | ast.ImportFrom, names: list[ast.alias]) -> ast.stmt:
    is_plain = isinstance(node, ast.Import)
    return ast.Import(names) if is_plain else ast.ImportFrom(node.module, names, node.level)  # type: ignore[union-attr]


def _merged(statements: list[str]) -> list[str]:
    """Join the statements that import from one module."""
    groups: dict[str, list[str]] = {}
    for statement in statements:
        found = re.fullmatch(r"(from \S+ import )(.*)", statement)
        groups.setdefault(found[1] if found else statement, []).extend([found[2]] if found else [])
    return [start + ", ".join(names) for start, names in groups.items()]


def _import_as(module: str, local: str) -> str:
    return f"import {module}" if module == local else f"import {module} as {local}"


def _holds(package: Path, module: Path) -> bool:
    return package.name == "__init__.py" and module.is_relative_to(package.parent)


def _import_root(path: Path) -> Path:
    root = path.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    return root


def _dotted(path: Path, root: Path) -> list[str]:
    return [part for part in path.relative_to(root).with_suffix("").parts if part != "__init__"]


def _free(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _test_files(suite: Path, solution: Path) -> list[Path]:
    if suite.is_file():
        if suite.suffix != ".py" or suite == solution:
            raise Problem(f"{suite.name} is not a file of tests. Give --tests one, or a folder.")
        return [suite, *filter(Path.is_file, {suite.with_name("conftest.py")} - {suite})]
    found = [path for path in walk(suite) if path != solution]
    if not any(map(is_test_file, found)):
        raise Problem(f"There are no test files in {suite}. Name them like test_cart.py.")
    return [path for path in found if is_test_file(path) or path.name == "conftest.py"]


def _data_files(base: Path, suite: Path, solution: Path, text: str) -> dict[str, bytes]:
    """Take all of a folder that holds tests alone, and from any other what the tests name."""
    is_their_own = suite.is_dir() and not solution.is_relative_to(suite)
    words = set(re.findall(r"[\w.-]+", " ".join(re.findall(r"\".*?\"|'.*?'", text))))
    found, room = {}, limits.SUITE_BYTES // 2
    for top in sorted(base.iterdir()):
        if top.name[0] != "." and (is_their_own or top.name in words):
            for path in walk(top) if top.is_dir() else filter(Path.is_file, [top]):
                is_setting = path.name in ("pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml")
                if path.suffix not in (".py", ".pyc") and not is_setting:
                    if (room := room - path.stat().st_size) < 0:
                        raise Problem(f"{base} holds too much data. Move the tests out of it.")
                    found[path.relative_to(base).as_posix()] = files.read_bytes(path)
    return found

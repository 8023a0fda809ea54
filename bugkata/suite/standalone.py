"""Writing one test of a suite as a file of its own, with the fixtures and helpers that it needs."""

import ast
import copy
from collections.abc import Iterator, Mapping
from pathlib import Path

from bugkata.kata.outline import Function
from bugkata.kata.witnesses import Part, as_text, bound_names, is_fixture, single_imports, tests_in

_SETUP = ("setup_function", "teardown_function", "setup_module", "teardown_module")


class TestFile:
    """A test file, with all that its conftest.py files and its helper modules lend it."""

    __test__ = False

    def __init__(self, path: Path, suite: Mapping[Path, ast.Module]) -> None:
        self._suite = suite
        self._included = {path}
        conftests = [folder / "conftest.py" for folder in reversed(path.parents)]
        lent = [each for file in conftests for each in self._include(file)]
        own = list(self._statements(path))
        overridden = {each.name for each in own if isinstance(each, Function)}
        self._scope = [each for each in lent if not bound_names(each) & overridden] + own
        self.tests: dict[str, Function] = {}
        self._classes: dict[str, ast.ClassDef] = {}
        for node in own:
            for test in tests_in(ast.Module([node], [])):
                name = f"{path.as_posix()}::{test.name}"
                if isinstance(node, ast.ClassDef):
                    name = f"{path.as_posix()}::{node.name}::{test.name}"
                    self._classes[name] = node
                self.tests[name] = test

    def value_of(self, node: ast.expr) -> ast.expr:
        """Look up a name that the file assigns once. Give any other expression as it is."""
        name = node.id if isinstance(node, ast.Name) else ""
        match [each for each in self._scope if name in _changed_names(each)]:
            case [ast.Assign([ast.Name()], value)]:
                return value
        return node

    def alone(self, name: str, test: Function) -> str:
        """Write a file that holds some version of the test with this name."""
        test = self._asking_for_automatic_fixtures(test)
        main: ast.stmt = test
        if owner := self._classes.get(name):
            others = tests_in(ast.Module([owner], []))
            main = owner = copy.copy(owner)
            owner.body = [*(each for each in owner.body if each not in others), test]
        parts = [
            Part(frozenset(), _text(each), isinstance(each, ast.Import | ast.ImportFrom))
            for each in [*self._needed_by(main), main]
        ]
        return as_text(list(dict.fromkeys(parts)))

    def _include(self, path: Path) -> Iterator[ast.stmt]:
        if path in self._suite and path not in self._included:
            self._included.add(path)
            yield from self._statements(path)

    def _statements(self, path: Path) -> Iterator[ast.stmt]:
        """Yield a file's statements. A helper module's take the place of its import."""
        helpers: set[str] = set()
        for node in copy.deepcopy(self._suite[path]).body:
            if not isinstance(node, ast.Import | ast.ImportFrom):
                yield _Unqualifier(helpers).visit(node)
                continue
            for single in single_imports(node):
                [alias] = single.names
                module = single.module if isinstance(single, ast.ImportFrom) else alias.name
                homes = [path.with_name(f"{module}.py"), Path(f"{module}.py")]
                if not (helper := next((each for each in homes if each in self._suite), None)):
                    yield single
                    continue
                yield from self._include(helper)
                if isinstance(single, ast.Import):
                    helpers.add(alias.asname or alias.name)
                elif alias.asname:
                    yield from ast.parse(f"{alias.asname} = {alias.name}").body

    def _asking_for_automatic_fixtures(self, test: Function) -> Function:
        """In a file with other witnesses, a fixture must not reach tests that never had it."""
        asked = {each.arg for each in test.args.args}
        automatic = [
            each.name for each in self._scope if isinstance(each, Function) and _auto(each)
        ]
        test = copy.copy(test)
        test.args = copy.copy(test.args)
        test.args.args = test.args.args + [ast.arg(name) for name in automatic if name not in asked]
        return test

    def _needed_by(self, test: ast.stmt) -> list[ast.stmt]:
        wanted = _used_names(test) | {*_SETUP, "pytestmark", "*"}
        helpers = [each for each in self._scope if not tests_in(ast.Module([each], []))]
        needed: list[ast.stmt] = []
        while found := [e for e in helpers if e not in needed and _changed_names(e) & wanted]:
            needed += found
            wanted = wanted.union(*map(_used_names, found))
        return [each for each in helpers if each in needed]


class _Unqualifier(ast.NodeTransformer):
    """Turns `helpers.make` into `make`."""

    def __init__(self, modules: set[str]) -> None:
        self._modules = modules

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id in self._modules:
            return ast.Name(node.attr, node.ctx)
        return self.generic_visit(node)


def _auto(function: Function) -> list[ast.keyword]:
    """Find the `autouse=True` of a fixture."""
    decorators = function.decorator_list if is_fixture(function) else []
    keywords = [word for each in decorators if isinstance(each, ast.Call) for word in each.keywords]
    return [word for word in keywords if ast.unparse(word) == "autouse=True"]


def _text(node: ast.stmt) -> str:
    if isinstance(node, Function) and _auto(node):
        node = copy.deepcopy(node)
        for call in node.decorator_list:
            if isinstance(call, ast.Call):
                call.keywords = [word for word in call.keywords if word not in _auto(node)]
    return ast.unparse(node)


def _changed_names(node: ast.stmt) -> frozenset[str]:
    """Name what a statement binds, or fills, as `CASES.append(...)` does."""
    match node:
        case ast.ImportFrom(module="__future__") | ast.ImportFrom(names=[ast.alias("*")]):
            return frozenset("*")
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))) if name.isupper():
            return frozenset([name])
        case ast.Assign([ast.Name(name)]):
            return frozenset([name])
    return bound_names(node)


def _used_names(node: ast.stmt) -> set[str]:
    """Name the variables that a statement reads, and the fixtures that it asks for."""
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    for part in ast.walk(node):
        if isinstance(part, Function) and (is_fixture(part) or part.name.startswith("test")):
            names |= {each.arg for each in part.args.args}
        elif isinstance(part, ast.Call) and ast.unparse(part.func).endswith("usefixtures"):
            names |= {str(each.value) for each in part.args if isinstance(each, ast.Constant)}
    return names

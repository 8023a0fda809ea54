"""Small tests, made from the reference suite, each a file that can stand alone.

A small test holds one case of a reference test, with one of its assertions or with all of them,
and the fixtures and helpers that it needs. Those that fail on a bug tell how few inputs show it,
and one of them becomes its witness. A small test may have lost something that it needs, so it
counts only once it has passed on the correct code.
"""

import ast
import copy
from collections.abc import Collection, Iterator, Mapping
from itertools import chain, islice, product, zip_longest
from pathlib import Path
from typing import NamedTuple

from bugkata.source.code import FunctionNode, parse
from bugkata.source.testfile import Part, as_text, bound_names, is_fixture, single_imports, tests_in
from bugkata.suite.assertions import has_assertion
from bugkata.suite.folder import imported_names, is_test_file

MOST_SMALL_TESTS = 200

_LONGEST_RANGE = 12
_SETUP = ("setup_function", "teardown_function", "setup_module", "teardown_module")

_Case = dict[str, ast.expr]
"""The value of each parameter."""


class SmallTest(NamedTuple):
    test: str
    """The reference test that it comes from, as pytest names it, less the case."""
    text: str

    @property
    def is_property(self) -> bool:
        """Tell whether Hypothesis makes up its inputs. It imports only what it needs."""
        return "hypothesis" in imported_names(ast.parse(self.text))


class TestFile:
    """A test file, with all that its conftest.py files and its helper modules lend it."""

    __test__ = False

    def __init__(self, path: Path, suite: Mapping[Path, ast.Module]) -> None:
        self._suite = suite
        self._included = {path}
        conftests = [folder / "conftest.py" for folder in reversed(path.parents)]
        lent = [node for file in conftests for node in self._include(file)]
        own = list(self._statements(path))
        _mark_each_test(own)
        overridden = {node.name for node in own if isinstance(node, FunctionNode)}
        self._scope = [node for node in lent if not bound_names(node) & overridden] + own
        self.tests: dict[str, FunctionNode] = {}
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
        match [node for node in self._scope if name in _changed_names(node)]:
            case [ast.Assign([ast.Name()], value)]:
                return value
        return node

    def alone(self, name: str, test: FunctionNode) -> str:
        """Write a file that holds some version of the test with this name."""
        test = self._asking_for_automatic_fixtures(test)
        main: ast.stmt = test
        if owner := self._classes.get(name):
            others = tests_in(ast.Module([owner], []))
            main = owner = copy.copy(owner)
            owner.body = [*(member for member in owner.body if member not in others), test]
        parts = [Part(frozenset(), _text(node)) for node in [*self._needed_by(main), main]]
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
                if not (helper := next((home for home in homes if home in self._suite), None)):
                    yield single
                    continue
                yield from self._include(helper)
                if isinstance(single, ast.Import):
                    helpers.add(alias.asname or alias.name)
                elif alias.asname:
                    yield from ast.parse(f"{alias.asname} = {alias.name}").body

    def _asking_for_automatic_fixtures(self, test: FunctionNode) -> FunctionNode:
        """In a file with other witnesses, a fixture must not reach tests that never had it."""
        asked = {parameter.arg for parameter in test.args.args}
        automatic = [
            node.name for node in self._scope if isinstance(node, FunctionNode) and _auto(node)
        ]
        test = copy.copy(test)
        test.args = copy.copy(test.args)
        test.args.args = test.args.args + [ast.arg(name) for name in automatic if name not in asked]
        return test

    def _needed_by(self, test: ast.stmt) -> list[ast.stmt]:
        wanted = _used_names(test) | {*_SETUP, "*"}
        helpers = [node for node in self._scope if not tests_in(ast.Module([node], []))]
        needed: list[ast.stmt] = []
        while found := [e for e in helpers if e not in needed and _changed_names(e) & wanted]:
            needed += found
            wanted = wanted.union(*map(_used_names, found))
        return [helper for helper in helpers if helper in needed]


def small_tests(files: Mapping[str, bytes]) -> list[SmallTest]:
    """Split a suite. If that makes too many, each test gives its share, and also stays whole."""
    trees = {Path(name): parse(data) for name, data in files.items() if name.endswith(".py")}
    whole, by_test = [], []
    for path in filter(is_test_file, trees):
        file = TestFile(path, trees)
        for name, test in file.tests.items():
            whole.append(SmallTest(name, file.alone(name, test)))
            pieces = islice(_pieces(test, file), MOST_SMALL_TESTS + 1)
            by_test.append([SmallTest(name, file.alone(name, piece)) for piece in pieces])
    if len(every := list(dict.fromkeys(chain(*by_test)))) <= MOST_SMALL_TESTS:
        return every
    in_turn = [small for small in chain(*zip_longest(*by_test)) if small]
    return list(dict.fromkeys([*in_turn[:MOST_SMALL_TESTS], *whole]))


def cases(files: Mapping[str, bytes], modules: Collection[str]) -> list[SmallTest]:
    """Give each case of a suite with all its assertions, as a test that plain pytest can run."""
    trees = {Path(name): parse(data) for name, data in files.items() if name.endswith(".py")}
    for tree in trees.values():
        _import_in_place_of_fixtures(tree, modules)
    found = []
    for path in filter(is_test_file, trees):
        file = TestFile(path, trees)
        for name, test in file.tests.items():
            for case in islice(_cases(test, file), MOST_SMALL_TESTS):
                found.append(SmallTest(name, file.alone(name, case)))
    return list(dict.fromkeys(found))


def _import_in_place_of_fixtures(tree: ast.Module, modules: Collection[str]) -> None:
    """bugkata offers each module of a kata as a fixture, and plain pytest does not."""
    functions = [node for node in ast.walk(tree) if isinstance(node, FunctionNode)]
    wanted = set()
    for function in [*tests_in(tree), *filter(is_fixture, functions)]:
        parameters = function.args.args
        wanted |= {parameter.arg for parameter in parameters if parameter.arg in modules}
        function.args.args = [parameter for parameter in parameters if parameter.arg not in modules]
    tree.body[:0] = [ast.Import([ast.alias(module)]) for module in sorted(wanted)]


def _mark_each_test(statements: list[ast.stmt]) -> None:
    """Turn a file's `pytestmark` into decorators, so that it reaches no test of another file."""
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name("pytestmark")], marks):
                for test in tests_in(ast.Module(statements, [])):
                    test.decorator_list += getattr(marks, "elts", [marks])


def _pieces(test: FunctionNode, file: TestFile) -> Iterator[FunctionNode]:
    for case in _cases(test, file):
        body = [part for statement in case.body for part in _unrolled(statement, file)]
        steps = _steps(body)
        for number, step in enumerate(steps):
            if has_assertion(step[0]):
                before = [earlier for earlier in steps[:number] if not has_assertion(earlier[0])]
                yield _with_body(case, _without_unused([*chain(*before, step)]))
        yield case


def _with_body(test: FunctionNode, body: list[ast.stmt]) -> FunctionNode:
    changed = copy.copy(test)
    changed.body = body
    return changed


def _steps(body: list[ast.stmt]) -> list[list[ast.stmt]]:
    """Group statements: an assertion about a caught exception stays with what caught it."""
    steps: list[list[ast.stmt]] = []
    for statement in body:
        last = steps[-1][0] if steps else None
        if isinstance(last, ast.With) and has_assertion(last):
            caught = {name for item in last.items for name in _names(item, ast.Store)}
            if caught & _names(statement, ast.Load):
                steps[-1].append(statement)
                continue
        steps.append([statement])
    return steps


def _without_unused(body: list[ast.stmt]) -> list[ast.stmt]:
    """Drop the assignments that only an assertion which is gone had a use for."""
    kept: list[ast.stmt] = []
    used: set[str] = set()
    for statement in reversed(body):
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            reads = _names(statement.value, ast.Load)
            if statement.targets[0].id not in used and not reads & used:
                continue
        kept.append(statement)
        used |= _names(statement, ast.Load)
    return kept[::-1]


def _names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    names = [part for part in ast.walk(node) if isinstance(part, ast.Name)]
    return {name.id for name in names if isinstance(name.ctx, context)}


def _cases(test: FunctionNode, file: TestFile) -> Iterator[FunctionNode]:
    """Make a plain test of each case that `parametrize` lists in so many words."""
    tables = {
        decorator: table for decorator in test.decorator_list if (table := _table(decorator, file))
    }
    for rows in product(*tables.values()):
        values = {name: value for row in rows for name, value in row.items()}
        case = _with_body(test, _substituted(test.body, values))
        case.decorator_list = [
            decorator for decorator in test.decorator_list if decorator not in tables
        ]
        case.args = copy.copy(test.args)
        case.args.args = [parameter for parameter in test.args.args if parameter.arg not in values]
        yield case


def _table(decorator: ast.expr, file: TestFile) -> list[_Case]:
    match file.value_of(decorator):
        case ast.Call(ast.Attribute(attr="parametrize"), [names, rows], keywords):
            if all(keyword.arg == "ids" for keyword in keywords):
                words = [part.value for part in ast.walk(names) if isinstance(part, ast.Constant)]
                return _rows(",".join(map(str, words)).replace(",", " ").split(), rows, file)
    return []


def _rows(names: list[str], table: ast.expr, file: TestFile) -> list[_Case]:
    """Read a table of cases. Give none if it is computed, or if a case is marked."""
    rows = []
    for row in _entries(table, file):
        match row:
            case ast.Call(ast.Attribute(attr="param"), values, keywords):
                if any(keyword.arg == "marks" for keyword in keywords):
                    return []
            case ast.Tuple(values) | ast.List(values) if len(names) > 1:
                pass
            case _:
                values = [row]
        if len(values) != len(names) or any(isinstance(value, ast.Starred) for value in values):
            return []
        rows.append(dict(zip(names, values, strict=True)))
    return rows


def _entries(table: ast.expr, file: TestFile) -> list[ast.expr]:
    """List what a table holds, if it is written out: a list, a dict's values, or a short range."""
    match file.value_of(table):
        case ast.List(entries) | ast.Tuple(entries):
            parts = [
                _entries(entry.value, file) if isinstance(entry, ast.Starred) else [entry]
                for entry in entries
            ]
            return list(chain(*parts)) if all(parts) else []
        case ast.Call(ast.Attribute(owner, "values"), []):
            written = file.value_of(owner)
            return written.values if isinstance(written, ast.Dict) and all(written.keys) else []
        case ast.Call(ast.Name("range"), [ast.Constant(int(stop))]) if stop <= _LONGEST_RANGE:
            return [ast.Constant(number) for number in range(stop)]
    return []


def _unrolled(statement: ast.stmt, file: TestFile) -> list[ast.stmt]:
    """Write out a loop that makes assertions about each row of a table."""
    if not (isinstance(statement, ast.For) and has_assertion(statement)) or statement.orelse:
        return [statement]
    if any(isinstance(part, ast.Break | ast.Continue) for part in ast.walk(statement)):
        return [statement]
    targets = statement.target.elts if isinstance(statement.target, ast.Tuple) else []
    names = [ast.unparse(target) for target in targets or [statement.target]]
    rows = _rows(names, statement.iter, file) if all(map(str.isidentifier, names)) else []
    return [part for row in rows for part in _substituted(statement.body, row)] or [statement]


def _substituted(body: list[ast.stmt], values: _Case) -> list[ast.stmt]:
    """Put each value where its name stands, or else assign it at the start."""
    tree = ast.Module(copy.deepcopy(body), [])
    uses = [part.id for part in ast.walk(tree) if isinstance(part, ast.Name)]
    texts = [part for part in ast.walk(tree) if isinstance(part, ast.JoinedStr)]
    stay = _names(tree, ast.Store).union(*(_names(text, ast.Load) for text in texts))
    inlined = {
        name: value
        for name, value in values.items()
        if name not in stay and (isinstance(value, ast.Constant) or uses.count(name) <= 1)
    }
    assigned = [f"{name} = {ast.unparse(values[name])}" for name in values if name not in inlined]
    _Inliner(inlined).visit(tree)
    return ast.parse("\n".join(assigned)).body + tree.body


class _Inliner(ast.NodeTransformer):
    def __init__(self, values: _Case) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._values.get(node.id, node)


class _Unqualifier(ast.NodeTransformer):
    """Turns `helpers.make` into `make`."""

    def __init__(self, modules: set[str]) -> None:
        self._modules = modules

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id in self._modules:
            return ast.Name(node.attr, node.ctx)
        return self.generic_visit(node)


def _auto(function: FunctionNode) -> list[ast.keyword]:
    """Find the `autouse=True` of a fixture."""
    decorators = function.decorator_list if is_fixture(function) else []
    keywords = [
        word
        for decorator in decorators
        if isinstance(decorator, ast.Call)
        for word in decorator.keywords
    ]
    return [word for word in keywords if ast.unparse(word) == "autouse=True"]


def _text(node: ast.stmt) -> str:
    if isinstance(node, FunctionNode) and _auto(node):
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
        if isinstance(part, FunctionNode) and (is_fixture(part) or part.name.startswith("test")):
            names |= {parameter.arg for parameter in part.args.args}
        elif isinstance(part, ast.Call) and ast.unparse(part.func).endswith("usefixtures"):
            names |= {
                str(argument.value) for argument in part.args if isinstance(argument, ast.Constant)
            }
    return names

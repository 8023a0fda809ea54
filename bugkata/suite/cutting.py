"""Cutting the reference suite into small tests, each a file that can stand alone.

A cut holds one case of a reference test, with one of its assertions or with all of them. The cuts
that fail on a bug tell how few inputs show it, and one of them becomes its witness. A cut may have
lost something that it needs, so it counts only once it has passed on the correct code.
"""

import ast
import copy
from collections.abc import Iterator, Mapping
from itertools import chain, islice, product, zip_longest
from pathlib import Path
from typing import NamedTuple

from bugkata.kata.outline import Function
from bugkata.suite.assertions import has_assertion
from bugkata.suite.gather import parse
from bugkata.suite.staging import is_test_file
from bugkata.suite.standalone import TestFile

MOST_CUTS = 200

_Case = dict[str, ast.expr]
"""The value of each parameter."""


class Cut(NamedTuple):
    test: str
    """The reference test that it comes from, as pytest names it, less the case."""
    text: str


def cuts(files: Mapping[str, bytes]) -> list[Cut]:
    """Cut up a suite. If that makes too many, each test gives its share, and also stays whole."""
    trees = {Path(name): parse(data) for name, data in files.items() if name.endswith(".py")}
    whole, by_test = [], []
    for path in filter(is_test_file, trees):
        file = TestFile(path, trees)
        for name, test in file.tests.items():
            whole.append(Cut(name, file.alone(name, test)))
            pieces = islice(_pieces(test, file), MOST_CUTS + 1)
            by_test.append([Cut(name, file.alone(name, piece)) for piece in pieces])
    if len(every := list(dict.fromkeys(chain(*by_test)))) <= MOST_CUTS:
        return every
    in_turn = [cut for cut in chain(*zip_longest(*by_test)) if cut]
    return list(dict.fromkeys([*in_turn[:MOST_CUTS], *whole]))


def _pieces(test: Function, file: TestFile) -> Iterator[Function]:
    for case in _cases(test, file):
        body = [part for statement in case.body for part in _unrolled(statement, file)]
        steps = _steps(body)
        for number, step in enumerate(steps):
            if has_assertion(step[0]):
                before = [each for each in steps[:number] if not has_assertion(each[0])]
                yield _with_body(case, _without_unused([*chain(*before, step)]))
        yield case


def _with_body(test: Function, body: list[ast.stmt]) -> Function:
    changed = copy.copy(test)
    changed.body = body
    return changed


def _steps(body: list[ast.stmt]) -> list[list[ast.stmt]]:
    """Group statements: an assertion about a caught exception stays with what caught it."""
    steps: list[list[ast.stmt]] = []
    for statement in body:
        last = steps[-1][0] if steps else None
        if isinstance(last, ast.With) and has_assertion(last):
            caught = {name for each in last.items for name in _names(each, ast.Store)}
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


def _cases(test: Function, file: TestFile) -> Iterator[Function]:
    """Make a plain test of each case that `parametrize` lists in so many words."""
    tables = {each: table for each in test.decorator_list if (table := _table(each, file))}
    for rows in product(*tables.values()):
        values = {name: value for row in rows for name, value in row.items()}
        case = _with_body(test, _substituted(test.body, values))
        case.decorator_list = [each for each in test.decorator_list if each not in tables]
        case.args = copy.copy(test.args)
        case.args.args = [each for each in test.args.args if each.arg not in values]
        yield case


def _table(decorator: ast.expr, file: TestFile) -> list[_Case]:
    match decorator:
        case ast.Call(ast.Attribute(attr="parametrize"), [names, rows], keywords):
            if all(each.arg == "ids" for each in keywords):
                words = [part.value for part in ast.walk(names) if isinstance(part, ast.Constant)]
                return _rows(",".join(map(str, words)).replace(",", " ").split(), rows, file)
    return []


def _rows(names: list[str], table: ast.expr, file: TestFile) -> list[_Case]:
    """Read a table of cases. Give none if it is computed, or if a case is marked."""
    table = file.value_of(table)
    rows = []
    for row in table.elts if isinstance(table, ast.List | ast.Tuple) else ():
        match row:
            case ast.Call(ast.Attribute(attr="param"), values, keywords):
                if any(each.arg == "marks" for each in keywords):
                    return []
            case ast.Tuple(values) | ast.List(values) if len(names) > 1:
                pass
            case _:
                values = [row]
        if len(values) != len(names) or any(isinstance(each, ast.Starred) for each in values):
            return []
        rows.append(dict(zip(names, values, strict=True)))
    return rows


def _unrolled(statement: ast.stmt, file: TestFile) -> list[ast.stmt]:
    """Write out a loop that makes assertions about each row of a table."""
    if not (isinstance(statement, ast.For) and has_assertion(statement)) or statement.orelse:
        return [statement]
    if any(isinstance(part, ast.Break | ast.Continue) for part in ast.walk(statement)):
        return [statement]
    targets = statement.target.elts if isinstance(statement.target, ast.Tuple) else []
    names = [ast.unparse(each) for each in targets or [statement.target]]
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

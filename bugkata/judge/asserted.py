"""Asserted coverage: the statements to which the tests notice every change that was tried."""

import ast
from collections.abc import Container, Iterable, Iterator
from typing import Literal

from bugkata.judge.coverage import Coverage
from bugkata.source.edit import Edit
from bugkata.source.positions import SourceMap

State = Literal["not-run", "unchecked", "checked"]


def states(
    coverage: Coverage, changed: Iterable[int], unnoticed: Iterable[int]
) -> dict[int, State]:
    """Judge each statement, given the lines that were changed and those where nothing failed.

    One that ran and has nothing to change, such as an import or a `def`, gets no state.
    """
    tried, missed = (set(map(coverage.statement_at, lines)) for lines in (changed, unnoticed))
    return {
        line: "not-run"
        if line not in coverage.run_by
        else "unchecked"
        if line in missed
        else "checked"
        for line in sorted(coverage.statements)
        if line in tried or line in missed or line not in coverage.run_by
    }


def disablers(source: str, spared: Container[int]) -> list[Edit]:
    """Make an edit that disables each statement of a function, unless a line of it is `spared`.

    mutmut changes nothing in `return total` or `self.reset()`, which could then not be judged.
    """
    edits, source_map = [], SourceMap(source)
    for statement in _in_functions(ast.parse(source)):
        if change := _disabled(statement):
            node, new = change
            start, end = source_map.span(node)
            if not any(n in spared for n in range(statement.lineno, (node.end_lineno or 0) + 1)):
                name = f"line_{statement.lineno}__statement_{statement.col_offset}"
                new = new.format(source[start:end])
                edits.append(Edit(name, "statement", "statement", start, end, new))
    return edits


def _in_functions(node: ast.AST, inside: bool = False) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if inside and isinstance(child, ast.stmt):
            yield child
        if not isinstance(child, ast.expr):
            is_function = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef)
            yield from _in_functions(child, inside or is_function)


def _disabled(statement: ast.stmt) -> tuple[ast.stmt | ast.expr, str] | None:
    """Give the part of a statement to replace, and a template for what replaces it."""
    match statement:
        case ast.Expr(ast.Constant()) | ast.Return(ast.Constant(None)):
            return None
        case ast.Expr(ast.Yield(ast.expr() as value)) | ast.Return(ast.expr() as value):
            return value, "None"
        case ast.Expr(ast.YieldFrom(value)) | ast.For(iter=value):
            return value, "()"
        case ast.Expr() | ast.Raise() | ast.Delete() | ast.Return():
            return statement, "pass"
        case ast.If(test):
            return test, "not {}" if isinstance(
                test, ast.Name | ast.Attribute | ast.Call
            ) else "not ({})"
        case ast.While(test):
            return test, "False"
    return None

"""Asserted coverage: the statements to which the tests notice every change that was tried."""

import ast
from collections.abc import Container, Iterable
from typing import Literal

from bugkata.engine.coverage import Coverage
from bugkata.source.code import SourceFile, statements_in
from bugkata.source.edit import Edit

State = Literal["not-run", "unchecked", "checked"]


def states(
    coverage: Coverage, changed: Iterable[int], unnoticed: Iterable[int]
) -> dict[int, State]:
    """Judge each statement, given the lines that were changed and those where nothing failed.

    One that ran and has nothing to change, such as an import or a `def`, gets no state.
    """
    tried, missed = (set(map(coverage.statement_at, lines)) for lines in (changed, unnoticed))
    found: dict[int, State] = {}
    for line in sorted(coverage.statements):
        if line not in coverage.run_by:
            found[line] = "not-run"
        elif line in missed:
            found[line] = "unchecked"
        elif line in tried:
            found[line] = "checked"
    return found


def disablers(source: str, spared: Container[int]) -> list[Edit]:
    """Make an edit that disables each statement of a function, unless a line of it is `spared`.

    mutmut changes nothing in `return total` or `self.reset()`, which could then not be judged.
    """
    edits, source_map = [], SourceFile(source)
    for statement in statements_in(source_map.tree):
        if source_map.function(statement.lineno) and (change := _disabled(statement)):
            node, new = change
            start, end = source_map.span(node)
            if not any(n in spared for n in range(statement.lineno, (node.end_lineno or 0) + 1)):
                name = f"line_{statement.lineno}__statement_{statement.col_offset}"
                new = new.format(source[start:end])
                edits.append(Edit(name, "statement", "statement", start, end, new))
    return edits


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
        case ast.If(ast.Name() | ast.Attribute() | ast.Call() as test):
            return test, "not {}"
        case ast.If(test):
            return test, "not ({})"
        case ast.While(test):
            return test, "False"
    return None

"""Conditions: the operands of `and` and `or`, and the arms of conditional expressions."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from bugkata.source.code import SourceFile
from bugkata.source.edit import Edit

NOTE_CONDITION = "__note_condition__"
"""A built-in function that instrumented code calls with the value of each condition."""


class Condition(NamedTuple):
    line: int
    start: int
    end: int
    """The offsets of its text in the file."""
    decides_if: bool | None
    """The truth value with which it decides the result, or None if it does whenever it runs."""
    decided: bool = False


def conditions_in(source_map: SourceFile) -> list[Condition]:
    """List a file's conditions in the order in which they begin, each before those inside it."""
    found = [
        Condition(node.lineno, *source_map.span(node), decides_if)
        for node, decides_if in _conditions(source_map.tree)
    ]
    return sorted(found, key=lambda condition: (condition.start, -condition.end))


def instrumentation(file: str, conditions: list[Condition]) -> list[Edit]:
    """Make the edits that report each condition, by its file and number, when it decides."""
    edits = []
    for number, condition in enumerate(conditions):
        opening = f"{NOTE_CONDITION}({file!r}, {number}, {condition.decides_if}, ("
        edits.append(Edit("", "given", "", condition.start, condition.start, opening, file))
        edits.append(Edit("", "given", "", condition.end, condition.end, "))", file))
    return edits


def _conditions(tree: ast.AST) -> Iterator[tuple[ast.expr, bool | None]]:
    pending = [(tree, False)]
    while pending:
        node, is_tested = pending.pop()
        # Before Python 3.12, the parts of an f-string have no true place.
        if isinstance(node, ast.Name | ast.Constant | ast.JoinedStr):
            continue
        if isinstance(node, ast.IfExp):
            yield from [(node.body, None), (node.orelse, None)]
        if isinstance(node, ast.BoolOp):
            *first, last = node.values
            decides_if = isinstance(node.op, ast.Or)
            yield from ((operand, decides_if) for operand in first)
            # In `items or []`, the last operand gives the result whatever its truth value.
            is_truth = is_tested or isinstance(last, ast.Compare) or _is_negation(last)
            yield last, decides_if if is_truth else None
        tests = [getattr(node, "test", None), *getattr(node, "ifs", [])]
        passes_on = _is_negation(node) or (is_tested and isinstance(node, ast.BoolOp))
        pending += [(child, passes_on or child in tests) for child in ast.iter_child_nodes(node)]


def _is_negation(node: ast.AST) -> bool:
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)

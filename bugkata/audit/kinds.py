"""Whether a mutant changes logic, or only a message, logging or a type.

A change that is not logic gates nothing, so whatever is in doubt counts as logic.
"""

import ast
from typing import Literal, cast

from bugkata.audit.pieces import piece_of
from bugkata.audit.roles import Part, Role, Roles
from bugkata.source.edit import Edit
from bugkata.source.positions import SourceMap
from bugkata.source.recursion import deep_recursion

Kind = Literal["logic", "message", "logging", "typing"]

_PUNCTUATION = " \t\n,()"


class Kinds:
    """Gives the kind of each edit to one file."""

    def __init__(self, source: str) -> None:
        self._source = source
        source_map = SourceMap(source)
        with deep_recursion():
            roles = Roles(ast.parse(source)).by_node
        # A keyword has a place in the text, just as an expression has.
        self._spans = [(*source_map.span(cast(ast.expr, n)), role) for n, role in roles.items()]

    def of(self, edit: Edit) -> Kind:
        if edit.origin == "revert":
            with deep_recursion():
                return _kind_of_difference(self._source, edit.apply(self._source))
        start, end, _ = piece_of(edit, self._source)
        # Removing an argument takes its comma too, which lies outside the argument's own node.
        old = self._source[start:end]
        start += len(old) - len(old.lstrip(_PUNCTUATION))
        end = start + len(old.strip(_PUNCTUATION))

        touched = [span for span in self._spans if span[0] <= end and start <= span[1]]
        if any(role == "effect" and first < end and start < last for first, last, role in touched):
            return "logic"
        for first, last, role in sorted(touched):  # The outermost decides.
            if first <= start and end <= last and role != "effect":
                if role != "exit-text":
                    return role
                if edit.operator.startswith("string."):
                    return "message"
        return "logic"


def _kind_of_difference(one: str, other: str) -> Kind:
    """Find how much has to be erased from two versions of a file to make them the same."""

    def differ_without(*erased: str) -> bool:
        return _without(one, set(erased)) != _without(other, set(erased))

    if differ_without("typing", "logging", "message"):
        return "logic"
    if differ_without("typing", "logging"):
        return "message"
    return "logging" if differ_without("typing") else "typing"


def _without(source: str, erased: set[str]) -> str:
    tree = ast.parse(source)
    _Eraser(Roles(tree).by_node, erased).visit(tree)
    return ast.dump(tree)


class _Eraser(ast.NodeTransformer):
    """Takes out the nodes with some roles, and docstrings and imports, which a revert may bring."""

    def __init__(self, roles: dict[Part, Role], erased: set[str]) -> None:
        self._erased = {node for node, role in roles.items() if role in erased}
        self._effects = {node for node, role in roles.items() if role == "effect"}

    def visit(self, node: ast.AST) -> ast.AST | None:
        match node:
            case ast.Expr(ast.Constant()) | ast.Import() | ast.ImportFrom():
                return None
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                node = ast.Assign([target], value)
            case ast.arg():
                node.annotation = None
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                node.returns = None
        if node in self._erased and self._effects.isdisjoint(ast.walk(node)):
            return ast.Constant(None) if isinstance(node, ast.expr) else None
        return self.generic_visit(node)

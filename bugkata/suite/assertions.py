"""Telling a test's assertions from its other statements, and taking them out."""

import ast
from collections.abc import Mapping

from bugkata.source.code import parse

_EXPECTING = ("raises", "warns", "assertRaises", "assertRaisesRegex", "assertWarns", "assertLogs")


def has_assertion(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Assert) or _asserts(part) for part in ast.walk(node))


def without_assertions(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Give a suite that makes the same calls as another, and checks nothing."""
    return {
        name: ast.unparse(stripped(parse(data))).encode() if name.endswith(".py") else data
        for name, data in files.items()
    }


def stripped(tree: ast.Module) -> ast.Module:
    return ast.fix_missing_locations(ast.Module(_Stripper().block(tree.body), []))


def callee(node: ast.AST) -> str:
    """Give the last part of the name that a node calls, or "" if it is no call."""
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name
    return ""


def _asserts(node: ast.AST) -> bool:
    return callee(node).startswith("assert") or callee(node) in (*_EXPECTING, "fail")


class _Stripper(ast.NodeTransformer):
    def __init__(self) -> None:
        self._caught: set[str] = set()
        """The variables that held an expected exception, and are now never set."""

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [self.visit(statement) for statement in statements]

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self._caught = set()
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        return self._evaluated([node.test])

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        call = node.value
        if not (isinstance(call, ast.Call) and _asserts(call)):
            return node
        if callee(call) in _EXPECTING and len(call.args) > 1:
            return _ignoring_errors([ast.Expr(ast.Call(call.args[1], call.args[2:], []))])
        return self._evaluated(call.args)

    def visit_With(self, node: ast.With) -> ast.AST:
        expecting = [item for item in node.items if callee(item.context_expr) in _EXPECTING]
        if not expecting:
            return self.generic_visit(node)
        self._caught |= {
            ast.unparse(item.optional_vars) for item in expecting if item.optional_vars
        }
        return _ignoring_errors(self.block(node.body))

    def _evaluated(self, values: list[ast.expr]) -> ast.stmt:
        value = values[0] if len(values) == 1 else ast.Tuple(values, ast.Load())
        names = {part.id for part in ast.walk(value) if isinstance(part, ast.Name)}
        return ast.Pass() if names & self._caught else ast.Expr(value)


def _ignoring_errors(body: list[ast.stmt]) -> ast.stmt:
    handler = ast.ExceptHandler(ast.Name("BaseException", ast.Load()), None, [ast.Pass()])
    return ast.Try(body, [handler], [], [])

"""Changing one node of a function, so that the text around it stays as its author wrote it."""

import ast
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from bugkata.source.positions import SourceMap

Function = ast.FunctionDef | ast.AsyncFunctionDef

_LONGEST_QUOTE = 60
_LOOSE = (ast.BoolOp, ast.IfExp, ast.Lambda, ast.NamedExpr)
_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Await, *_LOOSE)


class TextEdit(NamedTuple):
    """The characters from `start` up to `end` give way to `new`."""

    start: int
    end: int
    new: str
    description: str


class Text(SourceMap):
    """A module's source, and the text of its nodes. Any node that has a place will do."""

    def __init__(self, source: str) -> None:
        super().__init__(source)
        self.source, self.starts = source, self._starts

    def of(self, node: Any) -> str:
        return self.source[slice(*self.span(node))]

    def indent(self, node: Any) -> str:
        line: str = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]


@dataclass
class Site:
    """A node in the body of a function."""

    module: Text
    title: str
    """The function's name, after that of its class."""
    function: Function
    like_variables: list[list[str]]
    parent: ast.AST
    node: ast.AST

    @property
    def source(self) -> str:
        return self.module.source

    @property
    def is_elif(self) -> bool:
        return isinstance(self.node, ast.If) and self.text(self.node).startswith("elif")

    @property
    def block(self) -> list[ast.stmt]:
        """The statements among which the node stands. It is empty for any other node."""
        blocks = [getattr(self.parent, name, None) for name in ("body", "orelse", "finalbody")]
        found = [each for each in blocks if isinstance(each, list) and self.node in each]
        return found[0] if found and not self.is_elif else []

    @property
    def following(self) -> list[ast.stmt]:
        block = self.block
        return next((block[n + 1 :] for n, each in enumerate(block) if each is self.node), [])

    def span(self, node: Any) -> tuple[int, int]:
        return self.module.span(node)

    def text(self, node: ast.AST) -> str:
        return self.module.of(node)

    def indent(self, node: ast.AST) -> str:
        return self.module.indent(node)

    def quote(self, node: ast.AST) -> str:
        return quoted(self.text(node))

    def operand(self, node: ast.expr) -> str:
        """Give an expression's text, in brackets if an operator beside it would split it."""
        return f"({self.text(node)})" if isinstance(node, _LOOSE) else self.text(node)

    def line_start(self, node: ast.stmt) -> int:
        """Find where a statement's line begins, or the comment above it."""
        line = node.lineno - 1
        while line and self.module.lines[line - 1].lstrip().startswith("#"):
            line -= 1
        return self.module.starts[line]

    def moved(self, first: ast.stmt, last: ast.stmt, like: ast.stmt) -> str:
        """Give the lines of some statements, indented like another."""
        lines = self.source[self.line_start(first) : self._line_end(last)]
        return textwrap.indent(textwrap.dedent(lines), self.indent(like)).rstrip("\n") + "\n"

    def replaced(self, new: str, description: str) -> TextEdit:
        return TextEdit(*self.span(self.node), new, description)

    def reduced_to(self, part: ast.expr, description: str) -> TextEdit:
        """Put a part of the node in its place."""
        binds_tightly = isinstance(self.parent, (*_OPERATIONS, ast.Attribute))
        needs_brackets = binds_tightly and isinstance(part, _OPERATIONS)
        text = self.text(part)
        return self.replaced(f"({text})" if needs_brackets else text, description)

    def lines_replaced(
        self, first: ast.stmt, last: ast.stmt, new: str, description: str
    ) -> TextEdit:
        return TextEdit(self.line_start(first), self._line_end(last), new, description)

    def removed(self, description: str) -> TextEdit:
        """Take a statement out. If it stands alone or shares its line, `pass` takes its place."""
        node = self.node
        assert isinstance(node, ast.stmt)
        shares_its_line = any(e is not node and e.lineno == node.lineno for e in self.block)
        if len(self.block) == 1 or shares_its_line:
            return self.replaced("pass", description)
        return self.lines_replaced(node, node, "", description)

    def still_compiles(self, edited: str) -> bool:
        """Try an edited module. Only the lines of this function can differ, so they will do."""
        start = self.line_start(self.function)
        end = self._line_end(self.function) + len(edited) - len(self.source)
        opening = "class _:\n" if self.indent(self.function) else ""
        try:
            compile(opening + edited[start:end], "", "exec", dont_inherit=True)
        except (SyntaxError, ValueError):
            return False
        return True

    def _line_end(self, node: ast.stmt) -> int:
        return min(self.module.starts[node.end_lineno or node.lineno], len(self.source))


def quoted(code: str) -> str:
    """Put code into a sentence, on one line."""
    code = " ".join(code.split())
    return f"`{code}`" if len(code) <= _LONGEST_QUOTE else f"`{code[: _LONGEST_QUOTE - 3]}...`"


def sites(source: str) -> Iterator[Site]:
    """Yield the nodes of a module's functions and methods, less the text of errors."""
    module = Text(source)
    for title, function in _functions(module.tree):
        alike = _like_variables(function)
        pending: list[tuple[ast.AST, ast.AST]] = [(function, each) for each in function.body[::-1]]
        while pending:
            parent, node = pending.pop()
            yield Site(module, title, function, alike, parent, node)
            # Before Python 3.12, the places of the nodes in an f-string are not exact.
            if not isinstance(node, ast.Raise | ast.JoinedStr | ast.Assert):
                pending += [(node, child) for child in [*ast.iter_child_nodes(node)][::-1]]


def _functions(tree: ast.Module) -> Iterator[tuple[str, Function]]:
    """Yield a module's functions and methods, each with a name such as `Ledger.renew`."""
    for node in tree.body:
        if isinstance(node, Function):
            yield node.name, node
        elif isinstance(node, ast.ClassDef):
            methods = [part for part in node.body if isinstance(part, Function)]
            yield from ((f"{node.name}.{method.name}", method) for method in methods)


def _like_variables(function: Function) -> list[list[str]]:
    """Group the parameters of one type, and the variables that one statement unpacks."""
    by_type = defaultdict(list)
    for each in function.args.args:
        if each.arg not in ("self", "cls"):
            by_type[ast.unparse(each.annotation) if each.annotation else ""].append(each.arg)
    unpacked = [
        [each.id for each in node.elts if isinstance(each, ast.Name) and each.id != "_"]
        for node in ast.walk(function)
        if isinstance(node, ast.Tuple) and isinstance(node.ctx, ast.Store)
    ]
    return [group for group in [*by_type.values(), *unpacked] if len(group) > 1]

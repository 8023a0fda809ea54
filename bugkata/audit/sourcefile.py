"""A source file as a report speaks of it: by function, line, column and changed piece."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from bugkata.source.edit import Edit
from bugkata.source.positions import SourceMap

if TYPE_CHECKING:
    from bugkata.audit.shapes import Position

TOP_LEVEL = "(top level)"

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_TOKEN = re.compile(r"\w+|[-+*/%&|^<>=!]+|\s+|.")


class NamedFunction(NamedTuple):
    """A function or a method. One that is defined inside another is part of that other."""

    name: str
    """With its classes, as in `Basket.total`."""
    node: FunctionNode
    lines: range
    """Its decorators' lines are among them."""


class SourceFile(SourceMap):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.text = text
        self.definitions = list(_definitions(self.tree))
        self._by_line = {line: each for each in self.definitions for line in each.lines}

    def definition_at(self, line: int) -> NamedFunction | None:
        return self._by_line.get(line)

    def name_at(self, line: int) -> str:
        definition = self.definition_at(line)
        return definition.name if definition else TOP_LEVEL

    def line_start(self, line: int) -> int:
        return self._starts[line - 1]

    def position(self, offset: int) -> "Position":
        line = self.line_at(offset)
        return {"line": line, "column": offset - self.line_start(line) + 1}

    def lines_between(self, start: int, end: int) -> range:
        return range(self.line_at(start), self.line_at(max(start, end - 1)) + 1)

    def whole_lines(self, start: int, end: int) -> tuple[int, int]:
        """Widen a stretch of the text to the start of its first line and the end of its last."""
        line_end = self.text.find("\n", end)
        return self.line_start(self.line_at(start)), line_end if line_end >= 0 else len(self.text)

    @cached_property
    def comments(self) -> dict[int, str]:
        tokens = tokenize.generate_tokens(io.StringIO(self.text).readline)
        return {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}

    @cached_property
    def without_comments(self) -> str:
        """The text with spaces in place of its comments, so that every offset stays the same."""
        return "\n".join(
            line.removesuffix(self.comments.get(number, "")).ljust(len(line))
            for number, line in enumerate(self.lines, 1)
        )


def first_line(statement: ast.stmt) -> int:
    """Python counts a definition from its keyword, although its decorators come first."""
    return min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])


def _definitions(tree: ast.Module) -> Iterator[NamedFunction]:
    pending: list[tuple[ast.AST, str]] = [(tree, "")]
    while pending:
        node, prefix = pending.pop()
        if isinstance(node, FunctionNode):
            lines = range(first_line(node), (node.end_lineno or node.lineno) + 1)
            yield NamedFunction(prefix + node.name, node, lines)
        elif not isinstance(node, ast.expr):
            if isinstance(node, ast.ClassDef):
                prefix += f"{node.name}."
            pending += [(child, prefix) for child in reversed(list(ast.iter_child_nodes(node)))]


class Piece(NamedTuple):
    start: int
    end: int
    """The characters from `start` up to here give way to `new`."""
    new: str


def piece_of(edit: Edit, source: str) -> Piece:
    """Leave out the words and signs at either end that the edit keeps as they are."""
    old, new = _TOKEN.findall(source[edit.start : edit.end]), _TOKEN.findall(edit.new)
    head = _common_start(old, new)
    old, new = old[len(head) :], new[len(head) :]
    tail = _common_start(old[::-1], new[::-1])
    before, after = len("".join(head)), len("".join(tail))
    return Piece(edit.start + before, edit.end - after, edit.new[before : len(edit.new) - after])


def _common_start(one: list[str], other: list[str]) -> list[str]:
    common = []
    for mine, theirs in zip(one, other, strict=False):
        if mine != theirs:
            break
        common.append(mine)
    return common

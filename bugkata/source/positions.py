"""Where in a source file an edit lies: in which lines, statement and function."""

import ast
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from bugkata.source.edit import Edit
from bugkata.support.lines import changes, lines_of


class Function(NamedTuple):
    """A function at the top of a module, or a method of a class that is there."""

    start: int
    end: int
    """The offsets of its body."""
    line: int
    """Its first line, which may be a decorator's."""
    heading: str
    """Its class and its signature, on the lines that they have in the file."""


class SourceMap:
    def __init__(self, source: str) -> None:
        self._source, self.lines = source, lines_of(source)
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self._statement: dict[int, ast.stmt] = {}
        self._function: dict[int, ast.FunctionDef | ast.AsyncFunctionDef] = {}
        self.tree = ast.parse(source)
        for node in statements_in(self.tree):  # Outer ones come first, so inner ones win.
            span = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            self._statement.update(dict.fromkeys(span, node))
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                self._function.update(dict.fromkeys(span, node))

    def span(self, node: ast.stmt | ast.expr) -> tuple[int, int]:
        """Give the offsets of a node in characters. Python counts its columns in bytes."""

        def offset(line: int | None, column: int | None) -> int:
            assert line and column is not None
            return self._starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())

        return offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)

    @cached_property
    def postpones_annotations(self) -> bool:
        imports = [node for node in self.tree.body if isinstance(node, ast.ImportFrom)]
        features = [each.name for n in imports if n.module == "__future__" for each in n.names]
        return "annotations" in features

    @cached_property
    def functions(self) -> list[Function]:
        found = []
        for top in self.tree.body:
            opening = f"class {top.name}:" if isinstance(top, ast.ClassDef) else ""
            for node in top.body if isinstance(top, ast.ClassDef) else [top]:
                if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                    line = min(each.lineno for each in [node, *node.decorator_list])
                    start, end = self.span(node.body[0])[0], self.span(node)[1]
                    signature = self._source[self._starts[line - 1] : start]
                    found.append(
                        Function(start, end, line, opening + "\n" * (line - 1) + signature)
                    )
        return found

    def function_around(self, start: int, end: int) -> Function | None:
        """Find the function whose body holds the text between two offsets."""
        number = bisect_right(self.functions, start, key=lambda function: function.start) - 1
        return self.functions[number] if number >= 0 and end <= self.functions[number].end else None

    def is_top_level(self, line: int) -> bool:
        """Tell whether a line lies outside the bodies of all functions."""
        if not 0 < line <= len(self.lines):
            return True
        end = self._starts[line] - 1
        code = end - len(self.lines[line - 1].lstrip())
        return not (self.function_around(code, code) or self.function_around(end, end))

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def first_line(self, edited: str) -> int:
        """Find the line to mark an edit on."""
        pairs = zip(self.lines, lines_of(edited), strict=False)
        return next((n for n, (old, new) in enumerate(pairs, 1) if old != new), len(self.lines))

    def only_line(self, edited: str) -> int | None:
        """Give the line that an edit rewrites or removes, if it touches just one statement."""
        found = changes(self._source, edited)
        lines = [number + 1 for change in found for number in change.old]
        is_one = len(found) == 1 and len(set(map(self._statement.get, lines))) == 1
        return lines[0] if is_one else None

    def function(self, line: int) -> range | None:
        """Give the lines of the innermost function around a line."""
        node = self._function.get(line)
        return range(node.body[0].lineno, (node.end_lineno or line) + 1) if node else None

    def reach(self, line: int) -> set[int] | None:
        """List the lines of which one must run for a change to a line to matter.

        Give None outside functions, where the change is made on import.
        """
        statement, function = self._statement.get(line), self._function.get(line)
        if not (statement and function):
            return None
        first, last = statement.lineno, statement.end_lineno or line
        if statement is function:
            first = function.body[0].lineno
        elif (body := getattr(statement, "body", None)) and line < body[0].lineno:
            last = body[0].lineno - 1
        return set(range(first, last + 1))

    def reach_of(self, edit: Edit) -> set[int]:
        """List the lines of which one must run for an edit inside a function to matter."""
        lines = range(edit.line(self._source), self.line_at(max(edit.end - 1, edit.start)) + 1)
        return set().union(*(self.reach(line) or () for line in lines))

    def guarding_lines(self, edited: str) -> set[int]:
        """List the statements of which one must run for an edit to matter."""
        guards: set[int] = set()
        for old, new in changes(self._source, edited):
            for line in range(old.start + 1, old.stop + 1) or (old.start, old.start + 1):
                statement, function = self._statement.get(line), self._function.get(line)
                if function and (not new or statement is function):
                    guards.update(range(function.body[0].lineno, (function.end_lineno or 0) + 1))
                elif statement and (function or old):
                    guards.add(statement.lineno)
        return guards


def statements_in(tree: ast.AST) -> Iterator[ast.stmt]:
    """Yield every statement, each before those inside it. A long chain of `elif`s is no problem."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.stmt):
            yield node
        for part in ("finalbody", "orelse", "cases", "handlers", "body"):
            pending += reversed(getattr(node, part, []))

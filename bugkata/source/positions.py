"""Where in the corrected source a bug or a mutant lies."""

import ast
from collections.abc import Iterator
from itertools import accumulate

from bugkata.support.lines import changes, lines_of


class SourceMap:
    def __init__(self, source: str) -> None:
        self._source, self.lines = source, lines_of(source)
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self._statement: dict[int, ast.stmt] = {}
        self._function: dict[int, ast.FunctionDef | ast.AsyncFunctionDef] = {}
        for node in _statements(ast.parse(source)):  # Outer ones come first, so inner ones win.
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


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    for part in ("body", "handlers", "cases", "orelse", "finalbody"):
        for child in getattr(node, part, ()):
            if isinstance(child, ast.stmt):
                yield child
            yield from _statements(child)

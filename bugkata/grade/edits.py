"""Where in the corrected source a bug or a mutant lies."""

import ast
import difflib


class SourceMap:
    def __init__(self, source: str) -> None:
        self.lines = source.splitlines()
        self._statement: dict[int, ast.stmt] = {}
        self._function: dict[int, ast.FunctionDef] = {}
        for node in ast.walk(ast.parse(source)):  # Outer nodes come first, so inner ones win.
            if isinstance(node, ast.stmt):
                span = range(node.lineno, (node.end_lineno or node.lineno) + 1)
                self._statement.update(dict.fromkeys(span, node))
                if isinstance(node, ast.FunctionDef):
                    self._function.update(dict.fromkeys(span, node))

    def first_line(self, edited: str) -> int:
        """Find the line to mark an edit on."""
        pairs = zip(self.lines, edited.splitlines(), strict=False)
        return next((n for n, (old, new) in enumerate(pairs, 1) if old != new), len(self.lines))

    def guarding_lines(self, edited: str) -> set[int]:
        """List the statements of which one must run for an edit to matter."""
        matcher = difflib.SequenceMatcher(None, self.lines, edited.splitlines(), autojunk=False)
        guards: set[int] = set()
        for kind, start, end, _, _ in matcher.get_opcodes():
            lines = range(start, start + 2) if kind == "insert" else range(start + 1, end + 1)
            for line in lines if kind != "equal" else ():
                statement, function = self._statement.get(line), self._function.get(line)
                if function and (kind == "delete" or statement is function):
                    guards.update(range(function.body[0].lineno, (function.end_lineno or 0) + 1))
                elif statement and (function or kind != "insert"):
                    guards.add(statement.lineno)
        return guards

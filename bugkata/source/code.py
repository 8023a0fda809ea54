"""The code under test: its files, and in each file its lines, statements and functions."""

import ast
import io
import sys
import tokenize
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, TypedDict

from bugkata.source.edit import Edit
from bugkata.support.lines import changes, lines_of

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef

TOP_LEVEL = "(top level)"
_RECURSION_LIMIT = 20_000


class Position(TypedDict):
    line: int
    column: int
    """Both count from 1."""


class Function(NamedTuple):
    """A function or a method. One that is defined inside another is part of that other."""

    name: str
    """With its classes, as in `Basket.total`."""
    node: FunctionNode
    lines: range
    """Its decorators' lines are among them."""
    start: int
    end: int
    """The offsets of its body."""
    heading: str
    """Its class and its signature, on the lines that they have in the file."""

    @property
    def line(self) -> int:
        return self.lines.start

    @property
    def owner(self) -> str:
        """Name its class, or give "" if it has none."""
        return self.name.rpartition(".")[0]


class SourceFile:
    """The text of one module, with the places of its lines, statements and functions."""

    def __init__(self, text: str) -> None:
        self.text, self.lines = text, lines_of(text)
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        """The offset at which each line begins."""
        self._statement: dict[int, ast.stmt] = {}
        self._function: dict[int, FunctionNode] = {}
        self.tree = ast.parse(text)
        for node in statements_in(self.tree):  # Outer ones come first, so inner ones win.
            span = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            self._statement.update(dict.fromkeys(span, node))
            if isinstance(node, FunctionNode):
                self._function.update(dict.fromkeys(span, node))

    def span(self, node: ast.stmt | ast.expr) -> tuple[int, int]:
        """Give the offsets of a node in characters. Python counts its columns in bytes."""

        def offset(line: int | None, column: int | None) -> int:
            assert line and column is not None
            return self.starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())

        return offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)

    def text_of(self, node: Any) -> str:
        return self.text[slice(*self.span(node))]

    def indentation(self, node: Any) -> str:
        line: str = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    @cached_property
    def postpones_annotations(self) -> bool:
        imports = [node for node in self.tree.body if isinstance(node, ast.ImportFrom)]
        features = [alias.name for n in imports if n.module == "__future__" for alias in n.names]
        return "annotations" in features

    @cached_property
    def definitions(self) -> list[Function]:
        """All functions and methods, with those under an `if` and those of inner classes."""
        found = []
        pending: list[tuple[ast.AST, tuple[str, ...]]] = [(self.tree, ())]
        while pending:
            node, classes = pending.pop()
            if isinstance(node, FunctionNode):
                found.append(self._described(node, classes))
            elif not isinstance(node, ast.expr):
                if isinstance(node, ast.ClassDef):
                    classes = (*classes, node.name)
                pending += [(child, classes) for child in [*ast.iter_child_nodes(node)][::-1]]
        return found

    def _described(self, node: FunctionNode, classes: tuple[str, ...]) -> Function:
        lines = range(first_line(node), (node.end_lineno or node.lineno) + 1)
        start, end = self.span(node.body[0])[0], self.span(node)[1]
        opening = f"class {classes[-1]}:" if classes else ""
        signature = self.text[self.line_start(lines.start) : start]
        heading = opening + "\n" * (lines.start - 1) + signature
        return Function(".".join([*classes, node.name]), node, lines, start, end, heading)

    @cached_property
    def functions(self) -> list[Function]:
        """The functions at the top of the module, and the methods of the classes there."""
        classes = [node for node in self.tree.body if isinstance(node, ast.ClassDef)]
        direct = {*self.tree.body, *(member for node in classes for member in node.body)}
        return [function for function in self.definitions if function.node in direct]

    def definition_at(self, line: int) -> Function | None:
        number = bisect_right(self.definitions, line, key=lambda function: function.line) - 1
        if number >= 0 and line in self.definitions[number].lines:
            return self.definitions[number]
        return None

    def name_at(self, line: int) -> str:
        definition = self.definition_at(line)
        return definition.name if definition else TOP_LEVEL

    def function_around(self, start: int, end: int) -> Function | None:
        """Find the function whose body holds the text between two offsets."""
        number = bisect_right(self.functions, start, key=lambda function: function.start) - 1
        return self.functions[number] if number >= 0 and end <= self.functions[number].end else None

    def is_top_level(self, line: int) -> bool:
        """Tell whether a line lies outside the bodies of all functions."""
        if not 0 < line <= len(self.lines):
            return True
        end = self.starts[line] - 1
        code = end - len(self.lines[line - 1].lstrip())
        return not (self.function_around(code, code) or self.function_around(end, end))

    def line_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset)

    def line_start(self, line: int) -> int:
        return self.starts[line - 1]

    def position(self, offset: int) -> Position:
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

    def first_line(self, edited: str) -> int:
        """Find the line to mark an edit on."""
        pairs = zip(self.lines, lines_of(edited), strict=False)
        return next((n for n, (old, new) in enumerate(pairs, 1) if old != new), len(self.lines))

    def only_line(self, edited: str) -> int | None:
        """Give the line that an edit rewrites or removes, if it touches just one statement."""
        found = changes(self.text, edited)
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
        # A revert may put back the end of a block, which lies before the first line that differs.
        first = self.line_at(edit.start) if edit.origin == "revert" else edit.line(self.text)
        lines = range(first, self.line_at(max(edit.end - 1, edit.start)) + 1)
        return set().union(*(self.reach(line) or () for line in lines))

    def guarding_lines(self, edited: str) -> set[int]:
        """List the statements of which one must run for an edit to matter."""
        guards: set[int] = set()
        for old, new in changes(self.text, edited):
            for line in range(old.start + 1, old.stop + 1) or (old.start, old.start + 1):
                statement, function = self._statement.get(line), self._function.get(line)
                if function and (not new or statement is function):
                    guards.update(range(function.body[0].lineno, (function.end_lineno or 0) + 1))
                elif statement and (function or old):
                    guards.add(statement.lineno)
        return guards


class Code:
    """The code under test: its files, by name, each with its functions.

    It can also be written as one text, in which each file follows a heading. Bug files quote that
    text, so it is the form in which a kata keeps and compares the versions of its code. A single
    file is its own text, and has no heading.
    """

    def __init__(self, files: Mapping[str, str]) -> None:
        self.files = files
        self._indexed: dict[str, SourceFile] = {}

    @classmethod
    def from_text(cls, text: str, names: Sequence[str]) -> "Code":
        """Read the files with these names. One whose heading is missing is left out."""
        if len(names) == 1:
            return cls({names[0]: text})
        lines, files = lines_of(text), {}
        starts = _lines_above(text, names)
        for name, start in starts.items():
            later_headings = [other - 1 for other in starts.values() if other > start]
            end = min(later_headings, default=len(lines))
            files[name] = "".join(f"{line}\n" for line in lines[start:end])
        code = cls(files)
        code.text = text  # Its files may stand in any order.
        return code

    def file(self, name: str) -> SourceFile:
        if name not in self._indexed:
            self._indexed[name] = SourceFile(self.files[name])
        return self._indexed[name]

    @cached_property
    def text(self) -> str:
        if len(self.files) == 1:
            return next(iter(self.files.values()))
        parts = [[heading(name), *lines_of(text)] for name, text in self.files.items()]
        return "".join(f"{line}\n" for part in parts for line in part)

    @cached_property
    def lines_above(self) -> dict[str, int]:
        """For each file, how many lines of the text come before its first."""
        return _lines_above(self.text, list(self.files))

    def place(self, line: int) -> tuple[str, int]:
        """Turn a line of the text into a file and a line of that file."""
        earlier = [(above, name) for name, above in self.lines_above.items() if above < line]
        above, name = max(earlier, default=(0, next(iter(self.files))))
        return name, line - above


def parse(source: str | bytes) -> ast.Module:
    """A text that is not Python counts as empty here. Running it will say what is wrong."""
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def heading(name: str) -> str:
    return f"# ======== {name} ========"


def _lines_above(text: str, names: Sequence[str]) -> dict[str, int]:
    if len(names) == 1:
        return {names[0]: 0}
    lines = lines_of(text)
    return {name: lines.index(heading(name)) + 1 for name in names if heading(name) in lines}


def first_line(statement: ast.stmt) -> int:
    """Python counts a definition from its keyword, although its decorators come first."""
    return min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])


def statements_in(tree: ast.AST) -> Iterator[ast.stmt]:
    """Yield every statement, each before those inside it. A long chain of `elif`s is no problem."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.stmt):
            yield node
        for part in ("finalbody", "orelse", "cases", "handlers", "body"):
            pending += reversed(getattr(node, part, []))


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Each `elif` of a chain and each term of a sum is one level deeper, and costs some frames."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(max(usual, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)

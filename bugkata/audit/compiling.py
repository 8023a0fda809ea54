"""Compiling mutants. Most lie in one function's body, and then only that function is compiled."""

import __future__

import ast
import marshal
from collections.abc import Callable, Iterator
from types import CodeType
from typing import NamedTuple

from bugkata.run import variants
from bugkata.run.amending import Amender
from bugkata.run.variants import Variant
from bugkata.source.edit import Edit
from bugkata.source.positions import SourceMap


class _Function(NamedTuple):
    opening: str
    """What precedes its body, with blank lines in place of all else in the module."""
    start: int
    end: int
    code: CodeType


class Compiler:
    def __init__(self, module: str, source: str, is_private: Callable[[str], bool]) -> None:
        self._source, self._reference = source, variants.compiled(module, source)
        self._amender = Amender(source, is_private)
        self._functions = list(self._find_functions())

    def variant(self, edit: Edit) -> tuple[Variant, set[int]] | None:
        """Give a variant and any lines that its amendment affects, or None if it is no Python."""
        try:
            code = self._spliced(edit) or self._compile(edit.apply(self._source))
        except (SyntaxError, ValueError):
            return None
        lines = variants.edited_lines(self._reference, code)
        amendment = self._amender.amendment(edit.apply(self._source)) if lines is None else None
        amended = amendment and variants.amended(self._reference, code, amendment)
        if amendment and amended and amended.lines:
            return amended, amendment.lines
        return Variant(marshal.dumps(code), lines), set()

    def _spliced(self, edit: Edit) -> CodeType | None:
        for opening, start, end, old in self._functions:
            if start <= edit.start and edit.end <= end:
                body = self._source[start : edit.start] + edit.new + self._source[edit.end : end]
                new = _named(self._compile(f"{opening}{body}\n"), old.co_name, old.co_firstlineno)
                if new and new.co_freevars == old.co_freevars:
                    return _replaced(self._reference, old, new)
        return None

    def _compile(self, text: str) -> CodeType:
        flags = self._reference.co_flags & __future__.annotations.compiler_flag
        code: CodeType = compile(text, self._reference.co_filename, "exec", flags, True)
        return code

    def _find_functions(self) -> Iterator[_Function]:
        source_map = SourceMap(self._source)
        for top in ast.parse(self._source).body:
            is_class = isinstance(top, ast.ClassDef)
            for node in top.body if isinstance(top, ast.ClassDef) else [top]:
                if not isinstance(node, ast.FunctionDef) or node.body[0].lineno == node.lineno:
                    continue
                first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
                if code := _named(self._reference, node.name, first):
                    start, end = source_map.span(node.body[0])[0], source_map.span(node)[1]
                    heading = f"class {getattr(top, 'name', '')}:" * is_class + "\n" * (first - 1)
                    signature = self._source[:start].split("\n", first - 1)[-1]
                    yield _Function(heading + signature, start, end, code)


def _named(module: CodeType, name: str, line: int) -> CodeType | None:
    found = (each for each in variants.functions(module) if each.co_firstlineno == line)
    return next((each for each in found if each.co_name == name), None)


def _replaced(code: CodeType, old: CodeType, new: CodeType) -> CodeType:
    if code is old:
        return new
    if not any(each is old for each in variants.functions(code)):
        return code
    parts = [_replaced(c, old, new) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.replace(co_consts=tuple(parts))

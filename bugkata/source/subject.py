"""The files under test, and the variants that edits make of them."""

import __future__

import ast
import inspect
import marshal
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import CodeType
from typing import NamedTuple

from bugkata.isolate.scratch import Patch
from bugkata.source.code import Code, Function
from bugkata.source.edit import Edit


class Swap(NamedTuple):
    """New code for one function, to put in its place after the module has been imported."""

    file: str
    line: int
    """The function's first line in the unedited file."""
    code: bytes


class Variant(NamedTuple):
    """A version of the subject, ready to be sent to the process that runs the tests."""

    patches: tuple[Patch, ...] = ()
    swaps: tuple[Swap, ...] = ()
    """A quicker way to the same version, if each edit lies in a function of its own."""


class Subject(Code):
    """Source files that lie in the suite's folder as text, as a user's own project does."""

    @cached_property
    def reference(self) -> Variant:
        """The files as they are."""
        return Variant()

    @property
    def private_names(self) -> frozenset[str]:
        """The attributes that no test may read."""
        return frozenset()

    def edits_to(self, files: Mapping[str, str]) -> list[Edit]:
        """List the edits that turn the subject into another version of its files."""
        edited = {file: files.get(file, "") for file in self.files}
        return [
            Edit.between(file, self.files[file], text)
            for file, text in edited.items()
            if text != self.files[file]
        ]

    def function_around(self, edit: Edit) -> Function | None:
        """Find the function or method in whose body an edit lies."""
        return self.file(edit.file).function_around(edit.start, edit.end)

    def lines_around(self, edit: Edit) -> range:
        """Give the lines of the body of the function in which an edit lies."""
        source_map, function = self.file(edit.file), self.function_around(edit)
        assert function
        return range(source_map.line_at(function.start), source_map.line_at(function.end) + 1)

    def variant(self, edits: Sequence[Edit]) -> Variant:
        """Apply edits, which must not overlap."""
        codes = list(map(self.edited_code, edits))
        return Variant(tuple(map(self._patch, edits)), self.swaps(edits, codes))

    def compiles(self, edit: Edit) -> bool:
        if self.edited_code(edit):
            return True
        try:
            compile(edit.apply(self.files[edit.file]), edit.file, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError):
            return False
        return True

    def instrumented(self, edits: Sequence[Edit]) -> Variant:
        """Apply edits that only measure, so that every line keeps its number."""
        return Variant(tuple(map(self._patch, edits)))

    def decoy(self, like: Edit | None = None, number: int = 0) -> Variant:
        """Make a correct variant that looks like one with an edit in the same function.

        Where variants are disguised, each `number` gives another disguise.
        """
        if like is None or not self.function_around(like):
            return self.reference
        return self.variant([Edit(str(number), "given", "", like.start, like.start, "", like.file)])

    def edited_code(self, edit: Edit) -> CodeType | None:
        """Compile the edited function alone. Give None if the edit changes more than its body."""
        tree = self.edited_function(edit)
        return self.compile_function(edit, tree) if tree else None

    def edited_function(self, edit: Edit) -> ast.Module | None:
        """Parse what `edited_code` compiles."""
        function, source = self.function_around(edit), self.files[edit.file]
        if function is None:
            return None
        body = source[function.start : edit.start] + edit.new + source[edit.end : function.end]
        try:
            tree = ast.parse(f"{function.heading}{body}\n")
        except (SyntaxError, ValueError, RecursionError):
            return None
        outer = tree.body[0]
        beside = outer.body if isinstance(outer, ast.ClassDef) else []
        return tree if len(tree.body) == 1 and len(beside) <= 1 else None

    def compile_function(self, edit: Edit, tree: ast.Module) -> CodeType | None:
        postponed = self.file(edit.file).postpones_annotations
        flags = __future__.annotations.compiler_flag if postponed else 0
        try:
            code = compile(tree, self.code_name(edit.file), "exec", flags, dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError):
            return None
        return next(iter(functions_in(code)), None)

    def swaps(self, edits: Sequence[Edit], codes: Sequence[CodeType | None]) -> tuple[Swap, ...]:
        """Give a swap for every edit, or else none."""
        by_place = {}
        for edit, code in zip(edits, codes, strict=True):
            function = self.function_around(edit)
            if not (function and code) or (edit.file, function.line) in by_place:
                return ()
            by_place[edit.file, function.line] = Swap(edit.file, function.line, marshal.dumps(code))
        return tuple(by_place.values())

    def code_name(self, file: str) -> str:
        """Give the file name that compiled code shows in a traceback."""
        return file

    def _patch(self, edit: Edit) -> Patch:
        source = self.files[edit.file]
        start = len(source[: edit.start].encode())
        end = start + len(source[edit.start : edit.end].encode())
        return Patch(edit.file, start, end, edit.new.encode())


def functions_in(code: CodeType) -> list[CodeType]:
    """List the code of a module's functions and methods, but not of those inside them."""
    found = []
    for part in code.co_consts:
        # Lambdas, comprehensions and annotations have code too, under names that Python makes up.
        if not isinstance(part, CodeType) or part.co_name.startswith(("<", "__annotate")):
            continue
        is_function = part.co_flags & inspect.CO_OPTIMIZED
        found += [part] if is_function else functions_in(part)
    return found

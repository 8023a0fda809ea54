"""A subject whose source its tests must not see: they get it compiled and disguised."""

import ast
import marshal
import re
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from types import CodeType

from bugkata.isolate.scratch import Patch
from bugkata.source import disguise
from bugkata.source.code import deep_recursion
from bugkata.source.edit import Edit, apply_all
from bugkata.source.subject import Subject, Variant, functions_in
from bugkata.support import files as file_tools

CODE_FOLDER = "../../code"
"""Where the compiled modules lie, seen from the suite's folder."""

_STAND_IN = """\
vars(__import__("builtins")).setdefault({count!r}, int)
with open(__import__("os").path.abspath(__file__ + {path!r}), "rb") as __code:
    exec(__import__("marshal").load(__code))
globals().pop("__code", None)
"""


def claimed_name(file: str) -> str:
    """Give the file that compiled code claims to come from. There is none, so none can be read.

    Its name differs from the stand-in's, or coverage.py would take the one for the other.
    """
    return f"/graded/hidden-{file}"


def stand_in(place: str, file: str) -> bytes:
    """Give the text of a file that runs the compiled form of `file`, and lies at `place`."""
    way_up = "/.." * (place.count("/") + 1)
    text = _STAND_IN.format(count=disguise.COUNT_STEP, path=f"{way_up}/{CODE_FOLDER}/{file}")
    return text.encode()


def undisguised(files: Mapping[str, str]) -> Variant:
    """Compile a learner's own code, whose names and line numbers must stay as they are."""
    return _as_variant({file: _compile(file, text, set(), "", 0) for file, text in files.items()})


class HiddenSubject(Subject):
    def __init__(self, files: Mapping[str, str], neighbours: Sequence[str] = ()) -> None:
        """`neighbours` are the sources of other modules, which may use the subject's names."""
        super().__init__(files)
        self._salt = file_tools.digest(*files.values())
        self._shared_names = {name for text in neighbours for name in re.findall(r"\w+", text)}
        self._renamed = self._names_to_rename(files)
        self._variant = lru_cache(maxsize=500)(self._make_variant)  # A class asks for each again.

    @cached_property
    def reference(self) -> Variant:
        return _as_variant(self._compile_all(self.files, padding=0))

    @property
    def private_names(self) -> frozenset[str]:
        names = set().union(*(disguise.private_names(self.file(file).tree) for file in self.files))
        scrambled = {disguise.scrambled(name, self._salt) for name in self._renamed}
        return frozenset(names - self._renamed | scrambled)

    def variant(self, edits: Sequence[Edit]) -> Variant:
        return self._variant(tuple(edits))

    def _make_variant(self, edits: tuple[Edit, ...]) -> Variant:
        """Compile only the edited functions where that is enough, since it is far quicker."""
        modules, codes = dict(self._padded), list(map(self._disguised_function, edits))
        for edit, new in zip(edits, codes, strict=True):
            old = self._padded_function(edit)
            if not (old and new) or old.co_freevars != new.co_freevars:
                padding = _padding(repr(edits))
                return _as_variant(self._compile_all(apply_all(self.files, edits), padding))
            modules[edit.file] = _replace_code(modules[edit.file], old, new)
        return _as_variant(modules)._replace(swaps=self.swaps(edits, codes))

    def instrumented(self, edits: Sequence[Edit]) -> Variant:
        return _as_variant(self._compile_all(apply_all(self.files, edits), padding=0))

    def decoy(self, like: Edit | None = None, number: int = 0) -> Variant:
        if like and self.function_around(like):
            return super().decoy(like, number)
        if number:
            return _as_variant(self._compile_all(self.files, _padding(f"decoy {number}")))
        return self.variant([])

    def code_name(self, file: str) -> str:
        return claimed_name(file)

    @cached_property
    def _padded(self) -> dict[str, CodeType]:
        """The correct code with other bytecode and line numbers. Every variant starts from it."""
        return self._compile_all(self.files, _padding(self._salt))

    def _padded_function(self, edit: Edit) -> CodeType | None:
        function = self.function_around(edit)
        line = function and function.line + _shift(_padding(self._salt))
        candidates = functions_in(self._padded[edit.file])
        return next((function for function in candidates if function.co_firstlineno == line), None)

    def _disguised_function(self, edit: Edit) -> CodeType | None:
        tree = self.edited_function(edit)
        if tree is None or disguise.names_to_keep(tree, self._renamed):
            return None
        padding = _padding(repr(edit))
        disguise.rename(tree, self._renamed, self._salt)
        disguise.count_steps(tree, padding)
        code = self.compile_function(edit, tree)
        return code and _shifted(code, _shift(padding))

    def _names_to_rename(self, files: Mapping[str, str]) -> set[str]:
        trees = [_parse(text) for text in files.values()]
        names = set().union(*map(disguise.private_names, trees)) - self._shared_names
        return names.difference(*(disguise.names_to_keep(tree, names) for tree in trees))

    def _compile_all(self, files: Mapping[str, str], padding: int) -> dict[str, CodeType]:
        names = self._renamed if files is self.files else self._names_to_rename(files)
        return {
            file: _compile(file, text, names, self._salt, padding) for file, text in files.items()
        }


def _padding(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) or 1


def _shift(padding: int) -> int:
    """Give the number of lines by which padded code moves down."""
    return padding % 50 + 1 if padding else 0


def _parse(text: str) -> ast.Module:
    """Parse a module. One that is not valid Python says so when it is imported."""
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError) as error:
        return ast.parse(f"raise SyntaxError({str(error)!r})")


@deep_recursion()
def _compile(file: str, text: str, names: set[str], salt: str, padding: int) -> CodeType:
    tree = _parse(text)
    disguise.rename(tree, names, salt)
    disguise.count_steps(tree, padding)
    try:
        code = compile(tree, claimed_name(file), "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError) as error:
        return _compile(file, f"raise SyntaxError({str(error)!r})", set(), "", 0)
    return _shifted(code, _shift(padding))


def _shifted(code: CodeType, lines: int) -> CodeType:
    parts = [_shifted(c, lines) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.replace(co_firstlineno=code.co_firstlineno + lines, co_consts=tuple(parts))


def _replace_code(code: CodeType, old: CodeType, new: CodeType) -> CodeType:
    """Put a function's code in the place of another, in a module or a class."""
    if code is old:
        return new
    if not any(function is old for function in functions_in(code)):
        return code
    parts = [_replace_code(c, old, new) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.replace(co_consts=tuple(parts))


def _as_variant(modules: Mapping[str, CodeType]) -> Variant:
    compiled = {f"{CODE_FOLDER}/{file}": marshal.dumps(code) for file, code in modules.items()}
    return Variant(tuple(Patch(path, 0, 0, data) for path, data in compiled.items()))

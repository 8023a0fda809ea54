"""Modules made ready to run: disguised, compiled, and compared with the corrected one."""

import ast
import marshal
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import TYPE_CHECKING

import msgspec

from bugkata.run.messages import HIDDEN_NAME
from bugkata.support import cache, files

if TYPE_CHECKING:
    from bugkata.run.amending import Amendment

# Each pattern starts with a literal, which lets the search skip ahead.
_PRIVATE = r"_(?<!\w_)[A-Za-z]\w*"
_DEFINITIONS = (
    rf"def +({_PRIVATE})",
    rf"class +({_PRIVATE})",
    rf"({_PRIVATE}) *(?::[^=\n]+)?=(?!=)",
)
_NOT_OURS = {"_fields", "_replace", "_asdict", "_make"}
_IS_FUNCTION = 1  # inspect.CO_OPTIMIZED
_AMENDED = b"\0amended\0"
FOLDER = "/graded/"
"""Where compiled modules claim to lie. There is no such folder, so no source to read."""


class Variant(msgspec.Struct, frozen=True, array_like=True):
    code: bytes
    """The module, marshalled. An amendment may follow it, which marshal ignores."""
    lines: frozenset[int] | None
    """The corrected module's lines in the functions that differ. None if it cannot be swapped."""

    @property
    def is_amended(self) -> bool:
        return self.code.endswith(_AMENDED)


def prepare(
    module: str, fixed: str, sources: Sequence[str], disguise: bool = True
) -> list[Variant]:
    """Compile modules, or read them from the cache."""

    def make() -> list[Variant]:
        salt = files.digest(fixed)
        texts = [scramble(each, salt) if disguise else each for each in (fixed, *sources)]
        return _variants(module, texts[0], texts[1:], disguise)

    subject = files.digest(f"code of {module} {sys.version} {disguise}", fixed, *sources)
    return cache.remembered(subject, "", list[Variant], make)


def amended(reference: CodeType, variant: CodeType, amendment: "Amendment") -> Variant | None:
    """Make a variant that carries its amendment, unless it has other functions."""
    shapes = [
        [(each.co_name, each.co_flags & 0x3FF, each.co_freevars) for each in functions(code)]
        for code in (reference, variant)
    ]
    if shapes[0] != shapes[1]:
        return None
    data = marshal.dumps(compile(amendment.source, "<amendment>", "exec", dont_inherit=True))
    code = marshal.dumps(variant) + data + len(data).to_bytes(4) + _AMENDED
    return Variant(code, _differing(reference, variant, amendment.lines))


def amendment_of(code: bytes) -> CodeType | None:
    if not code.endswith(_AMENDED):
        return None
    end = len(code) - len(_AMENDED) - 4
    amendment: CodeType = marshal.loads(code[end - int.from_bytes(code[end : end + 4]) : end])
    return amendment


def compiled(module: str, source: str) -> CodeType:
    """Compile a module. One that is not valid Python says so when it is imported."""
    try:
        return compile(source, f"{FOLDER}{module}.py", "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        return compiled(module, f"raise SyntaxError({str(error)!r})")


def scramble(source: str, salt: str) -> str:
    """Rename the private names that a module defines. Every line keeps its number."""
    names = {name for pattern in _DEFINITIONS for name in re.findall(pattern, source)} - _NOT_OURS

    def rename(found: re.Match[str]) -> str:
        name = found[0]
        return f"_{zlib.crc32((salt + name).encode()):08x}" if name in names else name

    return re.sub(_PRIVATE, rename, source)


def of_board(module: str, source: str) -> Variant:
    """Compile a learner's own module, which is neither disguised nor worth caching."""
    return Variant(marshal.dumps(compiled(module, source)), None)


def control(module: str, fixed: str) -> Variant:
    """Change the text, the line numbers and the bytecode of every function, but no behaviour."""

    def make() -> Variant:
        text = _with_idle_lines(scramble(fixed, files.digest(fixed)))
        return _variants(module, scramble(fixed, files.digest(fixed)), [text], True)[0]

    return cache.remembered(f"control {module} {sys.version} {fixed}", "", Variant, make)


def _with_idle_lines(source: str) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            number = zlib.crc32((source + node.name).encode())
            idle = ast.parse(f"_{number:08x} = {number % 12}\n" * (1 + number % 3)).body
            start = 1 if ast.get_docstring(node) else 0
            node.body[start:start] = idle
    return ast.unparse(tree)


def functions(code: CodeType) -> Iterator[CodeType]:
    """Yield the code of a module's functions and methods, but not of those inside them."""
    for part in code.co_consts:
        if isinstance(part, CodeType):
            yield from [part] if part.co_flags & _IS_FUNCTION else functions(part)


def _variants(module: str, fixed: str, sources: Sequence[str], disguised: bool) -> list[Variant]:
    from bugkata.run.amending import Amender

    reference, made = compiled(module, fixed), []
    amender = Amender(fixed, lambda name: disguised and bool(re.fullmatch(HIDDEN_NAME, name)))
    for source in sources:
        code = compiled(module, source)
        plain = Variant(marshal.dumps(code), edited_lines(reference, code))
        amendment = amender.amendment(source) if plain.lines is None else None
        made.append((amendment and amended(reference, code, amendment)) or plain)
    return made


def edited_lines(reference: CodeType, variant: CodeType) -> frozenset[int] | None:
    """Give the lines of the functions whose bodies differ, or None if more than bodies do."""
    if _essence(reference, bodies=False) != _essence(variant, bodies=False):
        return None
    return _differing(reference, variant, set())


def _differing(reference: CodeType, variant: CodeType, affected: set[int]) -> frozenset[int]:
    pairs = zip(functions(reference), functions(variant), strict=True)
    return frozenset(
        line
        for old, new in pairs
        if (old is not new and old != new and _essence(old) != _essence(new))
        or (affected and not affected.isdisjoint([old.co_firstlineno, *_body(old)]))
        for line in _body(old)
    )


def _essence(code: CodeType, bodies: bool = True) -> object:
    """Give all of some code but its line numbers and, if so asked, its functions' bodies."""
    count = code.co_argcount + code.co_kwonlyargcount + (code.co_flags >> 2 & 3).bit_count()
    head = (code.co_name, code.co_flags & 0x3FF, code.co_argcount, code.co_posonlyargcount)
    head_names = (code.co_varnames[:count], code.co_freevars)
    if code.co_flags & _IS_FUNCTION and not bodies:
        return head, head_names
    constants = [
        _essence(part, bodies) if isinstance(part, CodeType) else repr(part)
        for part in code.co_consts
    ]
    return head, head_names, code.co_code, code.co_names, code.co_exceptiontable, constants


def _body(code: CodeType) -> Iterator[int]:
    """Yield the lines of a function. Its `def` runs on import, so that counts only if alone."""
    lines = {line for *_, line in code.co_lines() if line}
    yield from lines - {code.co_firstlineno} or lines
    for part in code.co_consts:
        if isinstance(part, CodeType):
            yield from _body(part)

"""Modules made ready to run: disguised, compiled, and compared with the corrected one."""

import __future__

import ast
import marshal
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from types import CodeType

import msgspec

from bugkata.support import cache, files

# Each pattern starts with a literal, which lets the search skip ahead.
_PRIVATE = r"_(?<!\w_)[A-Za-z]\w*"
_DEFINITIONS = (
    rf"def +({_PRIVATE})",
    rf"class +({_PRIVATE})",
    rf"({_PRIVATE}) *(?::[^=\n]+)?=(?!=)",
)
_NOT_OURS = {"_fields", "_replace", "_asdict", "_make"}
_IS_FUNCTION = 1  # inspect.CO_OPTIMIZED
_PATCHED = b"\0patched\0"
FOLDER = "/graded/"
"""Where compiled modules claim to lie. There is no such folder, so no source to read."""


class Variant(msgspec.Struct, frozen=True, array_like=True):
    code: bytes
    """The module, marshalled. A patch may follow it, which `marshal.loads` passes over."""
    lines: frozenset[int] | None
    """The corrected module's lines in the functions that differ. None if more than bodies do."""


def prepare(
    module: str, fixed: str, sources: Sequence[str], disguise: bool = True
) -> list[Variant]:
    """Compile modules, or read them from the cache."""

    def make() -> list[Variant]:
        salt = files.digest(fixed)
        texts = [scramble(each, salt) if disguise else each for each in (fixed, *sources)]
        return _variants(module, texts[0], texts[1:])

    subject = files.digest(f"code of {module} {sys.version} {disguise}", fixed, *sources)
    return cache.remembered(subject, "", list[Variant], make)


def with_patch(variant: Variant, patch: str, lines: set[int]) -> Variant:
    """Add code that turns the loaded reference into a variant, for `ModuleLoader.swap`."""
    code = compile(
        patch, "<patch>", "exec", __future__.annotations.compiler_flag, dont_inherit=True
    )
    data = marshal.dumps(code)
    return Variant(variant.code + data + len(data).to_bytes(4) + _PATCHED, frozenset(lines))


def patch_of(code: bytes) -> CodeType | None:
    if not code.endswith(_PATCHED):
        return None
    end = len(code) - len(_PATCHED) - 4
    patch: CodeType = marshal.loads(code[end - int.from_bytes(code[end : end + 4]) : end])
    return patch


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
        return _variants(module, scramble(fixed, files.digest(fixed)), [text])[0]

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


def _variants(module: str, fixed: str, sources: Sequence[str]) -> list[Variant]:
    reference, codes = compiled(module, fixed), (compiled(module, each) for each in sources)
    return [Variant(marshal.dumps(code), edited_lines(reference, code)) for code in codes]


def edited_lines(reference: CodeType, variant: CodeType) -> frozenset[int] | None:
    """Give what `Variant.lines` holds."""
    if _essence(reference, bodies=False) != _essence(variant, bodies=False):
        return None
    pairs = zip(functions(reference), functions(variant), strict=True)
    return frozenset(
        line
        for old, new in pairs
        if old is not new and old != new and _essence(old) != _essence(new)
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

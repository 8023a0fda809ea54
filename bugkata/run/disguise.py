"""Harmless edits to a module, which leave a test nothing to go by but behaviour."""

import ast
import re
import zlib

# Each pattern starts with a literal, which lets the search skip ahead.
_PRIVATE = r"_(?<!\w_)[A-Za-z]\w*"
_DEFINITIONS = (
    rf"def +({_PRIVATE})",
    rf"class +({_PRIVATE})",
    rf"({_PRIVATE}) *(?::[^=\n]+)?=(?!=)",
)


def scramble(source: str, salt: str) -> str:
    """Rename the private names that a module defines. Every line keeps its number."""
    names = {name for pattern in _DEFINITIONS for name in re.findall(pattern, source)}

    def rename(found: re.Match[str]) -> str:
        name = found[0]
        return f"_{zlib.crc32((salt + name).encode()):08x}" if name in names else name

    return re.sub(_PRIVATE, rename, source)


def control(source: str, salt: str) -> str:
    """Change the text, the line numbers and the bytecode of every function, but no behaviour."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            number = zlib.crc32((salt + node.name).encode())
            idle = ast.parse(f"unused = {number}\n" * (1 + number % 3)).body
            start = 1 if ast.get_docstring(node) else 0
            node.body[start:start] = idle
    return ast.unparse(tree)

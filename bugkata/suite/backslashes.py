"""Strings that do not hold what their author typed, because Python reads a backslash specially."""

import ast
import re
from collections.abc import Iterable

from bugkata.suite.lint import Slip

_LITERAL = re.compile(r"(\"\"\"|'''|\"|')(.*)\1", re.DOTALL)
_ENDS_IN_A_BACKSLASH = re.compile(r"(?<!\\)\\[\"']")
_REMEDY = "Type each backslash twice, or put an r before the opening quotes."


def lost(source: str, test: ast.FunctionDef, answers: Iterable[str]) -> Slip | None:
    """Find a string that a failing test uses, and that has lost a backslash.

    `answers` are the texts that correct code gave to the test.
    """
    right = "\n".join(answers)
    for node in _strings_used(ast.parse(source), test):
        literal = _LITERAL.fullmatch(ast.get_source_segment(source, node) or "")
        typed = literal[2] if literal else ""
        for number, row in enumerate(typed.split("\n"), node.lineno):
            is_meant = "\\" in row and row.strip() != "\\" and row.strip() in right
            if is_meant and row.strip() not in str(node.value):
                escape = re.search(r"\\.?", row)
                what = f"Python reads {escape[0] if escape else ''} as one special character."
                if row.endswith("\\"):
                    what = "the backslash swallowed the line end, so two lines became one."
                return Slip(number, f"{what} {_REMEDY}")
    return None


def behind(error: SyntaxError) -> str | None:
    """Explain a syntax error, if a backslash is behind it."""
    if "unicodeescape" in error.msg:
        return f"Python reads a backslash as the start of a code. {_REMEDY}"
    if "unterminated" in error.msg and _ENDS_IN_A_BACKSLASH.search(error.text or ""):
        return "The backslash swallowed the closing quote. Type it twice: \\\\"
    return None


def _strings_used(tree: ast.Module, test: ast.FunctionDef) -> list[ast.Constant]:
    """List the strings in a test, and in the constants of its file that it names."""
    names = {node.id for node in ast.walk(test) if isinstance(node, ast.Name)}
    constants = [
        node
        for node in tree.body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in names
    ]
    parts = (part for node in [test, *constants] for part in ast.walk(node))
    return [node for node in parts if isinstance(node, ast.Constant) and type(node.value) is str]

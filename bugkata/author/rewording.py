"""A second solution that words its errors otherwise, so that no test may rely on their wording."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bugkata.kata.members import Definition
from bugkata.source.code import SourceFile

NAME = "reworded"
_OTHER_WORDS = '"Any wording will do."'


class Message(NamedTuple):
    """The expression that gives an error its wording."""

    start: int
    end: int
    text: str
    error: str


def messages(source: str) -> list[Message]:
    """List the messages that could be left open. One that a docstring quotes is a promise."""
    module = SourceFile(source)
    tree = module.tree
    documented = [node for node in ast.walk(tree) if isinstance(node, Definition | ast.Module)]
    promises = " ".join(" ".join(filter(None, map(ast.get_docstring, documented))).split())
    found = [
        Message(*module.span(node), module.text_of(node), error)
        for error, node in _wordings(tree)
        if not _is_quoted(node, promises)
    ]
    return sorted(found)


def reworded(source: str, chosen: Iterable[Message]) -> str:
    for message in sorted(chosen, reverse=True):
        source = source[: message.start] + _OTHER_WORDS + source[message.end :]
    return source


def _wordings(tree: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    classes = [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    raised = [node.exc for node in ast.walk(tree) if isinstance(node, ast.Raise)]
    calls = [call for call in raised if isinstance(call, ast.Call)]
    own_constructors = set()
    for kind in classes:
        if kind.name in [ast.unparse(call.func) for call in calls] or _is_exception(kind):
            for call in ast.walk(kind):
                if isinstance(call, ast.Call) and ast.unparse(call.func) == "super().__init__":
                    own_constructors.add(kind.name)
                    yield from ((kind.name, each) for each in call.args if _is_text(each))
    for call in calls:
        name = ast.unparse(call.func)
        if name not in own_constructors and name != "SystemExit" and len(call.args) == 1:
            yield name, call.args[0]


def _is_exception(kind: ast.ClassDef) -> bool:
    return any(ast.unparse(base).endswith(("Error", "Exception")) for base in kind.bases)


def _is_text(node: ast.expr) -> bool:
    is_literal = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return is_literal or isinstance(node, ast.JoinedStr | ast.BinOp)


def _is_quoted(message: ast.expr, promises: str) -> bool:
    """Tell whether a docstring quotes a message, or a phrase at one of its ends."""
    if isinstance(message, ast.Constant):
        return any(f"{mark}{message.value!s}" in promises for mark in "\"'`")
    values = [each.value for each in ast.walk(message) if isinstance(each, ast.Constant)]
    phrases = [each.strip() for each in values if isinstance(each, str) and " " in each.strip()]
    forms = [form for each in phrases for mark in "\"'`" for form in (mark + each, each + mark)]
    return any(form in promises for form in forms)

"""Taking out of a learner's program all that could tell whose it is."""

import ast
import builtins
import re
from collections.abc import Iterable

from bugkata.kata.outline import Definition, top_names

_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[^\W\d_][^\W\dA-Z_]*|\d+")
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+")
_STAND_IN = "someone"
_PYTHONS = {name for each in (builtins, str, list, dict, set, int) for name in dir(each)}
_PYTHONS |= {"default", "end", "key", "self", "start"}
_SHORTEST = 2
_SHORTEST_NUMBER = 4


def words(text: str) -> set[str]:
    """Split text, snake_case and camelCase into words, in lower case."""
    return {word.lower() for word in _WORD.findall(text)}


def anonymous(source: str, identity: Iterable[str], corrected: str, common: set[str]) -> str:
    """Drop comments, docstrings, unused constants and the main block, and replace names.

    `identity` has the learner's name, id and address. A word of theirs that is `common`, because
    the kata uses it too, stays. Raise SyntaxError if the source is not Python.
    """
    tree, own = ast.parse(source), {word for text in identity for word in words(text)}
    own |= {re.sub(r"[\W_]", "", text).lower() for text in identity}
    own = {w for w in own - common if len(w) >= (_SHORTEST_NUMBER if w.isdigit() else _SHORTEST)}
    nodes = list(ast.walk(tree))
    read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    read |= top_names(corrected) - {"__author__"}
    tree.body = [node for node in tree.body if not _is_label(node, read)]
    renamed = _new_names(nodes, own)
    for node in nodes:
        for field, value in ast.iter_fields(node):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                kept = [each for each in value if not _is_remark(each)]
                setattr(node, field, kept or [ast.Pass()])
            elif isinstance(node, ast.Constant) and isinstance(value, str) and field == "value":
                node.value = _replace(_ADDRESS.sub(_STAND_IN, value), own)
            elif isinstance(value, str):
                setattr(node, field, renamed.get(value, value))
            elif isinstance(node, ast.Global | ast.Nonlocal):
                node.names = [renamed.get(name, name) for name in value]
    return ast.unparse(tree) + "\n"


def _is_remark(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_label(node: ast.stmt, read: set[str]) -> bool:
    """Tell whether a statement at the top level only labels the program, or tries it out."""
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()]), orelse=[]):
            return True
        case ast.Expr(ast.Call(ast.Name("print"))):
            return True
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=value):
            calls = value and any(isinstance(part, ast.Call) for part in ast.walk(value))
            return name not in read and not calls
    return False


def _new_names(nodes: list[ast.AST], own: set[str]) -> dict[str, str]:
    """Rename what the program itself defines. A name of Python's or a library's must stay."""
    defined = {node.name for node in nodes if isinstance(node, Definition)}
    defined |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    defined |= {node.asname for node in nodes if isinstance(node, ast.alias) and node.asname}
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            defined.add(node.id if isinstance(node, ast.Name) else node.attr)
    telling = sorted(name for name in defined if words(name) & own and name not in _PYTHONS)
    return {name: f"{_replace(name, own)}_{number}" for number, name in enumerate(telling, 1)}


def _replace(text: str, own: set[str]) -> str:
    return _WORD.sub(lambda found: _STAND_IN if found[0].lower() in own else found[0], text)

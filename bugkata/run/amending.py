"""Code that turns a loaded module into a variant which differs in more than function bodies.

That saves a fresh pytest. It can be done for a function's parameters, and for a private constant
that only functions read. Whatever is in doubt gets no amendment.
"""

import ast
import builtins
import copy
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from bugkata.run.messages import SET_PARAMETERS
from bugkata.support.lines import lines_of

_BUILT_IN = vars(builtins).keys() - {"globals", "vars", "locals", "eval", "exec"}
_IMMUTABLE = (
    *(ast.Constant, ast.Name, ast.Tuple, ast.BinOp, ast.UnaryOp),
    *(ast.operator, ast.unaryop, ast.expr_context),
)


class Amendment(NamedTuple):
    source: str
    lines: set[int]
    """The original's lines that read a new constant, and those of each `def` that has changed."""


class Amender:
    def __init__(self, source: str, is_private: Callable[[str], bool]) -> None:
        self._tree, self._lines, self._is_private = ast.parse(source), lines_of(source), is_private
        self._bound = Counter(_bound(self._tree))
        self._reads: dict[str, set[int]] = {}
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Global):
                self._bound.update(2 * node.names)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self._reads.setdefault(node.id, set()).add(node.lineno)

    def amendment(self, edited: str) -> Amendment | None:
        self._edited, self._parts, self._affected = lines_of(edited), list[str](), set[int]()
        self._changed: set[str] = set()
        self._settled = _BUILT_IN - self._bound.keys()
        """The names that mean the same after the import as they did at this point of it."""
        try:
            is_possible = self._amend(self._tree.body, ast.parse(edited).body, None)
        except (SyntaxError, ValueError):
            return None
        return Amendment("\n".join(self._parts), self._affected) if is_possible else None

    def _amend(self, olds: list[ast.stmt], news: list[ast.stmt], members: set[str] | None) -> bool:
        """Go through a module's statements, or those of a class that binds some `members`."""
        return len(olds) == len(news) and all(
            self._statement(old, new, members) for old, new in zip(olds, news, strict=True)
        )

    def _statement(self, old: ast.stmt, new: ast.stmt, members: set[str] | None) -> bool:
        match old, new:
            case ast.FunctionDef(), ast.FunctionDef():
                return self._function(old, new, members or set())
            case ast.ClassDef(), ast.ClassDef():
                heads = [[*each.decorator_list, *each.bases, *each.keywords] for each in (old, new)]
                inner = {name for each in old.body for name in _bound(each)}
                return self._is_same(*heads) and self._amend(old.body, new.body, inner)
            case ast.Import() | ast.ImportFrom(), _ if members is None:
                self._settled |= {name for name in _bound(old) if self._bound[name] == 1}
                if getattr(old, "module", "") == "__future__":
                    self._parts.append(ast.unparse(old))
        is_alike = _text(old, self._lines) == _text(new, self._edited)
        is_same = is_alike and not (self._changed and self._changed & _read(new))
        match old, new:
            case (ast.Assign([ast.Name(name)]), ast.Assign([ast.Name(other)], value)) | (
                ast.AnnAssign(ast.Name(name), value=ast.expr()),
                ast.AnnAssign(ast.Name(other), value=ast.expr() as value),
            ) if members is None and name == other and self._bound[name] == 1:
                return self._constant(name, value, is_same)
        return is_same

    def _constant(self, name: str, value: ast.expr, is_same: bool) -> bool:
        is_known = self._can_evaluate(value, set())
        if is_known and all(isinstance(node, _IMMUTABLE) for node in ast.walk(value)):
            self._settled.add(name)
        if not is_same:
            self._changed.add(name)
            self._parts.append(f"{name} = {ast.unparse(value)}")
            self._affected |= self._reads.get(name, set())
        return is_same or (is_known and self._is_private(name))

    def _function(self, old: ast.FunctionDef, new: ast.FunctionDef, members: set[str]) -> bool:
        if not self._is_same(
            *([*f.decorator_list, *filter(None, [f.returns])] for f in (old, new))
        ):
            return False
        if self._is_same([old.args], [new.args]):
            return True
        parameters = copy.deepcopy(new.args)
        kept = {ast.dump(node) for node in ast.walk(old.args) if isinstance(node, ast.arg)}
        for node in ast.walk(parameters):
            if isinstance(node, ast.arg) and ast.dump(node) in kept:
                node.annotation = node.annotation if self._changed & _read(node) else None
        self._affected.add(old.lineno)
        self._parts += [
            f"def __new_parameters__({ast.unparse(parameters)}): pass",
            f"{SET_PARAMETERS}({new.lineno}, __new_parameters__)",
        ]
        return not new.decorator_list and self._can_evaluate(parameters, members)

    def _is_same(self, old: Sequence[ast.AST], new: Sequence[ast.AST]) -> bool:
        is_alike = list(map(ast.dump, old)) == list(map(ast.dump, new))
        return is_alike and not any(self._changed & _read(node) for node in new)

    def _can_evaluate(self, node: ast.AST, members: set[str]) -> bool:
        has_function = any(isinstance(each, ast.Lambda) for each in ast.walk(node))
        return not has_function and _read(node) <= self._settled - members


def _text(node: ast.stmt, lines: list[str]) -> list[str]:
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
    return lines[first - 1 : node.end_lineno]


def _read(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _bound(node: ast.AST) -> Iterator[str]:
    """Yield each name that some code binds in its own scope, as often as it does so."""
    match node:
        case ast.Name(name, ast.Store() | ast.Del()):
            yield name
        case ast.alias(name, alias):
            yield (alias or name).partition(".")[0]
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
            return
    for child in ast.iter_child_nodes(node):
        yield from _bound(child)

"""The code before a change as a known bug: an edit that undoes each changed function or constant.

What only moved, or changed only in names, annotations, comments or layout, has not changed. Nor has
a condition that was only turned round.
"""

import ast
import builtins
import re
import symtable
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import CodeType
from typing import Any, NamedTuple

from bugkata.audit.branch import BranchChange, names_used
from bugkata.source.code import FunctionNode, SourceFile, first_line
from bugkata.source.edit import Edit
from bugkata.support.lines import changes

_MIRRORED: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Gt: ast.Lt,
    ast.GtE: ast.LtE,
    ast.Eq: ast.Eq,
    ast.NotEq: ast.NotEq,
    ast.Is: ast.Is,
    ast.IsNot: ast.IsNot,
}


@dataclass(frozen=True)
class Definition:
    """A function, a method, or an assignment at the top of a module or of a class."""

    name: str
    node: ast.stmt
    source: SourceFile

    @property
    def lines(self) -> range:
        return range(first_line(self.node), (self.node.end_lineno or self.node.lineno) + 1)

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, FunctionNode)

    @property
    def span(self) -> tuple[int, int]:
        """That of a function takes in its decorators and its indentation."""
        start, end = self.source.span(self.node)
        return self.source.line_start(self.lines[0]) if self.is_function else start, end

    @cached_property
    def bytecode(self) -> object:
        """What it does, without its own name and those of its local variables."""
        if isinstance(self.node, ast.Assign | ast.AnnAssign) and self.node.value:
            return _instructions(compile(ast.unparse(self.node.value), "", "eval"))
        tree = Normalizer().visit(ast.parse(ast.unparse(self.node)))
        for node in ast.walk(tree):
            if isinstance(node, ast.arg):
                node.annotation = None
            elif isinstance(node, FunctionNode):
                node.returns = None
                if ast.get_docstring(node) is not None:
                    node.body = node.body[1:] or [ast.Pass()]
        assert isinstance(tree.body[0], FunctionNode)
        tree.body[0].name = "function"
        # Written out afresh, since the places of lines leave traces in bytecode.
        return _instructions(compile(ast.unparse(tree), "", "exec"))


class Normalizer(ast.NodeTransformer):
    """Writes a condition one way, where Python has two that do the same."""

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        match node:
            case ast.Compare(left, [operator], [right]) if type(operator) in _MIRRORED:
                is_greater = isinstance(operator, ast.Gt | ast.GtE)
                is_reversed = is_greater or isinstance(left, ast.Constant)
                if is_reversed and _may_swap(left, right):
                    return ast.Compare(right, [_MIRRORED[type(operator)]()], [left])
            case ast.If(ast.UnaryOp(ast.Not(), test), body, [_, *_] as otherwise):
                return ast.If(test, otherwise, body)
            case ast.IfExp(ast.UnaryOp(ast.Not(), test), value, other):
                return ast.IfExp(test, other, value)
        return node


def _may_swap(left: ast.expr, right: ast.expr) -> bool:
    """Tell whether it is all the same which of two operands is evaluated first."""
    if isinstance(left, ast.Constant) or isinstance(right, ast.Constant):
        return True
    acting = (ast.Call, ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr)
    return not any(isinstance(node, acting) for side in (left, right) for node in ast.walk(side))


class FileChange(NamedTuple):
    lines: set[int]
    """The lines that differ, but for those of a definition that does the same as before."""
    reverts: list[Edit]


def definitions(source: SourceFile) -> list[Definition]:
    functions = [Definition(found.name, found.node, source) for found in source.definitions]
    return [*functions, *_constants(source, source.tree.body, "")]


def undone_by(revert: Edit, source: SourceFile) -> Definition:
    """A revert may begin above its definition, to bring back an import. It always ends with it."""
    return next(found for found in definitions(source) if found.span[1] == revert.end)


def compare(change: BranchChange, sources: Mapping[str, SourceFile]) -> dict[str, FileChange]:
    """Say what has changed in each of the sources that `change.before` names."""
    now = {file: definitions(sources[file]) for file in change.before}
    earlier = {file: _earlier(text) for file, text in (change.before | change.deleted).items()}
    same, pairs = [], {}
    for file in now:
        same += _take_equal(earlier[file], now[file], by_name=True)
        pairs[file] = list(_take_namesakes(earlier[file], now[file]))
    gone = [definition for left in earlier.values() for definition in left]
    for file in now:  # What is left may have come from another file.
        same += _take_equal(gone, now[file], by_name=False)
    for file in now:
        pairs[file] += _take_namesakes(gone, now[file])

    compared = {}
    for file, text in change.before.items():
        source = sources[file]
        lines = {index + 1 for part in changes(text, source.text) for index in part.new}
        lines -= {line for kept in same if kept.source is source for line in kept.lines}
        compared[file] = FileChange(lines, _reverts(file, pairs[file]))
    return compared


def effects(tree: ast.Module, name: str) -> set[str]:
    """List what a function and its helpers call or set for the effect alone, outside themselves.

    That is `mail.send` or `REGISTRY`, and a replay of the function's calls cannot see it.
    """
    functions = [node for node in ast.walk(tree) if isinstance(node, FunctionNode)]
    reached = [function for function in functions if function.name == name.rpartition(".")[2]]
    found: set[str] = set()
    for function in reached:  # It grows by the helpers.
        used = names_used(ast.walk(function))
        reached += [other for other in functions if other.name in used and other not in reached]
        inside = {*local_names(function), *(other.name for other in functions), *dir(builtins)}
        paths = map(_acted_on, ast.walk(function))
        found |= {path for path in paths if path and path.partition(".")[0] not in inside}
    return found


def _acted_on(node: ast.AST) -> str:
    """Give the dotted name that a statement calls, or that an assignment sets or fills."""
    match node:
        case ast.Expr(ast.Call(place) | ast.Await(ast.Call(place))):
            return re.split(r"[(\[]", ast.unparse(place))[0]
        case ast.Name(ctx=context) | ast.Attribute(ctx=context) | ast.Subscript(ctx=context):
            if not isinstance(context, ast.Load):
                return re.split(r"[(\[]", ast.unparse(node))[0]
    return ""


def local_names(function: FunctionNode) -> set[str]:
    nodes = list(ast.walk(function))
    variables = [node for node in nodes if isinstance(node, ast.Name)]
    assigned = {node.id for node in variables if isinstance(node.ctx, ast.Store)}
    shared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    return (assigned - shared) | {node.arg for node in nodes if isinstance(node, ast.arg)}


def _constants(source: SourceFile, body: list[ast.stmt], prefix: str) -> Iterator[Definition]:
    for node in body:
        match node:
            case ast.ClassDef():
                yield from _constants(source, node.body, f"{prefix}{node.name}.")
            case ast.Assign([target, *_]) | ast.AnnAssign(target, value=ast.expr()):
                name = ast.unparse(target)
                if not name.endswith("__"):  # No test is asked to check __all__ or __version__.
                    yield Definition(prefix + name, node, source)


def _instructions(code: CodeType) -> object:
    constants = [_instructions(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    arguments = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
    return code.co_code, code.co_exceptiontable, code.co_flags, code.co_names, arguments, constants


def _earlier(text: str) -> list[Definition]:
    try:
        compile(text, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return []
    return definitions(SourceFile(text))


def _take_equal(old: list[Definition], new: list[Definition], by_name: bool) -> list[Definition]:
    """Take the pairs that do the same out of both lists, and give the new one of each.

    A function that has moved may have a new name. A constant may not: many equal 0 by chance.
    """
    taken = []
    for current in new[:]:
        for earlier in old:
            may_match = earlier.name == current.name or (not by_name and current.is_function)
            if may_match and _does_the_same(earlier, current):
                old.remove(earlier)
                new.remove(current)
                taken.append(current)
                break
    return taken


def _does_the_same(one: Definition, other: Definition) -> bool:
    is_same_text = one.source.text[slice(*one.span)] == other.source.text[slice(*other.span)]
    return is_same_text or (one.is_function == other.is_function and one.bytecode == other.bytecode)


def _take_namesakes(
    old: list[Definition], new: list[Definition]
) -> Iterator[tuple[Definition, Definition]]:
    """Pair each changed definition with its earlier version, and take both out of the lists."""
    for current in new[:]:
        named = [earlier for earlier in old if earlier.name == current.name]
        candidates = [earlier for earlier in named if earlier.is_function == current.is_function]
        if any(map(_shares_its_name, [current, *candidates])):
            decorators = _decorators(current)
            candidates = [earlier for earlier in candidates if _decorators(earlier) == decorators]
        if candidates:
            old.remove(candidates[0])
            new.remove(current)
            yield candidates[0], current


def _shares_its_name(definition: Definition) -> bool:
    """A getter and its setter do so, and a function and its overloads."""
    return sum(other.name == definition.name for other in definition.source.definitions) > 1


def _decorators(definition: Definition) -> list[str]:
    return [ast.dump(decorator) for decorator in getattr(definition.node, "decorator_list", [])]


def _reverts(file: str, pairs: list[tuple[Definition, Definition]]) -> list[Edit]:
    edits, counts = [], Counter[str]()
    for earlier, current in pairs:
        now, (start, end) = current.source, current.span
        new = earlier.source.text[slice(*earlier.span)]
        indentation = now.indentation(current.node)
        if current.is_function and indentation != earlier.source.indentation(earlier.node):
            new = textwrap.indent(ast.unparse(earlier.node), indentation)
        if helpers := _lost_helpers(earlier, now):
            top = next(node for node in now.tree.body if (node.end_lineno or 0) >= current.lines[0])
            top_start = now.line_start(first_line(top))
            start, new = top_start, helpers + now.text[top_start:start] + new
        counts[current.name] += 1
        name = f"{current.name}__revert_{counts[current.name]}"
        edits.append(Edit(name, "revert", "revert", start, end, new, file))
    return edits


def _lost_helpers(earlier: Definition, now: SourceFile) -> str:
    """Give the imports, constants and functions that an old definition needs and that are gone.

    Without them any test would fail on a NameError, and seem to be a test of the change.
    """
    old = earlier.source
    lost = _bound_names(old.text) - _bound_names(now.text)
    wanted = _names_read(earlier.node) & lost
    if not wanted:
        return ""
    binders = {node: _bound_names(ast.unparse(node)) & lost for node in old.tree.body}
    chosen: set[ast.stmt] = set()
    while more := [node for node in binders if binders[node] & wanted and node not in chosen]:
        chosen.update(more)
        wanted.update(*map(_names_read, more))
    return "".join(f"{ast.unparse(node)}\n" for node in old.tree.body if node in chosen)


def _bound_names(source: str) -> set[str]:
    symbols = symtable.symtable(source, "the module", "exec").get_symbols()
    return {name.get_name() for name in symbols if name.is_assigned() or name.is_imported()}


def _names_read(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}

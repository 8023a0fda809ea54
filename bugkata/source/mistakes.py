"""The mistakes that people make, as edits to a module. Most of them leave something out.

Each operator looks at one node of a function, and yields the changes that it can make there.
"""

import ast
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from bugkata.source.code import FunctionNode, SourceFile
from bugkata.source.edit import Edit

_LONGEST_QUOTE = 60
_LOOSE = (ast.BoolOp, ast.IfExp, ast.Lambda, ast.NamedExpr)
_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Await, *_LOOSE)


class TextEdit(NamedTuple):
    """The characters from `start` up to `end` give way to `new`."""

    start: int
    end: int
    new: str
    description: str


@dataclass
class Site:
    """A node in the body of a function."""

    module: SourceFile
    title: str
    """The function's name, after that of its class."""
    function: FunctionNode
    like_variables: list[list[str]]
    parent: ast.AST
    node: ast.AST

    @property
    def source(self) -> str:
        return self.module.text

    @property
    def is_elif(self) -> bool:
        return isinstance(self.node, ast.If) and self.text(self.node).startswith("elif")

    @property
    def block(self) -> list[ast.stmt]:
        """The statements among which the node stands. It is empty for any other node."""
        blocks = [getattr(self.parent, name, None) for name in ("body", "orelse", "finalbody")]
        found = [block for block in blocks if isinstance(block, list) and self.node in block]
        return found[0] if found and not self.is_elif else []

    @property
    def following(self) -> list[ast.stmt]:
        block = self.block
        return next((block[n + 1 :] for n, node in enumerate(block) if node is self.node), [])

    def span(self, node: Any) -> tuple[int, int]:
        return self.module.span(node)

    def text(self, node: ast.AST) -> str:
        return self.module.text_of(node)

    def indent(self, node: ast.AST) -> str:
        return self.module.indentation(node)

    def quote(self, node: ast.AST) -> str:
        return quoted(self.text(node))

    def operand(self, node: ast.expr) -> str:
        """Give an expression's text, in brackets if an operator beside it would split it."""
        return f"({self.text(node)})" if isinstance(node, _LOOSE) else self.text(node)

    def line_start(self, node: ast.stmt) -> int:
        """Find where a statement's line begins, or the comment above it."""
        line = node.lineno - 1
        while line and self.module.lines[line - 1].lstrip().startswith("#"):
            line -= 1
        return self.module.starts[line]

    def moved(self, first: ast.stmt, last: ast.stmt, like: ast.stmt) -> str:
        """Give the lines of some statements, indented like another."""
        lines = self.source[self.line_start(first) : self._line_end(last)]
        return textwrap.indent(textwrap.dedent(lines), self.indent(like)).rstrip("\n") + "\n"

    def replaced(self, new: str, description: str) -> TextEdit:
        return TextEdit(*self.span(self.node), new, description)

    def reduced_to(self, part: ast.expr, description: str) -> TextEdit:
        """Put a part of the node in its place."""
        binds_tightly = isinstance(self.parent, (*_OPERATIONS, ast.Attribute))
        needs_brackets = binds_tightly and isinstance(part, _OPERATIONS)
        text = self.text(part)
        return self.replaced(f"({text})" if needs_brackets else text, description)

    def lines_replaced(
        self, first: ast.stmt, last: ast.stmt, new: str, description: str
    ) -> TextEdit:
        return TextEdit(self.line_start(first), self._line_end(last), new, description)

    def removed(self, description: str) -> TextEdit:
        """Take a statement out. If it stands alone or shares its line, `pass` takes its place."""
        node = self.node
        assert isinstance(node, ast.stmt)
        shares_its_line = any(e is not node and e.lineno == node.lineno for e in self.block)
        if len(self.block) == 1 or shares_its_line:
            return self.replaced("pass", description)
        return self.lines_replaced(node, node, "", description)

    def still_compiles(self, edited: str) -> bool:
        """Try an edited module. Only the lines of this function can differ, so they will do."""
        start = self.line_start(self.function)
        end = self._line_end(self.function) + len(edited) - len(self.source)
        opening = "class _:\n" if self.indent(self.function) else ""
        try:
            compile(opening + edited[start:end], "", "exec", dont_inherit=True)
        except (SyntaxError, ValueError):
            return False
        return True

    def _line_end(self, node: ast.stmt) -> int:
        return min(self.module.starts[node.end_lineno or node.lineno], len(self.source))


def quoted(code: str) -> str:
    """Put code into a sentence, on one line."""
    code = " ".join(code.split())
    return f"`{code}`" if len(code) <= _LONGEST_QUOTE else f"`{code[: _LONGEST_QUOTE - 3]}...`"


def sites(source: str) -> Iterator[Site]:
    """Yield the nodes of a module's functions and methods, less the text of errors."""
    module = SourceFile(source)
    for title, function, *_ in module.functions:
        alike = _like_variables(function)
        pending: list[tuple[ast.AST, ast.AST]] = [
            (function, statement) for statement in function.body[::-1]
        ]
        while pending:
            parent, node = pending.pop()
            yield Site(module, title, function, alike, parent, node)
            # Before Python 3.12, the places of the nodes in an f-string are not exact.
            if not isinstance(node, ast.Raise | ast.JoinedStr | ast.Assert):
                pending += [(node, child) for child in [*ast.iter_child_nodes(node)][::-1]]


def _like_variables(function: FunctionNode) -> list[list[str]]:
    """Group the parameters of one type, and the variables that one statement unpacks."""
    by_type = defaultdict(list)
    for parameter in function.args.args:
        if parameter.arg not in ("self", "cls"):
            kind = ast.unparse(parameter.annotation) if parameter.annotation else ""
            by_type[kind].append(parameter.arg)
    unpacked = [
        [element.id for element in node.elts if isinstance(element, ast.Name) and element.id != "_"]
        for node in ast.walk(function)
        if isinstance(node, ast.Tuple) and isinstance(node.ctx, ast.Store)
    ]
    return [group for group in [*by_type.values(), *unpacked] if len(group) > 1]


_CONVERSIONS = {"lower", "upper", "casefold", "title", "capitalize", "strip", "lstrip", "rstrip"}
_COPIES = {"list", "dict", "set", "tuple", "copy", "deepcopy", "copy.copy", "copy.deepcopy"}
_Jump = ast.Raise | ast.Return | ast.Continue | ast.Break
_Container = ast.List | ast.Dict | ast.Set


class Mistake(NamedTuple):
    edit: Edit
    description: str
    """What the edited function does, such as "leaves out `.lower()`"."""


def generate(source: str) -> list[Mistake]:
    """List the mistakes that could be made in a module's functions, each result once."""
    found: dict[str, Mistake] = {}
    counts = Counter[str]()
    for site in sites(source):
        for operator, changes in OPERATORS.items():
            for start, end, new, description in changes(site):
                edited = source[:start] + new + source[end:]
                if edited != source and edited not in found and site.still_compiles(edited):
                    counts[site.title] += 1
                    name = f"{site.title}__mistake_{counts[site.title]}"
                    edit = Edit(name, "mistake", operator, start, end, new)
                    found[edited] = Mistake(edit, description)
    return list(found.values())


def _guard(site: Site) -> Iterator[TextEdit]:
    """Leave out an `if` that refuses or skips a case."""
    if _is_guard(site.node) and site.block and isinstance(site.node, ast.If):
        yield site.removed(f"leaves out the check {site.quote(site.node.test)}")


def _case(site: Site) -> Iterator[TextEdit]:
    """Leave out one of several cases, or treat every case like one of them."""
    match node := site.node:
        case ast.If(test, orelse=orelse) if site.is_elif:
            last = node.body[-1] if orelse else node
            yield site.lines_replaced(node, last, "", f"leaves out the case {site.quote(test)}")
        case ast.If(test, body, []) if not _is_guard(node):
            yield site.removed(f"leaves out the case {site.quote(test)}")
            always = site.moved(body[0], body[-1], like=node)
            yield site.lines_replaced(
                node, node, always, f"does not ask whether {site.quote(test)}"
            )
        case ast.IfExp(test, body, orelse):
            yield site.reduced_to(orelse, f"leaves out the case {site.quote(test)}")
            yield site.reduced_to(body, f"does not ask whether {site.quote(test)}")


def _condition(site: Site) -> Iterator[TextEdit]:
    """Leave out a part of a condition."""
    match site.node:
        case ast.BoolOp(op, values):
            word = " and " if isinstance(op, ast.And) else " or "
            for value in values:
                rest = word.join(site.operand(other) for other in values if other is not value)
                role = "default" if isinstance(value, ast.Constant) else "condition"
                yield site.replaced(rest, f"leaves out the {role} {site.quote(value)}")
        case ast.Compare(low, [_, _], [middle, high]):
            start, end = site.span(site.node)
            lower, upper = site.span(middle)
            yield TextEdit(start, lower, "", f"leaves out the limit {site.quote(low)}")
            yield TextEdit(upper, end, "", f"leaves out the limit {site.quote(high)}")


def _filter(site: Site) -> Iterator[TextEdit]:
    """Leave out the `if` of a comprehension."""
    match site.node:
        case ast.comprehension(iter=items, ifs=[test]):
            start, end = site.span(items)[1], site.span(test)[1]
            yield TextEdit(start, end, "", f"leaves out the condition {site.quote(test)}")


def _none(site: Site) -> Iterator[TextEdit]:
    """Take 0 or an empty value for None."""
    match site.node:
        case ast.Compare(value, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
            new = site.operand(value) if isinstance(op, ast.IsNot) else f"not {site.operand(value)}"
            yield site.replaced(new, f"treats a zero or empty {site.quote(value)} like `None`")


def _conversion(site: Site) -> Iterator[TextEdit]:
    """Leave out a change of case, or the stripping of spaces."""
    match site.node:
        case ast.Call(ast.Attribute(text, name)) if name in _CONVERSIONS:
            yield site.reduced_to(text, f"leaves out `.{name}()` after {site.quote(text)}")


def _rounding(site: Site) -> Iterator[TextEdit]:
    match site.node:
        case ast.Call(ast.Name("round"), [value, *digits]):
            yield site.reduced_to(value, f"does not round {site.quote(value)}")
            if not digits:
                yield site.replaced(f"int({site.text(value)})", "cuts off where it should round")
        case ast.BinOp(left, ast.Div(), right):
            start, end = site.span(left)[1], site.span(right)[0]
            new = site.source[start:end].replace("/", "//", 1)
            yield TextEdit(start, end, new, f"drops the remainder of {site.quote(site.node)}")


def _limit(site: Site) -> Iterator[TextEdit]:
    """Leave out what keeps a value within bounds."""
    match site.node:
        case ast.Call(ast.Name("min" | "max"), [one, other], []):
            for kept, limit in ((one, other), (other, one)):
                if not _is_constant(kept):
                    yield site.reduced_to(kept, f"leaves out the limit {site.quote(limit)}")
        case ast.Call(ast.Name("abs"), [value]):
            yield site.reduced_to(value, f"lets {site.quote(value)} be negative")
        case ast.BinOp(value, ast.Mod(), size) if isinstance(value, ast.BinOp):
            yield site.reduced_to(value, f"does not wrap around at {site.quote(size)}")
        case ast.Subscript(items, ast.Slice(lower, upper, None), ast.Load()) if lower or upper:
            yield site.reduced_to(items, f"takes all of {site.quote(items)}, and not a part")


def _order(site: Site) -> Iterator[TextEdit]:
    """Leave out a sort, its key or its direction."""
    match site.node:
        case ast.Call(ast.Name("sorted" | "reversed" as name), [items]):
            verb = "sort" if name == "sorted" else "reverse"
            yield site.replaced(f"list({site.text(items)})", f"does not {verb} {site.quote(items)}")
        case ast.keyword("key" | "reverse") if isinstance(site.parent, ast.Call):
            rest = [
                argument
                for argument in site.parent.args + site.parent.keywords
                if argument is not site.node
            ]
            new = f"{site.text(site.parent.func)}({', '.join(map(site.text, rest))})"
            yield TextEdit(*site.span(site.parent), new, f"leaves out {site.quote(site.node)}")
        case ast.Tuple([first, second]) if isinstance(site.parent, ast.Lambda):
            yield site.replaced(site.text(second), f"does not order by {site.quote(first)}")


def _tie_break(site: Site) -> Iterator[TextEdit]:
    match site.node:
        case ast.Tuple([*others, last]) if others and isinstance(site.parent, ast.Lambda):
            new = ", ".join(map(site.text, others))
            new = new if len(others) == 1 else f"({new})"
            yield site.replaced(new, f"does not break ties by {site.quote(last)}")


def _copy(site: Site) -> Iterator[TextEdit]:
    """Use a container itself in place of a copy."""
    match node := site.node:
        case ast.Call(ast.Attribute(original, "copy"), []) | ast.Subscript(
            original, ast.Slice(None, None, None), ast.Load()
        ):
            yield site.reduced_to(original, f"does not copy {site.quote(original)}")
        case ast.Call(maker, [ast.Name() | ast.Attribute() | ast.Subscript() as original], []):
            if ast.unparse(maker) in _COPIES:
                yield site.reduced_to(original, f"does not copy {site.quote(original)}")
        case ast.Assign([target], ast.Call(ast.Name("sorted"), [ast.Name(name)], keywords)):
            copy, options = site.text(target), ", ".join(map(site.text, keywords))
            new = f"{copy} = {name}\n{site.indent(node)}{copy}.sort({options})"
            yield site.replaced(new, f"sorts `{name}` itself, and not a copy")


def _update(site: Site) -> Iterator[TextEdit]:
    """Leave out a statement that changes something."""
    if site.function.name != "__init__" and site.block and _is_update(site.node, site.function):
        yield site.removed(f"leaves out {site.quote(site.node)}")


def _total(site: Site) -> Iterator[TextEdit]:
    """Overwrite what should be added to."""
    match site.node:
        case ast.AugAssign(target, ast.Add(), value):
            new = f"{site.text(target)} = {site.text(value)}"
            yield site.replaced(new, f"overwrites {site.quote(target)}, and should add to it")
        case ast.BinOp(earlier, ast.Add(), value) if _is_stored(site.parent):
            yield site.reduced_to(value, f"forgets to add {site.quote(earlier)}")


def _early_update(site: Site) -> Iterator[TextEdit]:
    """Change the state before the check that may refuse the call."""
    guard, later = site.node, site.following
    if not (_is_guard(guard) and isinstance(guard, ast.If)):
        return
    steps = [statement for statement in later if not _is_guard(statement)]
    update = next((step for step in steps if _is_update(step, site.function)), None)
    if update:
        first = steps[: steps.index(update) + 1]
        checks = [
            statement
            for statement in [guard, *later[: later.index(update)]]
            if statement not in first
        ]
        new = "".join(site.moved(statement, statement, like=guard) for statement in first + checks)
        description = f"does {site.quote(update)} before it checks {site.quote(guard.test)}"
        yield site.lines_replaced(guard, update, new, description)


def _iteration(site: Site) -> Iterator[TextEdit]:
    """Leave out the last or the first round of a loop."""
    if not (isinstance(site.parent, ast.For | ast.comprehension) and site.parent.iter is site.node):
        return
    match site.node:
        case ast.Call(ast.Name("range"), [end] | [_, end]):
            text = site.text(end)
            new = text.removesuffix(" + 1") if text.endswith(" + 1") else f"{text} - 1"
            yield TextEdit(*site.span(end), new, "ends its loop one round early")
        case ast.Name() | ast.Attribute() | ast.Call(ast.Attribute(attr="split" | "splitlines")):
            items = site.text(site.node)
            yield site.replaced(f"{items}[:-1]", f"skips the last of {site.quote(site.node)}")
            yield site.replaced(f"{items}[1:]", f"skips the first of {site.quote(site.node)}")


def _early_exit(site: Site) -> Iterator[TextEdit]:
    """Leave a loop after its first round, or at the first item that should be skipped."""
    match site.node, site.following:
        case ast.For(body=body, orelse=[]) | ast.While(body=body, orelse=[]), [ast.Return() as end]:
            inside = site.moved(end, end, like=body[-1])
            yield site.lines_replaced(end, end, inside, "returns inside its loop")
        case ast.Continue(), _:
            yield site.replaced("break", "ends its loop where it should skip one item")


def _not_found(site: Site) -> Iterator[TextEdit]:
    """Leave out the answer for when a loop has found nothing."""
    match site.block[-2:]:
        case [ast.For() | ast.While() as loop, ast.Return(ast.expr()) as last] if last is site.node:
            if any(isinstance(part, ast.Return) for part in ast.walk(loop)):
                yield site.removed("returns nothing when its loop runs to the end")


def _empty(site: Site) -> Iterator[TextEdit]:
    """Give up on an empty argument, which the loop over it would have handled well."""
    loop = site.node
    parameters = {parameter.arg for parameter in site.function.args.args} - {"self"}
    if isinstance(loop, ast.For) and site.parent is site.function:
        used = [part.id for part in ast.walk(loop.iter) if isinstance(part, ast.Name)]
        for name in [user for user in used if user in parameters][:1]:
            start, indent = site.line_start(loop), site.indent(loop)
            new = f"{indent}if not {name}:\n{site.indent(loop.body[0])}return None\n"
            yield TextEdit(start, start, new, f"returns `None` when `{name}` is zero or empty")


def _shared_state(site: Site) -> Iterator[TextEdit]:
    """Make one container where each object, or each row, needs its own."""
    match site.node:
        case ast.Assign([ast.Attribute(ast.Name("self"), name)], value) | ast.AnnAssign(
            ast.Attribute(ast.Name("self"), name), value=ast.expr() as value
        ) if site.parent is site.function and site.function.name == "__init__":
            is_fresh = isinstance(value, _Container) or ast.unparse(value).endswith("()")
            if is_fresh and not site.function.decorator_list:
                start, removal = site.line_start(site.function), site.removed("")
                shared = f"{site.indent(site.function)}{name} = {site.text(value)}\n\n"
                new = shared + site.source[start : removal.start] + removal.new
                yield TextEdit(start, removal.end, new, f"shares `{name}` among all its objects")
        case ast.ListComp(
            ast.List() | ast.BinOp(ast.List()) as row,
            [ast.comprehension(ast.Name("_"), ast.Call(ast.Name("range"), [size]), [])],
        ):
            new = f"[{site.text(row)}] * {site.operand(size)}"
            yield site.replaced(new, "uses one and the same list for every row")


def _variable(site: Site) -> Iterator[TextEdit]:
    """Use the wrong one of two variables that are alike."""
    node = site.node
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        for group in site.like_variables:
            for other in [name for name in group if name != node.id and node.id in group][:1]:
                yield site.replaced(other, f"uses `{other}` where it should use `{node.id}`")


def _error(site: Site) -> Iterator[TextEdit]:
    """Return quietly where an error is due."""
    match site.node:
        case ast.Raise(ast.Call(kind) | (ast.Name() as kind)):
            yield site.replaced("return None", f"returns where it should raise {site.quote(kind)}")


def _is_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and not node.orelse and isinstance(node.body[-1], _Jump)


def _is_constant(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) or ast.unparse(node).isupper()


def _is_stored(node: ast.AST) -> bool:
    return isinstance(node, ast.Assign) and not isinstance(node.targets[0], ast.Name)


def _is_update(node: ast.AST, function: FunctionNode) -> bool:
    match node:
        case ast.AugAssign() | ast.Delete() | ast.Expr(ast.Call()):
            return True
        case ast.Assign([ast.Name(name)]):
            return name in _names_before(node.lineno, function)
    return _is_stored(node)


def _names_before(line: int, function: FunctionNode) -> set[str]:
    """Name the parameters of a function, and the variables that it uses above a line."""
    nodes = list(ast.walk(function))
    names = {part.id for part in nodes if isinstance(part, ast.Name) and part.lineno < line}
    return names | {part.arg for part in nodes if isinstance(part, ast.arg)}


OPERATORS: dict[str, Callable[[Site], Iterator[TextEdit]]] = {
    "guard": _guard,
    "case": _case,
    "condition": _condition,
    "filter": _filter,
    "none": _none,
    "conversion": _conversion,
    "rounding": _rounding,
    "limit": _limit,
    "tie-break": _tie_break,
    "order": _order,
    "copy": _copy,
    "update": _update,
    "total": _total,
    "early-update": _early_update,
    "iteration": _iteration,
    "early-exit": _early_exit,
    "not-found": _not_found,
    "empty": _empty,
    "shared-state": _shared_state,
    "variable": _variable,
    "error": _error,
}

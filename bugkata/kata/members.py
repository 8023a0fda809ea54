"""What a kata's code offers: its public functions, what learners call them, and their rules."""

import ast
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from bugkata.calls import operators
from bugkata.source.code import FunctionNode

Definition = FunctionNode | ast.ClassDef

_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")


class Member(NamedTuple):
    """A public function, class or method."""

    rule: str
    """Its name, after that of its class if two have the same."""
    owner: str
    nodes: list[Definition]
    """Its definitions. A class is followed by its constructor, and a property by its setter."""

    @property
    def title(self) -> str:
        return ".".join(filter(None, [self.owner, self.nodes[0].name]))


@lru_cache(maxsize=8)
def top_names(source: str) -> frozenset[str]:
    """Name all that a module binds at its top level. One that does not parse has none."""
    try:
        statements = list(_statements(ast.parse(source).body))
    except (SyntaxError, ValueError):
        return frozenset()
    names = {node.name for node in statements if isinstance(node, Definition)}
    for node in statements:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names |= {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    return frozenset(names | set(constants(source)))


def constants(source: str) -> list[str]:
    """Name the variables that a module assigns to at its top level."""
    return [
        part.id
        for node in _statements(ast.parse(source).body)
        if isinstance(node, ast.Assign | ast.AnnAssign)
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        for part in ast.walk(target)
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
    ]


@lru_cache(maxsize=8)
def members(source: str) -> list[Member]:
    found: dict[tuple[str, str], list[Definition]] = {}
    for node in _statements(ast.parse(source).body):
        if isinstance(node, Definition) and not node.name.startswith("_"):
            found.setdefault(("", node.name), []).append(node)
            for part in _statements(node.body) if isinstance(node, ast.ClassDef) else ():
                if isinstance(part, FunctionNode) and part.name in _CONSTRUCTORS:
                    found["", node.name].append(part)
                elif isinstance(part, FunctionNode) and (
                    part.name[0] != "_" or part.name[-2:] == "__"
                ):
                    found.setdefault((node.name, part.name), []).append(part)
    uses = Counter(name for _, name in found)
    return [
        Member(f"{owner}-{name}" if owner and uses[name] > 1 else name, owner, nodes)
        for (owner, name), nodes in found.items()
    ]


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield a block's statements, and those under its `if`s and `try`s."""
    for node in body:
        yield node
        if isinstance(node, ast.If) and "__main__" not in ast.dump(node.test):
            yield from _statements([*node.body, *node.orelse])
        elif isinstance(node, ast.Try):
            handled = [statement for handler in node.handlers for statement in handler.body]
            yield from _statements([*node.body, *node.orelse, *handled])


POINTER = "Look closely at this part: "
"""How a hint begins that quotes the one sentence of a rule which a bug breaks."""

_FORMS = operators.FORMS | {
    **{f"__i{name[2:]}": form.replace(" {1}", "= {1}") for name, form in operators.FORMS.items()},
    "__call__": "{0}()",
    "__enter__": "with {0}",
    "__exit__": "with {0}",
}


def is_special(member: Member) -> bool:
    return member.nodes[0].name.startswith("__")


def spoken(member: Member) -> str:
    """Give a function's name, or for a special method its use, such as `money == other`."""
    name = member.nodes[0].name
    if not is_special(member):
        return name
    form = _FORMS.get(name, name.strip("_") + "({0})")
    other = "key" if name.endswith("item__") else "other"
    return form.format(member.owner.lower(), other, "value")


def new_rule(member: Member) -> str:
    """Give the id that a member's rule gets in a new kata."""
    if is_special(member):
        return f"{member.owner}-{member.nodes[0].name.strip('_')}"
    return member.rule


def rule_of(member: Member, rules: Collection[str]) -> str | None:
    """Find a member's rule among a kata's."""
    spellings = [new_rule(member), member.rule, member.rule.replace("_", "-")]
    return next((spelling for spelling in spellings if spelling in rules), None)


def rule_at(source: str, line: int, rules: Collection[str]) -> str:
    """Name the rule that a line works for, or else the first rule."""
    served = (rule_of(member, rules) for member in members_served(source, line))
    return next(filter(None, served), next(iter(rules), ""))


def member_at(source: str, line: int) -> Member | None:
    """Find the public function, method or constructor that a line is part of."""
    for member in members(source):
        if any(isinstance(node, FunctionNode) and _holds(node, line) for node in member.nodes):
            return member
    return None


def members_served(source: str, line: int) -> list[Member]:
    """List the members that a line works for: its own, or those that use its helper or constant.

    Those that use it directly come first.
    """
    if member := member_at(source, line):
        return [member]
    tree = ast.parse(source)
    inner = [part for node in tree.body if isinstance(node, ast.ClassDef) for part in node.body]
    statements = [
        statement for statement in [*tree.body, *inner] if not isinstance(statement, ast.ClassDef)
    ]
    pending = [statement for statement in statements if _holds(statement, line)]
    classes = [n.name for n in tree.body if isinstance(n, ast.ClassDef) and _holds(n, line)]
    seen, found = set(pending), []
    while pending:
        names = _defines(pending.pop(0))
        for user in statements:
            if user not in seen and _mentions(user) & names:
                seen.add(user)
                if member := member_at(source, user.lineno):
                    found.append(member)
                else:
                    pending.append(user)
    return found or [member for member in members(source) if member.title in classes]


def _holds(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def _defines(node: ast.stmt) -> set[str]:
    if isinstance(node, FunctionNode):
        return {node.name}
    names = [part for part in ast.walk(node) if isinstance(part, ast.Name)]
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _mentions(node: ast.stmt) -> set[str]:
    parts = list(ast.walk(node))
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    return names | {part.attr for part in parts if isinstance(part, ast.Attribute)}

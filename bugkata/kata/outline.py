"""What a module offers: its names, and its public functions and methods."""

import ast
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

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
            names |= {(each.asname or each.name).partition(".")[0] for each in node.names}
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
                if isinstance(part, Function) and part.name in _CONSTRUCTORS:
                    found["", node.name].append(part)
                elif isinstance(part, Function) and (part.name[0] != "_" or part.name[-2:] == "__"):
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
        if isinstance(node, ast.If | ast.Try) and "__main__" not in ast.dump(
            getattr(node, "test", ast.Pass())
        ):
            handled = [line for each in getattr(node, "handlers", []) for line in each.body]
            yield from _statements([*node.body, *node.orelse, *handled])

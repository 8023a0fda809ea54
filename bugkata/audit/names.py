"""What a name in a project's code stands for, found by following imports and assignments."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bugkata.source.code import FunctionNode, parse

_Scope = ast.Module | FunctionNode | ast.Lambda | ast.ClassDef


class Definition(NamedTuple):
    """A class or a function of the project."""

    module: "Module"
    node: ast.ClassDef | FunctionNode


Origin = str | Definition
"""Outside the project it is a dotted name, such as `builtins.print` or `logging.getLogger().info`.

A call adds `()`. What cannot be followed is `?`, with any attributes and calls after it.
"""


class _Instance(NamedTuple):
    """The value of a parameter, of which only the annotation is known."""

    annotation: ast.expr


_Value = ast.expr | ast.ClassDef | FunctionNode | _Instance | str
"""What a name is bound to. A text is the dotted name of something imported."""

_UNKNOWN = "?"


class Modules:
    """A project's modules. Each is parsed when it is first needed."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._sources = sources
        self._files: dict[str, list[str]] = defaultdict(list)
        """By each dotted name under which a file might be imported."""
        self._parsed: dict[str, Module] = {}
        for file in sources:
            parts = file.removesuffix(".py").removesuffix("/__init__").split("/")
            for start in range(len(parts)):
                if start == 0 or "/".join([*parts[:start], "__init__.py"]) not in sources:
                    self._files[".".join(parts[start:])].append(file)

    def module(self, file: str) -> "Module":
        if file not in self._parsed:
            self._parsed[file] = Module(self, file, self._sources[file])
        return self._parsed[file]

    def imported(self, name: str) -> set[Origin]:
        """Follow a dotted name into the project, if it leads there."""
        module, _, member = name.rpartition(".")
        origins: set[Origin] = set()
        for file in [] if name in self._files else self._files.get(module, []):
            origins |= self.module(file).global_origins(member)
        return origins or {name}


class Module:
    def __init__(self, modules: Modules, file: str, source: str) -> None:
        self._modules, self._file = modules, file
        self.tree = parse(source.encode())
        self._scopes: dict[ast.AST, _Scope] = {}
        """The scope in which each node lies."""
        self._names: dict[tuple[_Scope, str], list[_Value]] = defaultdict(list)
        self._attributes: dict[tuple[_Scope, str], list[_Value]] = defaultdict(list)
        """What the methods of each class assign to `self`."""
        self._under_way: set[_Value] = set()

        assigned: dict[ast.AST, _Value] = {}
        for node in ast.walk(self.tree):  # A parent comes before its children.
            inner = node if isinstance(node, _Scope) else self._scopes[node]
            self._scopes.update(dict.fromkeys(ast.iter_child_nodes(node), inner))
            if isinstance(node, ast.Assign):
                assigned.update(dict.fromkeys(node.targets, node.value))
            elif isinstance(node, ast.AnnAssign):
                assigned[node.target] = node.value or _Instance(node.annotation)
            self._bind(node, assigned.get(node, _UNKNOWN))

    def _bind(self, node: ast.AST, value: _Value) -> None:
        match node:
            case ast.Global(names):
                for name in names:
                    self._names[self._scopes[node], name] = self._names[self.tree, name]
            case ast.Name(name, ast.Store()):
                self._names[self._scopes[node], name].append(value)
            case ast.Attribute(ast.Name("self" | "cls"), name, ast.Store()):
                if owner := self._class_around(node):
                    self._attributes[owner, name].append(value)
            case ast.arg(name, annotation):
                value = _Instance(annotation) if annotation else _UNKNOWN
                self._names[self._scopes[node], name].append(value)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._names[self._scopes[node], node.name].append(node)
            case ast.Import(aliases):
                for alias in aliases:
                    imported = alias.name if alias.asname else alias.name.partition(".")[0]
                    self._names[self._scopes[node], alias.asname or imported].append(imported)
            case ast.ImportFrom(module, aliases, level):
                package = self._file.split("/")[:-level] if level else []
                for alias in aliases:
                    imported = ".".join(filter(None, [*package, module, alias.name]))
                    self._names[self._scopes[node], alias.asname or alias.name].append(imported)

    def origins(self, node: ast.expr) -> set[Origin]:
        """Give all that an expression may stand for, other than None."""
        match node:
            case ast.Constant(None):
                return set()
            case ast.Name(name):
                return self._name_origins(name, self._scopes[node])
            case ast.Attribute(ast.Name("self" | "cls"), name) if owner := self._class_around(node):
                return self._member_origins(owner, name) or {f"{_UNKNOWN}.{name}"}
            case ast.Attribute(value, name):
                return {found for owner in self.origins(value) for found in self._get(owner, name)}
            case ast.Call(function):
                return {found for called in self.origins(function) for found in _results(called)}
            case ast.BoolOp(values=operands):
                return self._follow([*operands])
            case ast.IfExp(body=one, orelse=other):
                return self._follow([one, other])
        return {_UNKNOWN}

    def known_origins(self, node: ast.expr) -> set[Origin]:
        """In `logger or logging.getLogger()`, the part that is known tells what is expected."""
        origins = self.origins(node)
        return {found for found in origins if not (isinstance(found, str) and found[0] == _UNKNOWN)}

    def global_origins(self, name: str) -> set[Origin]:
        return self._follow(self._names.get((self.tree, name), [_UNKNOWN]))

    def results(self, function: FunctionNode) -> set[Origin]:
        if function.returns:
            return self._follow([_Instance(function.returns)])
        returns = (node for node in ast.walk(function) if isinstance(node, ast.Return))
        return self._follow([node.value for node in returns if node.value]) or {_UNKNOWN}

    def bases(self, node: ast.ClassDef) -> set[Origin]:
        return self._follow([*node.bases])

    def _name_origins(self, name: str, scope: _Scope) -> set[Origin]:
        while (scope, name) not in self._names:
            if scope is self.tree:
                return {f"builtins.{name}" if hasattr(builtins, name) else _UNKNOWN}
            scope = self._scopes[scope]
            while isinstance(scope, ast.ClassDef):  # Its methods do not see its names.
                scope = self._scopes[scope]
        return self._follow(self._names[scope, name])

    def _member_origins(self, owner: ast.ClassDef, name: str) -> set[Origin]:
        values = [*self._names.get((owner, name), []), *self._attributes.get((owner, name), [])]
        if values:
            return self._follow(values)
        bases = self.bases(owner) - {Definition(self, owner)}
        return {found for base in bases for found in self._get(base, name)}

    def _get(self, owner: Origin, name: str) -> set[Origin]:
        if isinstance(owner, str):
            return self._modules.imported(f"{owner}.{name}")
        module, node = owner
        members = module._member_origins(node, name) if isinstance(node, ast.ClassDef) else set()
        return members or {_UNKNOWN}

    def _follow(self, values: list[_Value]) -> set[Origin]:
        """A value that leads back to itself, as in `log = log.getChild("a")`, adds nothing."""
        origins: set[Origin] = set()
        for value in values:
            if value not in self._under_way:
                self._under_way.add(value)
                origins |= self._value_origins(value)
                self._under_way.remove(value)
        return origins

    def _value_origins(self, value: _Value) -> set[Origin]:
        if isinstance(value, str):
            return self._modules.imported(value)
        if isinstance(value, _Instance):
            classes = {found for node in _options(value.annotation) for found in self.origins(node)}
            return {found for called in classes for found in _results(called)}
        if isinstance(value, ast.expr):
            return self.origins(value)
        if isinstance(value, FunctionNode) and any(map(_is_property, value.decorator_list)):
            return self.results(value)
        return {Definition(self, value)}

    def _class_around(self, node: ast.AST) -> ast.ClassDef | None:
        while node in self._scopes:
            node = self._scopes[node]
            if isinstance(node, ast.ClassDef):
                return node
        return None


def _results(called: Origin) -> set[Origin]:
    """Give what a call returns. An instance of one of the project's classes has its members."""
    if isinstance(called, str):
        return {f"{called}()"}
    return {called} if isinstance(called.node, ast.ClassDef) else called.module.results(called.node)


def _options(annotation: ast.expr) -> Iterator[ast.expr]:
    """Yield the types in a union."""
    match annotation:
        case ast.BinOp(left, ast.BitOr(), right):
            yield from _options(left)
            yield from _options(right)
        case ast.Subscript(ast.Name("Optional") | ast.Attribute(attr="Optional"), inner):
            yield inner
        case _:
            yield annotation


def _is_property(decorator: ast.expr) -> bool:
    return ast.unparse(decorator).rpartition(".")[2] in ("property", "cached_property")

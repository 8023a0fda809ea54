"""Whether a mutant changes logic, or only a message, logging or a type.

A change that is not logic gates nothing, so whatever is in doubt counts as logic.
"""

import ast
import builtins
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Literal, cast

from bugkata.audit.names import Definition, Module, Modules, Origin
from bugkata.results.model import Kind
from bugkata.source.code import FunctionNode, SourceFile, deep_recursion
from bugkata.source.edit import Edit, piece_of
from bugkata.suite.assertions import callee
from bugkata.support import cache, files

_PUNCTUATION = " \t\n,()"
Role = Literal[
    "message",
    "logging",
    "typing",
    "exit-text",  # The text in `sys.exit("...")`. Without it, the exit status would change too.
    "effect",  # A call inside one of the others that may do real work, such as `queue.pop()`.
]

_LEVELS = {"trace", "debug", "info", "success", "warn", "warning", "error", "exception"}
_LEVELS |= {"critical", "fatal", "log", "basicConfig", "setLevel"}
_LOGGING_LIBRARIES = {"logging", "structlog", "loguru", "logbook"}
_LOGGER_MAKERS = {"getLogger", "get_logger", "get_task_logger", "getChild", "LoggerAdapter"}
_EXCEPTION_NAME = re.compile(r".*(Error|Exception|Warning)")
_TYPING_MODULES = ("typing.", "typing_extensions.", "collections.abc.")
_BUILT_IN_TYPES = {
    f"builtins.{kind.__name__}"
    for kind in (bool, bytes, complex, dict, float, frozenset, int, list, set, str, tuple, type)
}
_EXITS = {"sys.exit", "builtins.exit", "builtins.SystemExit"}
_WARNERS = {"warnings.warn", "argparse.ArgumentParser().error", "optparse.OptionParser().error"}
_MESSAGE_NAMES = {"message", "msg"}
_HELP_KEYWORDS = {"help", "short_help", "epilog"}
_PARSER_MAKERS = {"ArgumentParser", "add_parser", "add_subparsers", "add_argument_group"}
_TEXT_MAKERS = {"str", "repr", "format", "join", "dedent", "_", "gettext", "ngettext"}
_WITHOUT_EFFECT = {
    *_TEXT_MAKERS,
    *_LOGGER_MAKERS,
    *("abs", "bool", "dict", "float", "getattr", "hex", "id", "int", "isinstance", "len", "list"),
    *("max", "min", "round", "sorted", "sum", "tuple", "type"),
    *("decode", "lower", "replace", "split", "strip", "title", "upper", "items", "keys", "values"),
    *("dumps", "format_exc", "isEnabledFor", "isoformat", "pformat", "strftime", "total_seconds"),
    *("monotonic", "now", "perf_counter", "time"),
}
# The argument of these is a value that callers read.
_CARRIERS = {"KeyError", "StopIteration", "StopAsyncIteration", "SystemExit"}

Part = ast.stmt | ast.expr | ast.keyword
_Span = tuple[int, int, Role]
_Scope = ast.Module | ast.FunctionDef | ast.AsyncFunctionDef
_Assignment = ast.Assign | ast.AnnAssign | ast.AugAssign


class Kinds:
    """Gives the kind of each edit to a project."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        """`sources` are all its Python files, because a logger may be made in any of them."""
        self._sources, self._modules = sources, Modules(sources)
        self._digest = files.digest(sys.version, *sources, *sources.values())
        self._spans: dict[str, list[_Span]] = {}

    @deep_recursion()
    def of(self, edit: Edit) -> Kind:
        source = self._sources[edit.file]
        if edit.origin == "patch":
            return "logic"  # Somebody holds it to be a bug.
        if edit.origin == "revert":
            return self._kind_of_difference(edit.file, source, edit.apply(source))
        start, end, _ = piece_of(edit, source)
        # Removing an argument takes its comma too, which lies outside the argument's own node.
        old = source[start:end]
        start += len(old) - len(old.lstrip(_PUNCTUATION))
        end = start + len(old.strip(_PUNCTUATION))

        touched = [
            span for span in self._spans_in(edit.file) if span[0] <= end and start <= span[1]
        ]
        if any(role == "effect" and first < end and start < last for first, last, role in touched):
            return "logic"
        for first, last, role in sorted(touched):  # The outermost decides.
            if first <= start and end <= last and role != "effect":
                if role != "exit-text":
                    return role
                if edit.operator.startswith("string."):
                    return "message"
        return "logic"

    def _spans_in(self, file: str) -> list[_Span]:
        if file not in self._spans:
            subject = f"roles in {file} {self._sources[file]}"
            find = partial(self._find_spans, file)
            self._spans[file] = cache.remembered(subject, self._digest, list[_Span], find)
        return self._spans[file]

    def _find_spans(self, file: str) -> list[_Span]:
        source, roles = SourceFile(self._sources[file]), Roles(self._modules.module(file))
        # A keyword has a place in the text, just as an expression has.
        return [(*source.span(cast(ast.expr, node)), role) for node, role in roles.by_node.items()]

    @deep_recursion()
    def erased(self, file: str, source: str, *roles: Role) -> ast.Module:
        """Parse some version of a file, and take out its parts that have these roles."""
        module = Module(self._modules, file, source)
        _Eraser(Roles(module).by_node, set(roles)).visit(module.tree)
        return module.tree

    def _kind_of_difference(self, file: str, one: str, other: str) -> Kind:
        """Find how much has to be erased from two versions of a file to make them the same."""

        def without(source: str, *roles: Role) -> list[str]:
            # A revert may bring imports back. One inside a function is part of what that does.
            body = self.erased(file, source, *roles).body
            return [ast.dump(n) for n in body if not isinstance(n, ast.Import | ast.ImportFrom)]

        def differ_without(*roles: Role) -> bool:
            return without(one, *roles) != without(other, *roles)

        if differ_without("typing", "logging", "message"):
            return "logic"
        if differ_without("typing", "logging"):
            return "message"
        return "logging" if differ_without("typing") else "typing"


class _Eraser(ast.NodeTransformer):
    """Takes out the nodes with some roles, and docstrings and annotations."""

    def __init__(self, roles: dict[Part, Role], erased: set[Role]) -> None:
        self._erased = {node for node, role in roles.items() if role in erased}
        self._effects = {node for node, role in roles.items() if role == "effect"}

    def visit(self, node: ast.AST) -> ast.AST | None:
        match node:
            case ast.Expr(ast.Constant()):
                return None
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                node = ast.Assign([target], value)
            case ast.arg():
                node.annotation = None
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                node.returns = None
        if node in self._erased and self._effects.isdisjoint(ast.walk(node)):
            return ast.Constant(None) if isinstance(node, ast.expr) else None
        return self.generic_visit(node)


class Roles:
    """The parts of a module that only word a message, write a log or name a type."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self.by_node: dict[Part, Role] = {}
        self._inherited: dict[ast.AST, Role] = {}
        """The role of every node that lies within one of those above."""
        self._texts = set(_MESSAGE_NAMES)
        """The names that stand for a text."""

        nodes = list(ast.walk(module.tree))
        for node in nodes:
            if isinstance(node, _Assignment) and node.value and self._is_text(node.value):
                self._texts.update(map(_last_name, _targets(node)))
        # A parameter may hold anything, whatever its name stands for in another function.
        self._texts -= {node.arg for node in nodes if isinstance(node, ast.arg)} - _MESSAGE_NAMES
        for node in nodes:
            self._look_at(node)
        self._mark_type_aliases(nodes)
        for scope in nodes:
            if isinstance(scope, _Scope):
                self._spread(scope)

    def _look_at(self, node: ast.AST) -> None:
        match node:
            case ast.Expr(ast.Call() as call) if self._writes_a_log(call):
                self._mark(node, "logging", spare_effects=True)
            case ast.Assign(value=ast.Call() as call) | ast.AnnAssign(value=ast.Call() as call):
                if callee(call) in _LOGGER_MAKERS and self._always(call, _is_of_a_logger):
                    self._mark(node, "logging")
            case ast.If(test=test, orelse=[]) if self._typing_name(test) == "TYPE_CHECKING":
                self._mark(node, "typing")
            case ast.Assert(msg=ast.expr() as message):
                self._mark(message, "message")
            case ast.Raise(exc=ast.Call() as call):
                self._mark_message_of(call)
            case ast.ClassDef() if _is_exception(Definition(self._module, node)):
                for inner in ast.walk(node):
                    if isinstance(inner, ast.Call) and callee(inner) == "__init__":
                        self._mark_message_of(inner)
            case ast.Call():
                self._look_at_call(node)

    def _look_at_call(self, call: ast.Call) -> None:
        called, typing_name = self._module.known_origins(call.func), self._typing_name(call.func)
        if typing_name == "cast" and len(call.args) == 2:
            self._mark(call.args[0], "typing")
        elif typing_name in ("TypeVar", "ParamSpec", "NewType"):
            for argument in _arguments(call):
                self._mark(argument, "typing")
        elif called and called <= _EXITS:
            for argument in filter(self._is_text, call.args):
                self._mark(argument, "exit-text")
        elif self._always(call.func, _takes_a_message) or self._prints_an_error(call):
            self._mark_message_of(call)
        if any(
            isinstance(origin, Definition) or origin.startswith("builtins.") for origin in called
        ):
            return  # The project's own code may do anything with a keyword named `help`.
        for keyword in call.keywords:
            is_help = keyword.arg in _HELP_KEYWORDS and self._is_text(keyword.value)
            describes = keyword.arg == "description" and callee(call) in _PARSER_MAKERS
            if (
                is_help
                or describes
                or (keyword.arg == "stacklevel" and called == {"warnings.warn"})
            ):
                self._mark(keyword, "message")

    def _mark_message_of(self, call: ast.Call) -> None:
        """Mark the wording that an exception is given, but not a code or other data beside it."""
        called = self._module.known_origins(call.func)
        if called & _EXITS:
            return
        messages = [argument for argument in call.args if self._is_text(argument)]
        if len(messages) > 1:
            messages = list(filter(_is_prose, messages)) or messages[:1]
        if not self._always(call.func, _only_shows_its_text):
            # One word may be a code, as "E42" is.
            messages = [m for m in messages if _is_prose(m) or not isinstance(m, ast.Constant)]
        elif len(call.args) == 1 and all(isinstance(origin, str) for origin in called):
            messages = messages if callee(call) in _CARRIERS else call.args[:]
        for message in messages:
            self._mark(message, "message")
        for keyword in call.keywords:
            if keyword.arg in _MESSAGE_NAMES or _is_prose(keyword.value):
                self._mark(keyword, "message")

    def _mark_type_aliases(self, nodes: list[ast.AST]) -> None:
        """Mark each name for a type that only annotations read. `isinstance` makes it logic."""
        aliases = {
            target.id: statement
            for statement in _own_statements(self._module.tree)
            if isinstance(statement, ast.Assign) and self._is_type(statement.value)
            for target in statement.targets
            if isinstance(target, ast.Name) and not _may_be_called(target.id, statement.value)
        }
        notes = [
            getattr(node, field, None) for node in nodes for field in ("annotation", "returns")
        ]
        types = [*filter(None, notes), *aliases.values()]
        in_types = {inner for node in types for inner in ast.walk(node)}
        used = [node for node in nodes if node not in in_types and node not in self._inherited]
        for name in aliases.keys() - {node.id for node in used if isinstance(node, ast.Name)}:
            self._mark(aliases[name], "typing")

    def _is_type(self, node: ast.expr) -> bool:
        """A call in a type, as in `Annotated[int, Field(gt=0)]`, is there to be acted on."""
        if any(isinstance(inner, ast.Call) for inner in ast.walk(node)):
            return False
        match node:
            case ast.BinOp(left, ast.BitOr(), right):
                return self._is_type(left) or self._is_type(right) or self._is_class_or_none(right)
            case ast.Subscript(value):
                return self._is_type(value)
        return bool(self._typing_name(node)) or self._always(node, _BUILT_IN_TYPES.__contains__)

    def _spread(self, scope: _Scope) -> None:
        """Mark the variables that only marked parts read, and an `if` that holds nothing else."""
        reads: dict[str, list[ast.Name]] = {}
        shared: set[str] = set()
        for node in ast.walk(scope):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                reads.setdefault(node.id, []).append(node)
            elif isinstance(node, ast.Global | ast.Nonlocal):
                shared.update(node.names)

        # Backwards, so that what reads a variable, or lies in a block, has been marked already.
        for statement in reversed(list(_own_statements(scope))):
            users: list[ast.AST] = []
            is_text = False
            match statement:
                case ast.If():
                    users = [*statement.body, *statement.orelse]
                case ast.Assign() | ast.AnnAssign() | ast.AugAssign() if statement.value:
                    is_text = self._is_text(statement.value)
                    # Another module may import a constant, and a list may have another name too.
                    is_local = not isinstance(scope, ast.Module)
                    may_mark = is_text or (is_local and not isinstance(statement, ast.AugAssign))
                    match _targets(statement):
                        case [ast.Name(name)] if may_mark and name not in shared:
                            users = [*reads.get(name, [])]
            roles = [self._inherited.get(user) for user in users]
            if roles and all(role in ("message", "logging") for role in roles):
                role: Role = "message" if "message" in roles else "logging"
                self._mark(statement, role, spare_effects=not is_text)

    def _mark(self, node: Part, role: Role, spare_effects: bool = False) -> None:
        if node in self._inherited:
            return
        self.by_node[node] = role
        unmarked = [inner for inner in ast.walk(node) if inner not in self._inherited]
        self._inherited.update(dict.fromkeys(unmarked, role))
        if spare_effects:
            for effect in filter(self._may_have_an_effect, unmarked):
                assert isinstance(effect, ast.expr)
                self.by_node[effect] = "effect"
                self._inherited.update(dict.fromkeys(ast.walk(effect), "effect"))

    def _may_have_an_effect(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return callee(node) not in _WITHOUT_EFFECT and not self._writes_a_log(node)
        return isinstance(node, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom)

    def _always(self, node: ast.expr, holds: Callable[[Origin], bool]) -> bool:
        """Tell whether it is known what an expression stands for, and all of that passes a test."""
        origins = self._module.known_origins(node)
        return bool(origins) and all(map(holds, origins))

    def _writes_a_log(self, call: ast.Call) -> bool:
        return self._always(call.func, _is_a_logging_method)

    def _prints_an_error(self, call: ast.Call) -> bool:
        is_print = self._module.origins(call.func) == {"builtins.print"}
        return is_print and any("sys.stderr" in self._module.origins(a) for a in _arguments(call))

    def _is_class_or_none(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Constant):
            return node.value is None
        return isinstance(node, ast.Name) and self._always(node, _is_own_class)

    def _typing_name(self, node: ast.expr) -> str:
        """Give `cast` for typing's `cast`, under whatever name, and "" for what is not typing's."""
        match list(self._module.origins(node)):
            case [str(origin)] if origin.startswith(_TYPING_MODULES):
                return origin.rpartition(".")[2]
        return ""

    def _is_text(self, node: ast.expr) -> bool:
        match node:
            case ast.JoinedStr() | ast.Constant(str()):
                return True
            case ast.Name(name):
                return name in self._texts
            case ast.BinOp(left, ast.Mod()):
                return self._is_text(left)
            case ast.BinOp(left, ast.Add(), right) | ast.IfExp(body=left, orelse=right):
                return self._is_text(left) or self._is_text(right)
            case ast.BoolOp(values=values):
                return any(map(self._is_text, values))
        return callee(node) in _TEXT_MAKERS


def _own_statements(scope: _Scope) -> Iterator[ast.stmt]:
    """Yield a scope's statements in their order, but not those of a function or class in it."""
    pending: list[ast.AST] = [*reversed(scope.body)]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.stmt):
            yield node
        if not isinstance(node, _Scope | ast.ClassDef | ast.expr):
            pending += reversed(list(ast.iter_child_nodes(node)))


def _targets(assignment: _Assignment) -> list[ast.expr]:
    return assignment.targets if isinstance(assignment, ast.Assign) else [assignment.target]


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _last_name(node: ast.AST) -> str:
    """Give `c` for `c` and for `a.b.c`, and an empty text for any other expression."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
    return ""


def _is_prose(node: ast.expr) -> bool:
    """Tell a text of several words from a code such as "E42"."""
    constants = [inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant)]
    is_data = isinstance(node, ast.Dict | ast.List | ast.Tuple | ast.Set)
    return not is_data and any(isinstance(text, str) and " " in text for text in constants)


def _may_be_called(name: str, value: ast.expr) -> bool:
    """`UserId = int` names a type, but `FACTORY = list` may be called by another module."""
    return bool(_last_name(value)) and (name.isupper() or name.islower())


def _is_own_class(origin: Origin) -> bool:
    return isinstance(origin, Definition) and isinstance(origin.node, ast.ClassDef)


def _is_of_a_logger(origin: Origin) -> bool:
    """Tell what comes from a logging library, or from a framework's logger such as Flask's."""
    if isinstance(origin, Definition):
        return False
    library, *members = origin.replace("()", "").split(".")
    return library in _LOGGING_LIBRARIES or not {"logger", *_LOGGER_MAKERS}.isdisjoint(members)


def _is_a_logging_method(origin: Origin) -> bool:
    return _is_of_a_logger(origin) and str(origin).rpartition(".")[2] in _LEVELS


def _ancestors(origin: Origin) -> set[Origin]:
    """Give a class and its bases, as far as the first ones outside the project."""
    found, pending = set(), [origin]
    while pending:
        found.add(ancestor := pending.pop())
        if isinstance(ancestor, Definition) and isinstance(ancestor.node, ast.ClassDef):
            pending += ancestor.module.bases(ancestor.node) - found
    return found


def _is_exception(origin: Origin) -> bool:
    """A library's class is known only by its name."""
    outside = [origin for origin in _ancestors(origin) if isinstance(origin, str)]
    return any(map(_EXCEPTION_NAME.fullmatch, outside))


def _takes_a_message(origin: Origin) -> bool:
    return origin in _WARNERS or _is_exception(origin)


def _only_shows_its_text(origin: Origin) -> bool:
    """Tell a built-in, a function that warns, and an exception that adds no code to a built-in."""
    for ancestor in _ancestors(origin):
        if isinstance(ancestor, Definition):
            if any(isinstance(node, FunctionNode) for node in ast.walk(ancestor.node)):
                return False
        elif ancestor not in _WARNERS and not hasattr(builtins, ancestor.removeprefix("builtins.")):
            return False
    return True

"""Whether a mutant changes logic, or only a message, logging or a type.

A change that is not logic gates nothing, so whatever is in doubt counts as logic.
"""

import ast
import builtins
import re
from collections.abc import Iterator
from typing import Literal, cast

from bugkata.results.model import Kind
from bugkata.source.code import SourceFile, deep_recursion
from bugkata.source.edit import Edit, piece_of

_PUNCTUATION = " \t\n,()"
Role = Literal[
    "message",
    "logging",
    "typing",
    "exit-text",  # The text in `sys.exit("...")`. Without it, the exit status would change too.
    "effect",  # A call inside one of the others that may do real work, such as `queue.pop()`.
]

_LEVELS = {"trace", "debug", "info", "success", "warn", "warning", "error", "exception"}
_LEVELS |= {"critical", "fatal", "log"}
_LOGGER_MAKERS = {"getLogger", "get_logger", "getChild", "LoggerAdapter"}
_LOGGER_NAME = re.compile(r"(.*_)?(log|logger|logging)", re.IGNORECASE)
_EXCEPTION_NAME = re.compile(r".*(Error|Exception|Warning)")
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
_Scope = ast.Module | ast.FunctionDef | ast.AsyncFunctionDef
_Assignment = ast.Assign | ast.AnnAssign | ast.AugAssign


class Kinds:
    """Gives the kind of each edit to one file."""

    def __init__(self, source: str) -> None:
        self._source = source
        source_map = SourceFile(source)
        with deep_recursion():
            roles = Roles(ast.parse(source)).by_node
        # A keyword has a place in the text, just as an expression has.
        self._spans = [(*source_map.span(cast(ast.expr, n)), role) for n, role in roles.items()]

    def of(self, edit: Edit) -> Kind:
        if edit.origin == "revert":
            with deep_recursion():
                return _kind_of_difference(self._source, edit.apply(self._source))
        start, end, _ = piece_of(edit, self._source)
        # Removing an argument takes its comma too, which lies outside the argument's own node.
        old = self._source[start:end]
        start += len(old) - len(old.lstrip(_PUNCTUATION))
        end = start + len(old.strip(_PUNCTUATION))

        touched = [span for span in self._spans if span[0] <= end and start <= span[1]]
        if any(role == "effect" and first < end and start < last for first, last, role in touched):
            return "logic"
        for first, last, role in sorted(touched):  # The outermost decides.
            if first <= start and end <= last and role != "effect":
                if role != "exit-text":
                    return role
                if edit.operator.startswith("string."):
                    return "message"
        return "logic"


def _kind_of_difference(one: str, other: str) -> Kind:
    """Find how much has to be erased from two versions of a file to make them the same."""

    def differ_without(*erased: str) -> bool:
        return _without(one, set(erased)) != _without(other, set(erased))

    if differ_without("typing", "logging", "message"):
        return "logic"
    if differ_without("typing", "logging"):
        return "message"
    return "logging" if differ_without("typing") else "typing"


def _without(source: str, erased: set[str]) -> str:
    tree = ast.parse(source)
    _Eraser(Roles(tree).by_node, erased).visit(tree)
    return ast.dump(tree)


class _Eraser(ast.NodeTransformer):
    """Takes out the nodes with some roles, and docstrings and imports, which a revert may bring."""

    def __init__(self, roles: dict[Part, Role], erased: set[str]) -> None:
        self._erased = {node for node, role in roles.items() if role in erased}
        self._effects = {node for node, role in roles.items() if role == "effect"}

    def visit(self, node: ast.AST) -> ast.AST | None:
        match node:
            case ast.Expr(ast.Constant()) | ast.Import() | ast.ImportFrom():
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
    def __init__(self, tree: ast.Module) -> None:
        self.by_node: dict[Part, Role] = {}
        self._inherited: dict[ast.AST, Role] = {}
        """The role of every node that lies within one of those above."""
        self._loggers: set[str] = set()
        self._texts = set(_MESSAGE_NAMES)
        self._exceptions: set[str] = set()

        nodes = list(ast.walk(tree))
        for node in nodes:
            self._learn_names(node)
        # A parameter may hold anything, whatever its name stands for in another function.
        self._texts -= {node.arg for node in nodes if isinstance(node, ast.arg)} - _MESSAGE_NAMES
        for node in nodes:
            self._look_at(node)
        for scope in nodes:
            if isinstance(scope, _Scope):
                self._spread(scope)

    def _learn_names(self, node: ast.AST) -> None:
        """Note the names that stand for a logger, a text or a class of exceptions."""
        if isinstance(node, ast.ClassDef) and any(map(self._is_exception, node.bases)):
            self._exceptions.add(node.name)
        if isinstance(node, _Assignment) and node.value:
            names = set(map(_last_name, _targets(node)))
            if _called(node.value) in _LOGGER_MAKERS:
                self._loggers |= names
            elif self._is_text(node.value):
                self._texts |= names

    def _look_at(self, node: ast.AST) -> None:
        match node:
            case ast.Expr(ast.Call() as call) if self._writes_a_log(call):
                self._mark(node, "logging", spare_effects=True)
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                if _called(value) in _LOGGER_MAKERS:
                    self._mark(node, "logging")
            case ast.If(test=test, orelse=[]) if _last_name(test) == "TYPE_CHECKING":
                self._mark(node, "typing")
            case ast.Assert(msg=ast.expr() as message):
                self._mark(message, "message")
            case ast.Raise(exc=ast.Call() as call):
                self._mark_message_of(call)
            case ast.ClassDef(name=name) if name in self._exceptions:
                for inner in ast.walk(node):
                    if isinstance(inner, ast.Call) and _called(inner) == "__init__":
                        self._mark_message_of(inner)
            case ast.Call():
                self._look_at_call(node)

    def _look_at_call(self, call: ast.Call) -> None:
        name = _called(call)
        if name == "cast" and len(call.args) == 2 and _is_from_typing(call.func):
            self._mark(call.args[0], "typing")
        elif name in ("TypeVar", "ParamSpec", "NewType"):
            for argument in _arguments(call):
                self._mark(argument, "typing")
        elif name in ("exit", "SystemExit"):
            for argument in filter(self._is_text, call.args):
                self._mark(argument, "exit-text")
        elif name in ("warn", "error") or self._is_exception(call.func) or _prints_an_error(call):
            self._mark_message_of(call)
        for keyword in call.keywords:
            is_help = keyword.arg in _HELP_KEYWORDS and self._is_text(keyword.value)
            describes = keyword.arg == "description" and name in _PARSER_MAKERS
            if is_help or describes or (keyword.arg == "stacklevel" and name == "warn"):
                # The keyword of a `dict` is a key, which other code reads.
                self._mark(keyword.value if name == "dict" else keyword, "message")

    def _mark_message_of(self, call: ast.Call) -> None:
        """Mark the wording that an exception is given, but not a code or other data beside it."""
        name = _called(call)
        if name == "SystemExit":
            return
        messages = [argument for argument in call.args if self._is_text(argument)]
        if len(messages) > 1:
            messages = list(filter(_is_prose, messages)) or messages[:1]
        if len(call.args) == 1 and hasattr(builtins, name) and name not in _CARRIERS:
            messages = call.args[:]
        for message in messages:
            self._mark(message, "message")
        for keyword in call.keywords:
            if keyword.arg in _MESSAGE_NAMES or _is_prose(keyword.value):
                self._mark(keyword, "message")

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
            return _called(node) not in _WITHOUT_EFFECT and not self._writes_a_log(node)
        return isinstance(node, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom)

    def _writes_a_log(self, call: ast.Call) -> bool:
        if not isinstance(call.func, ast.Attribute):
            return False
        owner = _last_name(call.func.value)
        is_logger = owner in self._loggers or bool(_LOGGER_NAME.fullmatch(owner))
        is_new_logger = _called(call.func.value) in _LOGGER_MAKERS
        sets_up = call.func.attr in ("basicConfig", "setLevel")
        return (is_logger or is_new_logger) and (call.func.attr in _LEVELS or sets_up)

    def _is_exception(self, node: ast.expr) -> bool:
        name = _last_name(node)
        return name in self._exceptions or bool(_EXCEPTION_NAME.fullmatch(name))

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
        return _called(node) in _TEXT_MAKERS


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


def _called(node: ast.AST) -> str:
    return _last_name(node.func) if isinstance(node, ast.Call) else ""


def _is_prose(node: ast.expr) -> bool:
    """Tell a text of several words from a code such as "E42"."""
    constants = [inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant)]
    is_data = isinstance(node, ast.Dict | ast.List | ast.Tuple | ast.Set)
    return not is_data and any(isinstance(text, str) and " " in text for text in constants)


def _is_from_typing(function: ast.expr) -> bool:
    """Tell typing's `cast` from that of ctypes or of a data frame."""
    if isinstance(function, ast.Attribute):
        return _last_name(function.value) in ("typing", "typing_extensions", "t")
    return True


def _prints_an_error(call: ast.Call) -> bool:
    return _called(call) == "print" and "stderr" in map(_last_name, _arguments(call))

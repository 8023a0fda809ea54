"""Making mutants with mutmut's operators. This is the only module that touches its internals.

mutmut leaves out what its trampolines cannot hold: decorated functions, the arguments of
decorators, and all code outside functions. Here a mutant is an edit to the text, so those can be
mutated too.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from types import SimpleNamespace

import libcst as cst
from libcst import matchers
from libcst._nodes.internal import CodegenState
from libcst.helpers import get_full_name_for_node
from libcst.metadata import MetadataWrapper
from mutmut import configuration
from mutmut.mutation.file_mutation import MutationVisitor
from mutmut.mutation.mutators import mutation_operators
from mutmut.mutation.pragma_handling import (
    IgnoredCode,
    PragmaParseError,
    expand_to_full_statements,
    get_ignored_lines,
)
from mutmut.mutation.trampoline_templates import mangle_function_name

from bugkata.source.code import deep_recursion
from bugkata.source.edit import Edit, Origin
from bugkata.support.problem import Problem

_PROPERTIES = {"property", "cached_property", "setter", "getter", "deleter"}
_TYPING = {"TypeVar", "TypeVarTuple", "ParamSpec", "NewType", "TYPE_CHECKING", "overload"}
_PLATFORM = matchers.Attribute(
    value=matchers.Name("sys"), attr=matchers.Name("version_info") | matchers.Name("platform")
)

# mutmut would look for its settings, and for a folder of sources, in the working folder.
vars(configuration)["_config"] = SimpleNamespace(
    do_not_mutate_patterns=[], should_mutate_type=lambda _: True
)


def generate(source: str, extra: bool = False, obey_pragmas: bool = True) -> list[Edit]:
    """List mutmut's mutants of a module, in its order. With `extra`, add what it leaves out."""
    with deep_recursion():
        wrapper = _parse(source)
        ignored = IgnoredCode(set(), set(), set())
        if obey_pragmas and may_have_pragmas(source):
            ignored = _read_pragmas(source, wrapper)
        visitor = _Visitor(ignored, wrapper.module, extra)
        wrapper.visit(visitor)
    return visitor.edits


def may_have_pragmas(source: str) -> bool:
    """A quick test that saves most files the pass that looks for `# pragma: no mutate`."""
    return "no mutate" in source


def exempt_lines(source: str) -> set[int]:
    """List the lines that a `# pragma: no mutate` covers."""
    if not may_have_pragmas(source):
        return set()
    with deep_recursion():
        wrapper = _parse(source)
        ignored = _read_pragmas(source, wrapper)
        blocks = expand_to_full_statements(wrapper, ignored.ignore_node_lines)
    return ignored.no_mutate_lines | blocks


def _parse(source: str) -> MetadataWrapper:
    try:
        return MetadataWrapper(cst.parse_module(source), unsafe_skip_copy=True)
    except cst.ParserSyntaxError as error:
        raise Problem(
            f"LibCST, which makes the mutants, cannot read line {error.raw_line}. "
            "Write that statement another way."
        ) from error


def _read_pragmas(source: str, wrapper: MetadataWrapper) -> IgnoredCode:
    try:
        return get_ignored_lines("line", source, wrapper)
    except PragmaParseError as error:
        cause = str(error).partition("\n")[0].replace("line:", "line ")
        raise Problem(f"{cause}. Give each `no mutate start` one `no mutate end`.") from error


@dataclass
class _Layout(CodegenState):
    """Writes a module out, and notes the tokens and the indentation of every node."""

    firsts: dict[cst.CSTNode, tuple[int, list[str]]] = field(default_factory=dict)
    lasts: dict[cst.CSTNode, int] = field(default_factory=dict)

    def before_codegen(self, node: cst.CSTNode) -> None:
        self.firsts[node] = len(self.tokens), self.indent_tokens[:]

    def after_codegen(self, node: cst.CSTNode) -> None:
        self.lasts[node] = len(self.tokens)


class _Visitor(MutationVisitor):
    def __init__(self, ignored: IgnoredCode, module: cst.Module, extra: bool) -> None:
        super().__init__(mutation_operators, ignored)
        self.edits: list[Edit] = []
        self._extra, self._counts = extra, Counter[str]()
        self._layout = _Layout(module.default_indent, module.default_newline)
        module._codegen(self._layout)
        self._offsets = [0, *accumulate(map(len, self._layout.tokens))]
        self._names = dict(_trampolined(module))
        self._path: list[cst.CSTNode] = []
        self._passed_over: set[cst.CSTNode] = set()

    def on_visit(self, node: cst.CSTNode) -> bool:
        self._path.append(node)
        is_blank = isinstance(node, cst.BaseParenthesizableWhitespace | cst.TrailingWhitespace)
        return not is_blank and super().on_visit(node)

    def on_leave(self, original_node: cst.CSTNode) -> None:
        self._path.pop()

    def _skip_node_and_children(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.Decorator):
            return not (self._extra and isinstance(node.decorator, cst.Call))
        skips = super()._skip_node_and_children(node)
        if skips and isinstance(node, cst.FunctionDef) and not _decorators(node) & _TYPING:
            span = self._source_span(node)
            if span and span.start_line not in self._ignored_node_lines:
                self._passed_over.add(node)
                return False
        return skips

    def _create_mutations(self, node: cst.CSTNode) -> None:
        for operator in mutation_operators:
            if isinstance(node, operator[0]):
                self._operators, self.mutations = [operator], []
                super()._create_mutations(node)
                for mutation in self.mutations:
                    self._add(node, mutation.mutated_node, operator[1])

    def _add(self, old: cst.CSTNode, new: cst.CSTNode, operator: str) -> None:
        origin = self._origin()
        if origin is None or not (self._extra or origin == "mutmut"):
            return
        holders = [n for n in self._path if isinstance(n, cst.FunctionDef | cst.ClassDef)]
        if origin == "mutmut":
            stem = next(self._names[n] for n in holders if n in self._names) + "__mutmut"
        else:
            stem = (".".join(n.name.value for n in holders) or "module") + f"__{origin}"
        self._counts[stem] += 1
        layout = self._layout
        first, indents = layout.firsts[old]
        state = CodegenState(layout.default_indent, layout.default_newline, None, indents[:])
        new._codegen(state)
        start, end = self._offsets[first], self._offsets[layout.lasts[old]]
        name = f"{stem}_{self._counts[stem]}"
        self.edits.append(Edit(name, origin, operator, start, end, "".join(state.tokens)))

    def _origin(self) -> Origin | None:
        """Say where the node under way lies, or give None if no test could be asked to check it."""
        if any(isinstance(node, cst.Decorator) for node in self._path):
            return None if self._is_out_of_reach() else "decorator"
        functions = [node for node in self._path if isinstance(node, cst.FunctionDef)]
        if skipped := [node for node in functions if node in self._passed_over]:
            decorators = _decorators(skipped[0])
            if decorators & _PROPERTIES:
                return "property"
            return "decorated" if decorators else "function"
        if functions and functions[0] in self._names:
            return "mutmut"
        if self._is_out_of_reach():
            return None
        if functions:
            return "function"
        is_assigned = any(isinstance(node, cst.Assign | cst.AnnAssign) for node in self._path)
        return "constant" if is_assigned else "top-level"

    def _is_out_of_reach(self) -> bool:
        """Tell whether the node under way lies in top-level code that no test could check."""
        for parent, node in pairwise(self._path):
            if isinstance(node, cst.FunctionDef):
                break
            is_condition = isinstance(parent, cst.If) and node is parent.test
            if _is_for_tools(node) or (is_condition and _asks_how_it_is_run(node)):
                return True
        return False


def _trampolined(module: cst.Module) -> Iterator[tuple[cst.CSTNode, str]]:
    """Yield the functions that mutmut can replace, with its names for them."""
    for node in module.body:
        if isinstance(node, cst.FunctionDef):
            yield node, mangle_function_name(name=node.name.value, class_name=None)
        elif isinstance(node, cst.ClassDef):
            for part in node.body.body:
                if isinstance(part, cst.FunctionDef):
                    owner = node.name.value
                    yield part, mangle_function_name(name=part.name.value, class_name=owner)


def _last_name(node: cst.CSTNode) -> str:
    return (get_full_name_for_node(node) or "").rpartition(".")[2]


def _decorators(function: cst.FunctionDef) -> set[str]:
    return {_last_name(decorator.decorator) for decorator in function.decorators}


def _asks_how_it_is_run(condition: cst.CSTNode) -> bool:
    """Tell a test of `__name__`, of Python's version or of the system."""
    return bool(matchers.findall(condition, matchers.Name("__name__") | _PLATFORM))


def _is_for_tools(node: cst.CSTNode) -> bool:
    """Tell imports, docstrings, a name such as __all__, and what only type checkers read."""
    match node:
        case cst.Import() | cst.ImportFrom() | cst.Expr(value=cst.BaseString()):
            return True
        case cst.If(test=test):
            return _last_name(test) in _TYPING
        case cst.AnnAssign(annotation=note) if _last_name(note.annotation) == "TypeAlias":
            return True
        case (
            cst.Assign(targets=[cst.AssignTarget(target), *_], value=value)
            | cst.AnnAssign(target=target, value=cst.BaseExpression() as value)
        ):
            name = _last_name(target)
            is_alias = (
                isinstance(value, cst.Subscript) and not name.isupper() and not name.islower()
            )
            return is_alias or name.endswith("__") or bool({name, _last_name(value)} & _TYPING)
    return False

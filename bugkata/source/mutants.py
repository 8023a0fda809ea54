"""Making mutants with mutmut's operators. This is the only module that touches its internals.

mutmut leaves out what its trampolines cannot hold: properties, other decorated functions and
constants. Here a mutant is an edit to the text, so those can be mutated too.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from types import SimpleNamespace

import libcst as cst
from libcst._nodes.internal import CodegenState
from libcst.helpers import get_full_name_for_node
from libcst.metadata import MetadataWrapper
from mutmut import configuration
from mutmut.mutation.file_mutation import MutationVisitor
from mutmut.mutation.mutators import mutation_operators
from mutmut.mutation.pragma_handling import (
    IgnoredCode,
    expand_to_full_statements,
    get_ignored_lines,
)
from mutmut.mutation.trampoline_templates import mangle_function_name

from bugkata.source.edit import Edit, Origin

_PROPERTIES = {"property", "cached_property", "setter", "getter", "deleter"}
_TYPING = {"TypeVar", "TypeVarTuple", "ParamSpec", "NewType", "TYPE_CHECKING", "overload"}

# mutmut would look for its settings, and for a folder of sources, in the working folder.
vars(configuration)["_config"] = SimpleNamespace(
    do_not_mutate_patterns=[], should_mutate_type=lambda _: True
)


def generate(source: str, extra: bool = False) -> list[Edit]:
    """List mutmut's mutants of a module, in its order. With `extra`, add what it leaves out."""
    wrapper = MetadataWrapper(cst.parse_module(source), unsafe_skip_copy=True)
    has_pragmas = "no mutate" in source  # Looking for them costs a whole pass.
    ignored = (
        get_ignored_lines("the module", source, wrapper)
        if has_pragmas
        else IgnoredCode(set(), set(), set())
    )
    visitor = _Visitor(ignored, wrapper.module, extra)
    wrapper.visit(visitor)
    return visitor.edits


def exempt_lines(source: str) -> set[int]:
    """List the lines that a `# pragma: no mutate` covers."""
    if "no mutate" not in source:
        return set()
    wrapper = MetadataWrapper(cst.parse_module(source), unsafe_skip_copy=True)
    ignored = get_ignored_lines("the module", source, wrapper)
    return ignored.no_mutate_lines | expand_to_full_statements(wrapper, ignored.ignore_node_lines)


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
        functions = [node for node in self._path if isinstance(node, cst.FunctionDef)]
        if skipped := [node for node in functions if node in self._passed_over]:
            decorators = _decorators(skipped[0])
            if decorators & _PROPERTIES:
                return "property"
            return "decorated" if decorators else "function"
        if functions and functions[0] in self._names:
            return "mutmut"
        if any(
            map(_is_for_tools, self._path[: self._path.index(functions[0]) if functions else None])
        ):
            return None
        if functions:
            return "function"
        is_assigned = any(isinstance(node, cst.Assign | cst.AnnAssign) for node in self._path)
        return "constant" if is_assigned else None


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
    return {_last_name(each.decorator) for each in function.decorators}


def _is_for_tools(node: cst.CSTNode) -> bool:
    """Tell a script's main block, a name such as __all__, and what only type checkers read."""
    match node:
        case cst.If(test=cst.Comparison(left=cst.Name("__name__"))):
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

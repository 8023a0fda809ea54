"""Harmless rewrites of a solution: code that differs from it only in its style.

A reference test that fails on one would mark a learner's correct code wrong. The rewrite that words
the errors otherwise becomes a second solution, so that no learner's test may rely on their wording.
"""

import ast
import builtins
import copy
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from bugkata.engine.baseline import Baseline
from bugkata.grade.runs import results_on
from bugkata.kata.manifest import Kata
from bugkata.kata.members import Definition
from bugkata.source.code import Code, FunctionNode, SourceFile
from bugkata.source.mistakes import quoted
from bugkata.support.terminal import some

_MOST_REWRITES = 60
_SIGNATURE = re.compile(r"\b(\w+)\(([A-Za-z_]\w*(?:, ?[A-Za-z_]\w*)*)\)")
_ANY_ORDER = re.compile(r"\b(any|no particular|unspecified|arbitrary)\s+order\b", re.IGNORECASE)
_PYTHONS_OWN = {
    name for owner in (builtins, str, bytes, list, dict, set, io.StringIO) for name in dir(owner)
}
"""A call of such a name may be Python's own, which takes no keywords."""

_Signatures = Mapping[str, list[str]]
_Replacements = dict[ast.AST, ast.AST]

REWORDED = "reworded"
_OTHER_WORDS = '"Any wording will do."'


class Rewrite(NamedTuple):
    source: str
    description: str


def excessive_demands(baseline: Baseline, kata: Kata) -> list[str]:
    """Say which reference tests fail on code that differs from the solution only in its style."""
    made = harmless_rewrites(kata.code(kata.fixed))[:_MOST_REWRITES]
    results = results_on(baseline, kata, [rewrite.source for rewrite in made], every_test=True)
    demands = []
    for rewrite, result in zip(made, results, strict=True):
        names = [baseline.verdicts[key].id.partition("[")[0] for key in result.failing]
        if tests := list(dict.fromkeys(names)):
            demands.append(
                f"Correct code would be marked wrong by {some(tests)}, if it "
                f"{rewrite.description}. Make the test accept both ways, or say in the docstring "
                "and SPEC.md which one you require."
            )
    return demands


def harmless_rewrites(code: Code) -> list[Rewrite]:
    trees = {name: ast.parse(text) for name, text in code.files.items()}
    signatures, found = _signatures(list(trees.values())), []
    for name, tree in trees.items():
        changes = [*_other_arguments(tree, signatures), *_other_imports(tree), *_other_orders(tree)]
        for replacements, description in changes:
            # A deep copy takes a node that is in its memo for the copy of that node.
            changed = copy.deepcopy(tree, {id(old): new for old, new in replacements.items()})
            text = ast.unparse(ast.fix_missing_locations(changed)) + "\n"
            found.append(Rewrite(Code({**code.files, name: text}).text, description))
    return found


def _signatures(trees: list[ast.Module]) -> _Signatures:
    """Give the parameters of each function that the code defines, or that a docstring shows."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    defined: dict[str, set[tuple[str, ...]]] = {}
    shown: dict[str, set[tuple[str, ...]]] = {}
    for node in nodes:
        if isinstance(node, FunctionNode):
            names = tuple(p.arg for p in node.args.args if p.arg not in ("self", "cls"))
            is_plain = not (node.args.posonlyargs or node.args.vararg or node.decorator_list)
            defined.setdefault(node.name, set()).add(names if is_plain else ())
        if isinstance(node, FunctionNode | ast.ClassDef | ast.Module):
            for name, listed in _SIGNATURE.findall(ast.get_docstring(node) or ""):
                shown.setdefault(name, set()).add(tuple(re.split(", ?", listed)))
    classes = {node.name for node in nodes if isinstance(node, ast.ClassDef)}
    return {
        name: list(*forms)
        for name, forms in (shown | defined).items()
        if len(forms) == 1 and name not in _PYTHONS_OWN | classes
    }


def _other_arguments(
    tree: ast.Module, signatures: _Signatures
) -> Iterator[tuple[_Replacements, str]]:
    """Pass by keyword what is passed by position, or the other way round."""
    imported = {alias.asname or alias.name for alias in _imported_modules(tree)}
    for call in ast.walk(tree):
        if not isinstance(call, ast.Call) or any(isinstance(a, ast.Starred) for a in call.args):
            continue
        owner, _, name = ast.unparse(call.func).rpartition(".")
        parameters = [] if owner.partition(".")[0] in imported else signatures.get(name, [])
        given = [*parameters[: len(call.args)], *(keyword.arg for keyword in call.keywords)]
        if len(call.args) > len(parameters) or not given or given != parameters[: len(given)]:
            continue
        values = [*call.args, *(keyword.value for keyword in call.keywords)]
        by_keyword = ast.Call(call.func, [], list(map(ast.keyword, parameters, values)))
        for other in (by_keyword, ast.Call(call.func, values, [])):
            if len(other.args) != len(call.args):
                way = "position" if other.args else "keyword"
                callee = quoted(ast.unparse(call.func))
                yield {call: other}, f"passes the arguments of {callee} by {way}"


def _imported_modules(tree: ast.Module) -> list[ast.alias]:
    return [alias for node in tree.body if isinstance(node, ast.Import) for alias in node.names]


def _other_imports(tree: ast.Module) -> Iterator[tuple[_Replacements, str]]:
    """Import a module in place of its names, or its functions in place of the module."""
    nodes = list(ast.walk(tree))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {name.id for name in names if not isinstance(name.ctx, ast.Load)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.name for node in nodes if isinstance(node, FunctionNode | ast.ClassDef)}
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    for statement in tree.body:
        replacements: _Replacements
        match statement:
            case ast.ImportFrom(str(module), aliases, 0) if module != "__future__":
                taken = {alias.asname or alias.name: alias.name for alias in aliases}
                others = {name.id for name in names} - taken.keys()
                top = module.partition(".")[0]
                if "*" in taken or bound & {top, *taken} or top in others:
                    continue
                uses = [name for name in names if name.id in taken]
                if taken.keys() - {use.id for use in uses}:  # It is there for others to import.
                    continue
                replacements = {use: ast.Name(f"{module}.{taken[use.id]}") for use in uses}
                other: ast.stmt = ast.Import([ast.alias(module)])
            case ast.Import([ast.alias(module, None)]):
                functions = [
                    function
                    for function in called
                    if isinstance(function, ast.Attribute) and ast.unparse(function.value) == module
                ]
                wanted = sorted({function.attr for function in functions})
                is_all_called = len(functions) == sum(name.id == module for name in names)
                clashes = set(wanted) & (bound | {name.id for name in names} - {module})
                if not functions or not is_all_called or clashes:
                    continue
                replacements = {function: ast.Name(function.attr) for function in functions}
                other = ast.ImportFrom(module, [ast.alias(name) for name in wanted], 0)
            case _:
                continue
        new, old = quoted(ast.unparse(other)), quoted(ast.unparse(statement))
        yield replacements | {statement: other}, f"has {new} in place of {old}"


def _other_orders(tree: ast.Module) -> Iterator[tuple[_Replacements, str]]:
    """Go through a function's one loop backwards, if its docstring leaves the order open."""
    for function in ast.walk(tree):
        if not isinstance(function, FunctionNode):
            continue
        loops = [n for n in ast.walk(function) if isinstance(n, ast.For | ast.comprehension)]
        if len(loops) != 1 or not _ANY_ORDER.search(ast.get_docstring(function) or ""):
            continue
        [loop] = loops
        if not any(isinstance(part, ast.Break | ast.Return) for part in ast.walk(loop)):
            backwards = ast.parse(f"reversed(list({ast.unparse(loop.iter)}))", mode="eval").body
            yield {loop.iter: backwards}, f"takes the items in `{function.name}` in another order"


class Message(NamedTuple):
    """The expression that gives an error its wording."""

    start: int
    end: int
    text: str
    error: str


def open_messages(source: str) -> list[Message]:
    """List the messages that could be left open. One that a docstring quotes is a promise."""
    module = SourceFile(source)
    tree = module.tree
    documented = [node for node in ast.walk(tree) if isinstance(node, Definition | ast.Module)]
    promises = " ".join(" ".join(filter(None, map(ast.get_docstring, documented))).split())
    found = [
        Message(*module.span(node), module.text_of(node), error)
        for error, node in _wordings(tree)
        if not _is_quoted(node, promises)
    ]
    return sorted(found)


def reworded(source: str, chosen: Iterable[Message]) -> str:
    for message in sorted(chosen, reverse=True):
        source = source[: message.start] + _OTHER_WORDS + source[message.end :]
    return source


def _wordings(tree: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    classes = [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    raised = [node.exc for node in ast.walk(tree) if isinstance(node, ast.Raise)]
    calls = [call for call in raised if isinstance(call, ast.Call)]
    own_constructors = set()
    for kind in classes:
        if kind.name in [ast.unparse(call.func) for call in calls] or _is_exception(kind):
            for call in ast.walk(kind):
                if isinstance(call, ast.Call) and ast.unparse(call.func) == "super().__init__":
                    own_constructors.add(kind.name)
                    yield from (
                        (kind.name, argument) for argument in call.args if _is_text(argument)
                    )
    for call in calls:
        name = ast.unparse(call.func)
        if name not in own_constructors and name != "SystemExit" and len(call.args) == 1:
            yield name, call.args[0]


def _is_exception(kind: ast.ClassDef) -> bool:
    return any(ast.unparse(base).endswith(("Error", "Exception")) for base in kind.bases)


def _is_text(node: ast.expr) -> bool:
    is_literal = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return is_literal or isinstance(node, ast.JoinedStr | ast.BinOp)


def _is_quoted(message: ast.expr, promises: str) -> bool:
    """Tell whether a docstring quotes a message, or a phrase at one of its ends."""
    if isinstance(message, ast.Constant):
        return any(f"{mark}{message.value!s}" in promises for mark in "\"'`")
    values = [part.value for part in ast.walk(message) if isinstance(part, ast.Constant)]
    phrases = [value.strip() for value in values if isinstance(value, str) and " " in value.strip()]
    forms = [
        form for phrase in phrases for mark in "\"'`" for form in (mark + phrase, phrase + mark)
    ]
    return any(form in promises for form in forms)

"""Beginners' slips that make a test check less than its author believes, or something else."""

import ast
import functools
import re
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from bugkata.suite.assertions import callee

# pytest and unittest call these themselves.
_HOOKS = re.compile(r"_|pytest_|set_?up|tear_?down|runTest", re.IGNORECASE)
_CHECKING_CALLS = ("assert", "raises", "warns", "fail")
_RAISES_EXAMPLE = "with pytest.raises({}):\n    the_call_that_should_raise()"


class Slip(NamedTuple):
    line: int
    text: str
    example: str = ""
    """How to write it instead."""
    test: str = ""
    """The test that it is in."""
    unrun: str = ""
    """The test or class that pytest does not run because of it."""


def find(tree: ast.Module, usual_names: bool, methods: Container[str]) -> list[str]:
    return [f"line {slip.line}: {slip.text}" for slip in slips(tree, usual_names, methods)]


def slips(tree: ast.Module, usual_names: bool, methods: Container[str]) -> list[Slip]:
    """List a test file's slips. `methods` are the names that mean nothing without a call."""
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    used |= {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    bodies = [tree.body, *(node.body for node in tree.body if isinstance(node, ast.ClassDef))]
    fixtures = _fixtures(tree)
    found = list(_at_top_level(tree))
    for body in bodies:
        found += _duplicates(body)
        for node in body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
                found += _in_test(node, tree, methods)
            elif usual_names and isinstance(node, ast.ClassDef) and node.name not in used:
                found += _misnamed_class(node)
            elif usual_names and isinstance(node, ast.FunctionDef) and node.name not in used:
                found += _misnamed_function(node, fixtures)
    return sorted(found)


def unrun(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, reason: str) -> Slip:
    text = f"pytest does not run `{node.name}`, because {reason}"
    return Slip(node.lineno, text, unrun=node.name)


def asserts(function: ast.AST) -> bool:
    """Tell whether a function holds an assertion of any kind."""
    return any(
        isinstance(node, ast.Assert | ast.Raise) or callee(node).startswith(_CHECKING_CALLS)
        for node in ast.walk(function)
    )


def checks_nothing(test: ast.FunctionDef, tree: ast.Module) -> bool:
    """Tell whether a test has no assertion, and uses no helper or fixture of its file with one."""
    used = {callee(node) for node in ast.walk(test)} | {
        parameter.arg for parameter in test.args.args
    }
    return not asserts(test) and used.isdisjoint(_functions_that_assert(tree))


def forgotten_fixture(test: ast.FunctionDef, tree: ast.Module) -> str | None:
    """Name a fixture of the file that a test uses without having it as a parameter."""
    names = [node for node in ast.walk(test) if isinstance(node, ast.Name)]
    own = {parameter.arg for parameter in test.args.args}
    own |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return min(({name.id for name in names} - own) & _fixtures(tree), default=None)


def fixture_without_value(test: ast.FunctionDef, tree: ast.Module) -> str | None:
    """Name a fixture of the file whose value a test uses, although the fixture gives none."""
    used = {node.id for node in ast.walk(test) if isinstance(node, ast.Name)}
    used &= {parameter.arg for parameter in test.args.args} & _fixtures(tree)
    for fixture in ast.walk(tree):
        if isinstance(fixture, ast.FunctionDef) and fixture.name in used:
            exits = [n for n in ast.walk(fixture) if isinstance(n, ast.Return | ast.Yield)]
            if not any(leaving.value for leaving in exits):
                return fixture.name
    return None


def uncalled_methods(test: ast.FunctionDef, methods: Container[str]) -> list[ast.Attribute]:
    """List the places where a test compares one of the `methods`, and not what it returns."""
    comparisons = [node for node in ast.walk(test) if isinstance(node, ast.Compare)]
    sides = [
        side for comparison in comparisons for side in [comparison.left, *comparison.comparators]
    ]
    return [side for side in sides if isinstance(side, ast.Attribute) and side.attr in methods]


def identity_with_values(test: ast.FunctionDef) -> Iterator[ast.Compare]:
    """Find where a test has `is` before a number, a text or a collection that it writes out."""
    for node in ast.walk(test):
        match node:
            case ast.Compare(_, [ast.Is()], [ast.Constant(None | True | False)]):
                continue
            case ast.Compare(
                _, [ast.Is()], [ast.Constant() | ast.List() | ast.Tuple() | ast.Dict()]
            ):
                yield node


def uncalled_class(test: ast.FunctionDef, source: str) -> str | None:
    """Name a class of a module that a test assigns to a variable without calling it."""
    classes = {node.name for node in ast.parse(source).body if isinstance(node, ast.ClassDef)}
    values = [node.value for node in ast.walk(test) if isinstance(node, ast.Assign)]
    return min(
        {value.id for value in values if isinstance(value, ast.Name)} & classes, default=None
    )


def compares_nothing(test: ast.FunctionDef) -> bool:
    """Tell whether each assertion of a test only asks whether a call's answer counts as true."""
    asserted = [node.test for node in ast.walk(test) if isinstance(node, ast.Assert)]
    return bool(asserted) and all(isinstance(claim, ast.Call | ast.Name) for claim in asserted)


def methods_of(source: str) -> set[str]:
    """List a module's public methods, less any name that it also uses for data."""
    nodes = list(ast.walk(ast.parse(source)))
    members = [part for node in nodes if isinstance(node, ast.ClassDef) for part in node.body]
    functions = [part for part in members if isinstance(part, ast.FunctionDef)]
    data = {n.attr for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)}
    data |= {function.name for function in functions if function.decorator_list}
    return {function.name for function in functions} - data


@functools.lru_cache(maxsize=1)  # Each test of a file asks, and a file may have thousands.
def _functions_that_assert(tree: ast.Module) -> set[str]:
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    return {node.name for node in functions if asserts(node)}


def _fixtures(tree: ast.Module) -> set[str]:
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    return {node.name for node in functions if _is_decorated(node, "fixture")}


def _is_decorated(node: ast.FunctionDef, word: str) -> bool:
    return any(word in ast.unparse(decorator) for decorator in node.decorator_list)


def _at_top_level(tree: ast.Module) -> Iterator[Slip]:
    for node in tree.body:
        match node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name("unittest" | "pytest" as name), "main"))):
                guard = 'if __name__ == "__main__":'
                yield Slip(node.lineno, f"{name}.main() was ignored. Put it under `{guard}`.")
            case ast.If(ast.Compare(ast.Name("__name__")), body):
                for statement in body:
                    if isinstance(statement, ast.FunctionDef) and statement.name.startswith("test"):
                        yield unrun(
                            statement, "it is under `if __name__`. Move it above that line."
                        )
            case ast.Assert():
                text = (
                    "This assert is outside any test. If it fails, no test runs. Put it in a test."
                )
                yield Slip(
                    node.lineno, text, "def test_something():\n    assert ...", unrun="assert"
                )


def _duplicates(body: list[ast.stmt]) -> Iterator[Slip]:
    seen: dict[str, ast.FunctionDef | ast.ClassDef] = {}
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and "test" in node.name.lower():
            if node.name in seen:
                reason = f"line {node.lineno} has a duplicate name, which hides it. Rename one."
                yield unrun(seen[node.name], reason)
            seen[node.name] = node


def _misnamed_class(node: ast.ClassDef) -> Iterator[Slip]:
    methods = {member.name for member in node.body if isinstance(member, ast.FunctionDef)}
    if node.bases or not any(name.startswith("test") for name in methods):
        return
    if not node.name.startswith("Test"):
        yield unrun(node, "the name of a class of tests must start with Test. Rename it.")
    elif "__init__" in methods:
        yield unrun(node, "it has an __init__. Remove that.")


def _misnamed_function(node: ast.FunctionDef, fixtures: set[str]) -> Iterator[Slip]:
    """A function that asserts and that nothing calls is a test, unless it needs arguments."""
    is_marked = _is_decorated(node, "pytest.mark") or _is_decorated(node, "given")
    if _HOOKS.match(node.name) or not asserts(node) or (node.decorator_list and not is_marked):
        return
    parameters = {parameter.arg for parameter in node.args.args}
    supplied = {"self", "capsys", "monkeypatch", "tmp_path", *fixtures}
    if is_marked or parameters <= supplied or "test" in node.name.lower():
        rest = re.sub(r"^(test|tset|tets|tst|tes)_|_?test$", "", node.name, flags=re.IGNORECASE)
        name = f"test_{rest.removeprefix('Test')}"
        yield unrun(node, f"a test's name must start with test_. Rename it to {name}.")


def _in_test(test: ast.FunctionDef, tree: ast.Module, methods: Container[str]) -> Iterator[Slip]:
    found = list(_repeats_the_answer(test))
    pending: list[ast.AST] = list(test.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if node.name.startswith("test"):
                yield unrun(node, f"it is inside {test.name}. Unindent it.")
        elif not isinstance(node, ast.Lambda | ast.ClassDef):
            found += _in_node(node, methods)
            pending += ast.iter_child_nodes(node)
    if not found and checks_nothing(test, tree):
        found = list(_instead_of_asserting(test))[-1:]
    for slip in found:
        yield slip._replace(text=f"{test.name} {slip.text}", test=test.name)


def _in_node(node: ast.AST, methods: Container[str]) -> Iterator[Slip]:
    match node:
        case ast.Return(value) if value is not None:
            yield Slip(node.lineno, "has `return` where it needs `assert`.")
        case ast.Expr(ast.Compare()):
            yield Slip(node.lineno, "compares, but has no `assert` in front.")
        case ast.Assert(ast.Tuple([_, *_])):
            yield Slip(node.lineno, "asserts a tuple, which is always true.")
        case ast.Assert(ast.BoolOp(ast.Or(), [*_, ast.Constant(value)])) if value:
            yield Slip(node.lineno, f"asserts `... or {value!r}`, which is always true.")
        case ast.Assert(ast.Call(args=[kind]) as call) | ast.Expr(ast.Call(args=[kind]) as call):
            if ast.unparse(call.func) == "pytest.raises":
                text = "has pytest.raises without `with`, which checks nothing."
                yield Slip(node.lineno, text, _RAISES_EXAMPLE.format(ast.unparse(kind)))
        case ast.With([ast.withitem(manager)], [*_, ast.Expr(first), ast.Expr(second)]):
            if callee(manager) == "raises" and callee(first) == callee(second) != "":
                text = (
                    "has several calls under one pytest.raises, which stops at the first error. "
                    "Put only one call under each `with`."
                )
                yield Slip(second.lineno, text)
        case ast.Call(ast.Attribute(attr="assertTrue"), [_, ast.Constant(value)]):
            if not isinstance(value, str):
                text = f"gives assertTrue {value!r}, which it takes for a message. Use assertEqual."
                yield Slip(node.lineno, text)
    for checked in _truth_only(node):
        if isinstance(checked, ast.Attribute) and checked.attr in methods:
            yield Slip(checked.lineno, f"never calls {checked.attr}. Add () after it.")


def _truth_only(node: ast.AST) -> list[ast.expr]:
    """List the expressions that a node only tests for truth, or throws away."""
    match node:
        case ast.Assert(value) | ast.Expr(value) | ast.UnaryOp(ast.Not(), value):
            return [value]
        case ast.Call(ast.Attribute(attr="assertTrue" | "assertFalse"), [value, *_]):
            return [value]
    return []


def _instead_of_asserting(test: ast.FunctionDef) -> Iterator[Slip]:
    """Find what a test without any assertion does in its place."""
    for node in ast.walk(test):
        match node:
            case ast.Call(ast.Name("print"), [*_, shown]):
                comparison = "" if isinstance(shown, ast.Compare) else " == ..."
                text = "prints, but has no `assert`. pytest does not check what a test prints."
                yield Slip(node.lineno, text, f"assert {ast.unparse(shown)}{comparison}")
            case ast.Try(_, [ast.ExceptHandler(kind)]) if kind:
                text = "passes whether or not the call raises."
                yield Slip(node.lineno, text, _RAISES_EXAMPLE.format(ast.unparse(kind)))


def _repeats_the_answer(test: ast.FunctionDef) -> Iterator[Slip]:
    """Find a lone assertion that compares a call with itself, with nothing done in between."""
    if sum(isinstance(node, ast.Assert) for node in ast.walk(test)) != 1:
        return
    values: dict[str, ast.expr] = {}
    for statement in test.body:
        match statement:
            case ast.Assert(ast.Compare(left, [ast.Eq()], [right])):
                one, other = (values.get(ast.unparse(side), side) for side in (left, right))
                is_constructor = callee(one)[:1].isupper()  # That is how == itself is tested.
                if callee(one) and not is_constructor and ast.dump(one) == ast.dump(other):
                    text = (
                        "compares the code's answer with the code's answer, so it passes even if "
                        "that is wrong. Work out the value yourself, and write it down."
                    )
                    yield Slip(statement.lineno, text, f"assert {ast.unparse(one)} == ...")
            case ast.Assign([ast.Name(name)], value):
                alike = {k: v for k, v in values.items() if ast.dump(v) == ast.dump(value)}
                values = alike | {name: value}
            case _:
                values = {}


_LITERAL = re.compile(r"(\"\"\"|'''|\"|')(.*)\1", re.DOTALL)
_ENDS_IN_A_BACKSLASH = re.compile(r"(?<!\\)\\[\"']")
_REMEDY = "Type each backslash twice, or put an r before the opening quotes."


def lost_backslash(source: str, test: ast.FunctionDef, answers: Iterable[str]) -> Slip | None:
    """Find a string that a failing test uses, and that has lost a backslash.

    `answers` are the texts that correct code gave to the test.
    """
    right = "\n".join(answers)
    for node in _strings_used(ast.parse(source), test):
        literal = _LITERAL.fullmatch(ast.get_source_segment(source, node) or "")
        typed = literal[2] if literal else ""
        for number, row in enumerate(typed.split("\n"), node.lineno):
            is_meant = "\\" in row and row.strip() != "\\" and row.strip() in right
            if is_meant and row.strip() not in str(node.value):
                escape = re.search(r"\\.?", row)
                what = f"Python reads {escape[0] if escape else ''} as one special character."
                if row.endswith("\\"):
                    what = "the backslash swallowed the line end, so two lines became one."
                return Slip(number, f"{what} {_REMEDY}")
    return None


def backslash_behind(error: SyntaxError) -> str | None:
    """Explain a syntax error, if a backslash is behind it."""
    if "unicodeescape" in error.msg:
        return f"Python reads a backslash as the start of a code. {_REMEDY}"
    if "unterminated" in error.msg and _ENDS_IN_A_BACKSLASH.search(error.text or ""):
        return "The backslash swallowed the closing quote. Type it twice: \\\\"
    return None


def _strings_used(tree: ast.Module, test: ast.FunctionDef) -> list[ast.Constant]:
    """List the strings in a test, and in the constants of its file that it names."""
    names = {node.id for node in ast.walk(test) if isinstance(node, ast.Name)}
    constants = [
        node
        for node in tree.body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in names
    ]
    parts = (part for node in [test, *constants] for part in ast.walk(node))
    return [node for node in parts if isinstance(node, ast.Constant) and type(node.value) is str]

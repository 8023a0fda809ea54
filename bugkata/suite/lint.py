"""Beginners' slips that make a test check less than its author believes."""

import ast
from collections.abc import Container, Iterator

Slip = tuple[int, str]


def find(tree: ast.Module, usual_names: bool, methods: Container[str]) -> list[str]:
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    used |= {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    bodies = [tree.body, *(node.body for node in tree.body if isinstance(node, ast.ClassDef))]
    found = list(_unguarded_main(tree))
    for body in bodies:
        found += _hidden(body)
        for node in body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
                found += _in_test(node, methods)
            elif usual_names and isinstance(node, ast.FunctionDef | ast.ClassDef):
                found += _never_run(node, used)
    return [f"line {line}: {text}" for line, text in sorted(found)]


def _unguarded_main(tree: ast.Module) -> Iterator[Slip]:
    for node in tree.body:
        match node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name("unittest" | "pytest" as name), "main"))):
                guard = 'if __name__ == "__main__":'
                yield node.lineno, f"{name}.main() was ignored. Put it under `{guard}`."


def _hidden(body: list[ast.stmt]) -> Iterator[Slip]:
    seen: dict[str, int] = {}
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and "test" in node.name.lower():
            if node.name in seen:
                yield (
                    node.lineno,
                    f"{node.name} is a duplicate name. It hides the one on line "
                    f"{seen[node.name]}, which never runs. Rename one.",
                )
            seen[node.name] = node.lineno


def _in_test(test: ast.FunctionDef, methods: Container[str]) -> Iterator[Slip]:
    pending: list[ast.AST] = list(test.body)
    while pending:
        match node := pending.pop():
            case ast.Lambda() | ast.ClassDef():
                continue
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                if name.startswith("test"):
                    yield node.lineno, f"{name} is inside {test.name}, so never runs. Unindent it."
                continue
            case ast.Return(value) if value is not None:
                yield node.lineno, f"{test.name} has `return` where it needs `assert`."
            case ast.Expr(ast.Compare()):
                yield node.lineno, f"{test.name} compares, but has no `assert` in front."
            case ast.Assert(ast.Tuple([_, *_])):
                yield node.lineno, f"{test.name} asserts a tuple, which is always true."
            case ast.Call(ast.Attribute(attr="assertTrue"), [_, ast.Constant(value) as second]) if (
                not isinstance(value, str)
            ):
                text = f"assertTrue takes {ast.unparse(second)} for a message. Use assertEqual."
                yield node.lineno, f"In {test.name}, {text}"
        for checked in _checked(node):
            if isinstance(checked, ast.Attribute) and checked.attr in methods:
                yield checked.lineno, f"{test.name} never calls {checked.attr}. Add () after it."
        pending += ast.iter_child_nodes(node)


def _checked(node: ast.AST) -> list[ast.expr]:
    """List the expressions that a statement only looks at the truth of, or throws away."""
    match node:
        case ast.Assert(value) | ast.Expr(value) | ast.UnaryOp(ast.Not(), value):
            return [value]
        case ast.Call(ast.Attribute(attr="assertTrue" | "assertFalse"), [value, *_]):
            return [value]
    return []


def methods_of(source: str) -> set[str]:
    """List a module's public methods, less any name that it also uses for data."""
    nodes = list(ast.walk(ast.parse(source)))
    members = [part for node in nodes if isinstance(node, ast.ClassDef) for part in node.body]
    functions = [part for part in members if isinstance(part, ast.FunctionDef)]
    data = {n.attr for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)}
    data |= {function.name for function in functions if function.decorator_list}
    return {function.name for function in functions} - data


def _never_run(node: ast.FunctionDef | ast.ClassDef, used: set[str]) -> Iterator[Slip]:
    if isinstance(node, ast.ClassDef):
        methods = {each.name for each in node.body if isinstance(each, ast.FunctionDef)}
        if node.bases or node.name in used or not any(m.startswith("test") for m in methods):
            return
        if not node.name.startswith("Test"):
            yield node.lineno, f"{node.name} never runs. Start its name with Test."
        elif "__init__" in methods:
            yield node.lineno, f"{node.name} never runs, because it has an __init__. Remove that."
    elif "test" in node.name.lower() and node.name not in used:
        asserts = any(isinstance(each, ast.Assert) for each in ast.walk(node))
        if asserts and not node.decorator_list:
            yield node.lineno, f"{node.name} never runs. Start its name with test_."

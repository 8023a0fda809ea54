"""Python's special methods, and how people write a call of each."""

import ast
from functools import lru_cache

_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ARITHMETIC = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"pow": "**", "matmul": "@", "and": "&", "or": "|", "xor": "^"},
    **{"lshift": "<<", "rshift": ">>"},
}
BUILT_IN = ("str", "repr", "len", "bool", "hash", "iter", "next", "int", "float", "abs")
"""The special methods that are called through a built-in function of the same name."""

FORMS = {
    **{f"__{name}__": f"{{0}} {sign} {{1}}" for name, sign in (_COMPARISONS | _ARITHMETIC).items()},
    **{f"__r{name}__": f"{{1}} {sign} {{0}}" for name, sign in _ARITHMETIC.items()},
    **{f"__{name}__": f"{name}({{0}})" for name in BUILT_IN},
    "__neg__": "-{0}",
    "__pos__": "+{0}",
    "__invert__": "~{0}",
    "__contains__": "{1} in {0}",
    "__getitem__": "{0}[{1}]",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
}
"""In each form, {0} is the object and the other numbers are the arguments."""


@lru_cache(maxsize=20_000)
def natural(statement: str) -> str:
    """Write a call as people do: `str(board)` for `board.__str__()`, `a + b` for `a.__add__(b)`."""
    if ".__" not in statement:
        return statement
    try:
        match tree := ast.parse(statement).body[0]:
            case ast.Expr(ast.Call() as call):
                text = _with_operator(call)
            case ast.Assign([ast.Name(target)], ast.Call() as call):
                text = f"{target} = {_with_operator(call)}"
            case _:
                return statement
        rewritten = ast.unparse(ast.parse(text))  # This drops the needless brackets.
    except SyntaxError:
        return statement
    return statement if rewritten == ast.unparse(tree) else rewritten


def _with_operator(call: ast.Call) -> str:
    if isinstance(call.func, ast.Attribute):
        owner, form = call.func.value, FORMS.get(call.func.attr, "")
        if call.func.attr == "__call__":
            return ast.unparse(ast.Call(owner, call.args, call.keywords))
        if form.count("{") == 1 + len(call.args) and not call.keywords:
            return form.format(*(f"({ast.unparse(operand)})" for operand in (owner, *call.args)))
    return ast.unparse(call)


def listed(iterator: str) -> str:
    """Write an expression for all the items of an iterator: `list(box)`, not `list(iter(box))`."""
    match ast.parse(natural(iterator), mode="eval").body:
        case ast.Call(ast.Name("iter"), [iterable]):
            return f"list({ast.unparse(iterable)})"
    return f"list({iterator})"

"""Finding the code of a kata's solutions in a learner's files, whatever its names have become."""

import ast
from collections.abc import Iterator, Mapping

from bugkata.kata.manifest import Kata

_RUN = 12
_LEAST_RUNS, _LEAST_OWN, _LEAST_FOUND = 40, 0.3, 0.7


def pasted_solutions(trees: Mapping[str, ast.Module], kata: Kata) -> Iterator[str]:
    """Describe each file that holds most of what sets a solution apart from the buggy module.

    A solution that is close to the buggy module is passed over: an honest fix looks like it.
    """
    handed_out = _runs(ast.parse(kata.buggy))
    solutions = {"the correct code": kata.fixed}
    solutions |= {f"solution {n}": source for n, source in enumerate(kata.solutions, 1)}
    theirs = {name: _runs(tree) for name, tree in trees.items()}
    for title, source in solutions.items():
        for module in kata.split(source).values():
            whole = _runs(ast.parse(module))
            own = whole - handed_out
            if len(own) < max(_LEAST_RUNS, _LEAST_OWN * len(whole)):
                continue
            for name, runs in theirs.items():
                if (share := len(own & runs) / len(own)) >= _LEAST_FOUND:
                    yield f"{name} has {share:.0%} of what sets {title} apart from the handout."


def _runs(tree: ast.Module) -> set[int]:
    """Hash each run of syntax nodes in a function. Names, annotations and strings do not count."""
    runs = set()
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        kinds = list(_kinds(function.body))
        runs |= {hash(tuple(kinds[n : n + _RUN])) for n in range(len(kinds) - _RUN + 1)}
    return runs


def _kinds(body: list[ast.stmt]) -> Iterator[str]:
    pending: list[ast.AST] = [*reversed(body)]
    while pending:
        match node := pending.pop():
            case ast.Expr(ast.Constant()) | ast.expr_context():
                continue
            case ast.AnnAssign(target, _, value) if value:
                node = ast.Assign([target], value)
        yield type(node).__name__
        pending += reversed(list(ast.iter_child_nodes(node)))

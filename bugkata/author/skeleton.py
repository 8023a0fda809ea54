"""The suite that a learner starts from: one real call, with its check left for them to write."""

import ast
import textwrap
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from bugkata.grade.runs import objections
from bugkata.isolate.pool import Pool
from bugkata.kata.manifest import Kata
from bugkata.kata.members import members
from bugkata.kata.witnesses import tests_in
from bugkata.suite.assertions import has_assertion

_STARTS_TRIED = 10
_INVITATION = "# Work out from SPEC.md what must be true now, and say so with `assert`."


def skeleton(pool: Pool, kata: Kata, cuts: Iterable[str]) -> str:
    """Begin like the shortest of some cuts, if that start works in a learner's workspace."""
    heading = f'"""Your tests of {kata.module}.py. This skeleton is weak on purpose."""\n\n'
    starts = filter(None, (up_to_the_first_check(kata, cut) for cut in sorted(cuts, key=len)))
    for start in islice(starts, _STARTS_TRIED):
        pairs = [(source, start) for source in (kata.fixed, kata.buggy)]
        if not any(objections(pool, replace(kata, tests={}), pairs)):
            return heading + start
    name = members(kata.fixed)[0].title.partition(".")[0]
    return heading + kata.test_file("first_steps", f"assert callable({name})")


def up_to_the_first_check(kata: Kata, cut: str) -> str:
    tree = ast.parse(cut)
    test = tests_in(tree)[0]
    if test.decorator_list:
        return ""
    number = next((n for n, each in enumerate(test.body) if has_assertion(each)), 0)
    lines = [ast.unparse(each) for each in test.body[:number]]
    match test.body[number]:
        case ast.Assert(ast.Compare(ast.Call() as call) | (ast.Call() as call)):
            lines += [f"result = {ast.unparse(call)}", "print(result)"]
        case ast.Expr(ast.Call(args=[ast.Call() as call, *_])):
            lines += [f"result = {ast.unparse(call)}", "print(result)"]
    names = {each.nodes[0].name for each in members(kata.fixed)}
    calls = [node for node in ast.walk(ast.parse("\n".join(lines))) if isinstance(node, ast.Call)]
    if not any(ast.unparse(call.func).rpartition(".")[2] in names for call in calls):
        return ""
    above = cut.split("\n")[: test.lineno]
    above[-1] = above[-1].replace(test.name, "test_first_steps", 1)
    body = textwrap.indent("\n".join([*lines, _INVITATION]), " " * (test.col_offset + 4))
    return "\n".join([*above, body, ""])

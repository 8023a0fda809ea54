"""What a learner is given with a new kata.

SPEC.md has all that a solution says of its public parts. The skeleton is a suite of one real call,
with its check left for the learner to write.
"""

import ast
import copy
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from bugkata.author.rewrites import Message
from bugkata.grade.runs import objections
from bugkata.isolate.pool import Pool
from bugkata.kata.manifest import Kata
from bugkata.kata.members import Member, is_special, members, rule_of, spoken
from bugkata.source.code import FunctionNode
from bugkata.source.testfile import tests_in
from bugkata.suite.assertions import has_assertion

_LONGEST_CONSTANT = 200

_STARTS_TRIED = 10
_INVITATION = "# Work out from SPEC.md what must be true now, and say so with `assert`."


def docstring(member: Member) -> str:
    return "\n\n".join(filter(None, map(ast.get_docstring, member.nodes)))


def rule_text(member: Member) -> str:
    """Give a member's whole docstring on one line, less any examples for doctest."""
    paragraphs = [
        paragraph for paragraph in docstring(member).split("\n\n") if ">>>" not in paragraph
    ]
    return " ".join(" ".join(paragraphs).split()) or f"`{spoken(member)}` does what SPEC.md says."


def specification(kata: Kata, checked: Sequence[Message]) -> str:
    """`checked` has the messages whose wording the reference suite checks."""
    parts, files = [f"# {kata.title}"], kata.split(kata.fixed)
    # Only the whole listing shows which names two modules share, and that decides a rule's id.
    rules = {member.title: rule_of(member, kata.rules) for member in members(kata.fixed)}
    for name, source in files.items():
        depth = "#" if len(files) > 1 else ""
        tree = ast.parse(source)
        parts += [f"## {name}" if depth else "", ast.get_docstring(tree) or ""]
        parts.append(_code([f"import {name.removesuffix('.py')}", *_constants(tree)]))
        for member in members(source):
            heading = spoken(member) if is_special(member) else member.title
            parts.append(f"{depth}{'###' if member.owner else '##'} `{heading}`")
            parts.append(_code(_declaration(member)))
            if rule := rules[member.title]:
                parts.append(f"Rule: **{rule}**")
            parts.append(docstring(member))
    parts += ["## Left open", "No test may rely on a name that starts with an underscore."]
    parts.append(_about_messages(kata, checked))
    return "\n\n".join(filter(None, parts)) + "\n"


def _code(lines: list[str]) -> str:
    return "\n".join(["```python", *lines, "```"])


def _constants(tree: ast.Module) -> list[str]:
    lines = [ast.unparse(node) for node in _assignments(tree.body) if _target(node).isupper()]
    lines = [line for line in lines if len(line) <= _LONGEST_CONSTANT]
    return ["", *lines] if lines else []


def _assignments(body: list[ast.stmt]) -> Iterator[ast.Assign | ast.AnnAssign]:
    for node in body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and not _target(node).startswith("_"):
            yield node


def _target(node: ast.Assign | ast.AnnAssign) -> str:
    return ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)


def _declaration(member: Member) -> list[str]:
    """Write a function's signature, or a class with its bases, its fields and its constructor."""
    first = member.nodes[0]
    if isinstance(first, FunctionNode):
        return [line for node in member.nodes for line in _heading(node)]
    inside = [ast.unparse(node) for node in _assignments(first.body)]
    for node in member.nodes[1:]:
        inside += _heading(node) if node.name != "__post_init__" else []
    heading = _heading(first)
    if inside:
        heading[-1] = heading[-1].removesuffix(" ...")
    return [*heading, *(f"    {line}" for line in inside)]


def _heading(node: FunctionNode | ast.ClassDef) -> list[str]:
    bare = copy.copy(node)
    bare.body = [ast.Pass()]
    *lines, last, _ = ast.unparse(bare).split("\n")
    return [*lines, f"{last} ..."]


def _about_messages(kata: Kata, checked: Sequence[Message]) -> str:
    if not any(isinstance(node, ast.Raise) for node in ast.walk(ast.parse(kata.fixed))):
        return ""
    text = (
        "The wording of an error is left open, unless this page gives it. Test which error is "
        "raised, and not its message: a test that relies on the wording counts as wrong."
    )
    wordings = dict.fromkeys(
        f"{message.error}({' '.join(message.text.split())})" for message in checked
    )
    if wordings:
        text += f"\n\nThese errors must keep their wording:\n\n{_code([*wordings])}"
    return text


def skeleton(pool: Pool, kata: Kata, tests: Iterable[str]) -> str:
    """Begin like the shortest of some small tests, if that start works in a learner's workspace."""
    heading = f'"""Your tests of {kata.module}.py. This skeleton is weak on purpose."""\n\n'
    starts = filter(None, (up_to_the_first_check(kata, text) for text in sorted(tests, key=len)))
    for start in islice(starts, _STARTS_TRIED):
        pairs = [(source, start) for source in (kata.fixed, kata.buggy)]
        if not any(objections(pool, replace(kata, tests={}), pairs)):
            return heading + start
    name = members(kata.fixed)[0].title.partition(".")[0]
    return heading + kata.test_file("first_steps", f"assert callable({name})")


def up_to_the_first_check(kata: Kata, text: str) -> str:
    tree = ast.parse(text)
    test = tests_in(tree)[0]
    if test.decorator_list:
        return ""
    number = next((n for n, statement in enumerate(test.body) if has_assertion(statement)), 0)
    lines = [ast.unparse(statement) for statement in test.body[:number]]
    match test.body[number]:
        case ast.Assert(ast.Compare(ast.Call() as call) | (ast.Call() as call)):
            lines += [f"result = {ast.unparse(call)}", "print(result)"]
        case ast.Expr(ast.Call(args=[ast.Call() as call, *_])):
            lines += [f"result = {ast.unparse(call)}", "print(result)"]
    names = {member.nodes[0].name for member in members(kata.fixed)}
    calls = [node for node in ast.walk(ast.parse("\n".join(lines))) if isinstance(node, ast.Call)]
    if not any(ast.unparse(call.func).rpartition(".")[2] in names for call in calls):
        return ""
    above = text.split("\n")[: test.lineno]
    above[-1] = above[-1].replace(test.name, "test_first_steps", 1)
    body = textwrap.indent("\n".join([*lines, _INVITATION]), " " * (test.col_offset + 4))
    return "\n".join([*above, body, ""])

"""A new kata's SPEC.md: all that a solution says of its public parts."""

import ast
import copy
from collections.abc import Iterator, Sequence

from bugkata.author.rewording import Message
from bugkata.kata.manifest import Kata
from bugkata.kata.members import Member, is_special, members, rule_of, spoken
from bugkata.source.code import FunctionNode

_LONGEST_CONSTANT = 200


def docstring(member: Member) -> str:
    return "\n\n".join(filter(None, map(ast.get_docstring, member.nodes)))


def rule_text(member: Member) -> str:
    """Give a member's whole docstring on one line, less any examples for doctest."""
    paragraphs = [each for each in docstring(member).split("\n\n") if ">>>" not in each]
    return " ".join(" ".join(paragraphs).split()) or f"`{spoken(member)}` does what SPEC.md says."


def specification(kata: Kata, checked: Sequence[Message]) -> str:
    """`checked` has the messages whose wording the reference suite checks."""
    parts, files = [f"# {kata.title}"], kata.split(kata.fixed)
    # Only the whole listing shows which names two modules share, and that decides a rule's id.
    rules = {each.title: rule_of(each, kata.rules) for each in members(kata.fixed)}
    for name, source in files.items():
        depth = "#" * (len(files) > 1)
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
    wordings = dict.fromkeys(f"{each.error}({' '.join(each.text.split())})" for each in checked)
    if wordings:
        text += f"\n\nThese errors must keep their wording:\n\n{_code([*wordings])}"
    return text

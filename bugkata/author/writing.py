"""The text of a kata's files: its manifest, its bugs, its specification and its skeleton."""

import ast
import json
import re
from collections.abc import Iterable, Mapping

from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.kata.outline import Function, Member, members
from bugkata.support.fields import FORMAT_VERSION

_HEAD = f"format_version = {FORMAT_VERSION}\n"
_NEEDS_ESCAPES = re.compile("'''|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")

LEAVING_OUT = """

import pytest

# These tests rely on something that a kata hides or cannot repeat, such as a private name.
LEFT_OUT = {{
{}}}


@pytest.hookimpl(specname="pytest_collection_modifyitems")
def pytest_leave_out(items):
    for item in items:
        if item.nodeid in LEFT_OUT:
            item.add_marker(pytest.mark.skip(reason="conftest.py leaves it out"))
"""


def toml(value: str | int | list[str]) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    if isinstance(value, str) and "\n" in value and not _NEEDS_ESCAPES.search(value):
        return f"'''\n{value}'''"
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    return text.encode(errors="replace").decode()


def _table(fields: Mapping[str, str | int | list[str]]) -> str:
    keys = {key: key if re.fullmatch(r"[\w-]+", key, re.ASCII) else toml(key) for key in fields}
    return "".join(f"{keys[key]} = {toml(value)}\n" for key, value in fields.items())


def manifest(kata: Kata) -> str:
    names = {"name": kata.name, "title": kata.title, "difficulty": kata.difficulty}
    paths = {"module": kata.module, "fixed": "fixed.py", "buggy": "buggy.py", "suite": "tests"}
    about = "# Each rule's id and one sentence. SPEC.md must mention every id."
    return f"{_HEAD}{_table(names | paths)}\n{about}\n[rules]\n{_table(kata.rules)}"


def bug_file(bugs: Iterable[Bug], counts: Mapping[str, int] | None = None) -> str:
    tables = []
    for bug in bugs:
        fields: dict[str, str | int | list[str]] = {"id": bug.id, "rule": bug.rule}
        fields |= {"origin": bug.origin, "title": bug.title}
        fields |= {"count": counts[bug.id]} if counts else {}
        fields |= {"inherited": True} if bug.inherited else {}
        fields |= {"hints": bug.hints, "witness": f"{bug.witness}\n"}
        fields |= {"old": bug.edit.old, "new": bug.edit.new} if bug.edit else {"source": bug.source}
        tables.append(f"\n[[bug]]\n{_table(fields)}")
    return _HEAD + "".join(tables)


def docstring(member: Member) -> str:
    return "\n\n".join(filter(None, map(ast.get_docstring, member.nodes)))


def rule_sentence(member: Member) -> str:
    """Take the first sentence of a docstring."""
    paragraph = " ".join(docstring(member).partition("\n\n")[0].split())
    first = re.split(r"(?<=[a-z)]{2}\.) (?=[A-Z])", paragraph)[0]
    return first or f"{member.title} does what the specification says."


def specification(kata: Kata) -> str:
    parts = [f"# {kata.title}", ast.get_docstring(ast.parse(kata.fixed)) or ""]
    parts.append(f"```python\nimport {kata.module}\n```")
    for member in members(kata.fixed):
        parts.append(f"{'###' if member.owner else '##'} `{_signature(member)}`")
        parts += [f"Rule: **{member.rule}**" * (member.rule in kata.rules), docstring(member)]
    parts.append("## Left open\n\nNo test may rely on a name that starts with an underscore.")
    return "\n\n".join(filter(None, parts)) + "\n"


def _signature(member: Member) -> str:
    function = next((node for node in member.nodes if isinstance(node, Function)), None)
    if not function or function.name == "__post_init__":
        return member.title
    if any(ast.unparse(each).endswith("property") for each in function.decorator_list):
        return member.title
    arguments = ast.unparse(function.args)
    is_method = member.owner or function is not member.nodes[0]
    arguments = re.sub(r"^(self|cls)\b(, /)?(, )?", "", arguments) if is_method else arguments
    return f"{member.title}({arguments})"


def skeleton(kata: Kata) -> str:
    first = members(kata.fixed)[0].title
    return (
        f'"""Your tests of {kata.module}.py. This skeleton is weak on purpose: it has one test."""'
        f"\n\nfrom {kata.module} import {first}\n\n\n"
        f"def test_it_can_be_called():\n    assert callable({first})\n"
    )

"""The text of a kata's files: its manifest and its bugs."""

from collections.abc import Iterable, Mapping

from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.support.fields import FORMAT_VERSION, toml_table

_HEAD = f"format_version = {FORMAT_VERSION}\n"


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


def manifest(kata: Kata) -> str:
    names = {"name": kata.name, "title": kata.title, "difficulty": kata.difficulty}
    ending = "" if kata.further_modules else ".py"
    paths: dict[str, str | list[str]] = {"module": kata.module}
    paths |= {"fixed": f"fixed{ending}", "buggy": f"buggy{ending}", "suite": "tests"}
    if data := [name for name in kata.given if not name.endswith(".py")]:
        paths["data"] = data
    about = "# Each rule's id and its text. SPEC.md must mention every id."
    return f"{_HEAD}{toml_table({**names, **paths})}\n{about}\n[rules]\n{toml_table(kata.rules)}"


def bug_file(bugs: Iterable[Bug], counts: Mapping[str, int] | None = None) -> str:
    tables = []
    for bug in bugs:
        fields: dict[str, str | int | list[str]] = {"id": bug.id, "rule": bug.rule}
        fields |= {"origin": bug.origin, "title": bug.title}
        fields |= {"count": counts[bug.id]} if counts else {}
        fields |= {"inherited": True} if bug.inherited else {}
        fields |= {"hints": bug.hints, "witness": f"{bug.witness}\n"}
        fields |= {"old": bug.edit.old, "new": bug.edit.new} if bug.edit else {"source": bug.source}
        tables.append(f"\n[[bug]]\n{toml_table(fields)}")
    return _HEAD + "".join(tables)

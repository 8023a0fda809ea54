"""Writing a scenario, and one fact about it, as a whole test file."""

import ast
import builtins
import keyword
import re
import textwrap
from types import ModuleType

from bugkata.audit.transcript import ANY_MESSAGE, Fact, borrowed
from bugkata.calls.foreign import IMPORTS
from bugkata.calls.steps import MADE
from bugkata.calls.vary import Scenario, idiomatic, renamed


def test_file(module: ModuleType, lines: Scenario, facts: list[Fact], fact: Fact) -> str:
    """Play the lines before a fact, expecting what they raise, and then assert it."""
    raised = {each.line: each for each in facts if each.kind == "raises" and each.line < fact.line}
    steps = [
        _raises(raised[number], line, ANY_MESSAGE) if number in raised else idiomatic(line)
        for number, line in enumerate(lines[: fact.line])
    ]
    body = renamed("\n".join([*steps, _assertion(fact, lines)]), _plain_names(module, lines))
    names = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    errors = [each.subject for each in [*raised.values(), fact] if each.kind == "raises"]
    homes = {kind: home for home, _, kind in (each.rpartition(".") for each in errors)}
    homes |= dict.fromkeys(
        (names - {"pytest"} - borrowed(module)) & vars(module).keys(), module.__name__
    )
    imports = sorted(IMPORTS[name] for name in names & borrowed(module))
    imports += ["import pytest"] * ("pytest" in names)
    for home in sorted(set(homes.values()) - {"builtins"}):
        wanted = sorted(name for name in homes if homes[name] == home)
        imports.append(f"from {home} import {', '.join(wanted)}")
    called = re.split(r"[. ]", lines[-1].partition("(")[0])[-1]
    title = re.sub(r"\W+", "_", called).strip("_").lower() or "it"
    header = f"def test_{title}({'capsys' * (fact.kind == 'prints')}):"
    return "\n".join([*imports, "", "", header, textwrap.indent(body, "    "), ""])


def _assertion(fact: Fact, lines: Scenario) -> str:
    if fact.kind == "raises":
        return _raises(fact, lines[fact.line], fact.text)
    if fact.kind == "prints":
        return f"assert capsys.readouterr().out == {fact.text}"
    return f"assert {fact.subject} {'is' if fact.is_identity else '=='} {fact.text}"


def _raises(fact: Fact, line: str, message: str) -> str:
    opening = f"with pytest.raises({fact.subject.rpartition('.')[2]})"
    code = idiomatic(line[made.end() :] if (made := MADE.match(line)) else line)
    if message == ANY_MESSAGE:
        return f"{opening}:\n    {code}"
    return f"{opening} as raised:\n    {code}\nassert str(raised.value) == {message!r}"


def _plain_names(module: ModuleType, lines: Scenario) -> dict[str, str]:
    """Number objects afresh: the `board7` of a long test becomes `board`, or `board1` of two."""
    stems: dict[str, list[str]] = {}
    for name in dict.fromkeys(made[1] for line in lines if (made := MADE.match(line))):
        stems.setdefault(name.rstrip("0123456789_"), []).append(name)
    plain: dict[str, str] = {}
    for stem, names in stems.items():
        is_free = len(names) == 1 and not _is_taken(stem, module)
        plain |= {name: stem if is_free else f"{stem}{n}" for n, name in enumerate(names, 1)}
    return {} if any(_is_taken(name, module) for name in plain.values()) else plain


def _is_taken(name: str, module: ModuleType) -> bool:
    return keyword.iskeyword(name) or name in vars(module) or name in {*vars(builtins), "raised"}

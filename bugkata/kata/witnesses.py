"""Turning witnesses into test files that pytest runs.

A witness is either the body of a test, which gets its imports and fixtures here, or a whole test
file, which brings its own.
"""

import ast
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bugkata.calls.values import IMPORTS
from bugkata.kata.members import Definition, members, top_names
from bugkata.source.code import FunctionNode
from bugkata.support.lines import lines_of

FIXTURES = ("tmp_path", "tmp_path_factory", "monkeypatch", "capsys", "capfd", "caplog", "recwarn")
_LIBRARY = IMPORTS | {"pytest": "import pytest", "Path": "from pathlib import Path"}


class Part(NamedTuple):
    """A statement at the top level of a test file."""

    names: frozenset[str]
    """The names that it binds."""
    text: str
    is_import: bool = False


def is_whole_file(witness: str) -> bool:
    return bool(tests_in(_parse(witness)))


def needs_pytest(witness: str) -> bool:
    """Tell whether a witness is more than statements that can be run as they stand."""
    return is_whole_file(witness) or bool(_fixtures(witness))


def test_name(name: str) -> str:
    """Give the name of the test that is made of the witness with this name."""
    return "test_" + re.sub(r"\W", "_", name)


def tests_in(tree: ast.Module) -> list[FunctionNode]:
    """List a file's test functions, and the test methods of its classes."""
    methods = [part for node in tree.body if isinstance(node, ast.ClassDef) for part in node.body]
    functions = [node for node in [*tree.body, *methods] if isinstance(node, FunctionNode)]
    return [node for node in functions if node.name.startswith("test") and not is_fixture(node)]


def is_fixture(function: FunctionNode) -> bool:
    called = [each.func if isinstance(each, ast.Call) else each for each in function.decorator_list]
    return any(ast.unparse(each).rpartition(".")[2] == "fixture" for each in called)


def as_module(witnesses: Mapping[str, str], modules: Mapping[str, str], class_name: str) -> str:
    """Write one test file of some witnesses. `modules` has the kata's code, by module name."""
    bodies = [text for text in witnesses.values() if not is_whole_file(text)]
    imports = _imports(bodies, modules, class_name) if bodies else []
    parts = [part for line in imports for part in _parts(line)]
    for name, text in witnesses.items():
        if is_whole_file(text):
            parts += _new_parts(_with_test_name(text, test_name(name)), parts)
        else:
            heading = f"def {test_name(name)}({', '.join(_fixtures(text))}):"
            function = f"{heading}\n{textwrap.indent(text, '    ')}"
            parts.append(Part(frozenset([test_name(name)]), function))
    return as_text(parts)


def as_text(parts: list[Part]) -> str:
    """Lay out a file: the imports first, with those from one module on one line."""
    imported: dict[str, list[str]] = {}
    for part in parts:
        if part.is_import and part.text.startswith("from ") and not part.text.endswith("*"):
            start, _, name = part.text.partition(" import ")
            imported.setdefault(f"{start} import ", []).append(name)
        elif part.is_import:
            imported[part.text] = []
    lines = [start + ", ".join(names) for start, names in imported.items()]
    lines.sort(key=lambda line: not line.startswith("from __future__"))
    blocks = ["\n".join(lines), *(part.text for part in parts if not part.is_import)]
    return "\n\n\n".join(filter(None, blocks)) + "\n"


def bound_names(node: ast.stmt) -> frozenset[str]:
    """Give the names that a statement binds in the scope that it stands in."""
    if isinstance(node, Definition):
        return frozenset([node.name])
    names = set()
    for part in ast.walk(node):
        if isinstance(part, ast.alias) and part.name != "*":
            names.add(part.asname or part.name.partition(".")[0])
        elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            names.add(part.id)
    return frozenset(names)


def single_imports(node: ast.Import | ast.ImportFrom) -> Iterator[ast.Import | ast.ImportFrom]:
    """Split an import into one statement for each name."""
    for each in node.names:
        if isinstance(node, ast.Import):
            yield ast.Import([each])
        else:
            yield ast.ImportFrom(node.module, [each], node.level)


def _parse(text: str) -> ast.Module:
    """A witness that is not Python counts as empty here. pytest says what is wrong with it."""
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _free_names(body: str) -> set[str]:
    return {node.id for node in ast.walk(_parse(body)) if isinstance(node, ast.Name)}


def _fixtures(body: str) -> list[str]:
    used = _free_names(body)
    return [name for name in FIXTURES if name in used]


def _imports(bodies: list[str], modules: Mapping[str, str], class_name: str) -> list[str]:
    """Write the imports for all that some bodies use."""
    used = {name for body in bodies for name in _free_names(body)} | {class_name}
    homes: dict[str, str] = {}
    for module, source in modules.items():
        for member in members(source):
            homes.setdefault(member.title, module)
    for module, source in modules.items():
        for name in top_names(source) - _LIBRARY.keys():
            homes.setdefault(name, module)
    lines = sorted(_LIBRARY[name] for name in (used & _LIBRARY.keys()) - homes.keys())
    ours = []
    for module in modules:
        if module in used and module not in homes:
            ours.append(f"import {module}")
        if names := sorted(name for name in used if homes.get(name) == module):
            ours.append(f"from {module} import {', '.join(names)}")
    return lines + (ours or [f"import {next(iter(modules))}"])


def _parts(text: str) -> list[Part]:
    lines, parts = lines_of(text), []
    body = ast.parse(text).body
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            singles = single_imports(node)
            parts += [Part(bound_names(each), ast.unparse(each), True) for each in singles]
            continue
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
        shares_a_line = node.col_offset or any(
            other is not node and other.lineno == node.end_lineno for other in body
        )
        written = "\n".join(lines[first - 1 : node.end_lineno])
        parts.append(Part(bound_names(node), ast.unparse(node) if shares_a_line else written))
    return parts


def _with_test_name(text: str, name: str) -> str:
    """Name a file's first test after its witness, and number any others."""
    lines = lines_of(text)
    for number, test in enumerate(tests_in(ast.parse(text)), 1):
        new = name if number == 1 else f"{name}__{number}"
        lines[test.lineno - 1] = lines[test.lineno - 1].replace(test.name, new, 1)
    return "\n".join(lines)


def _new_parts(text: str, known: list[Part]) -> list[Part]:
    """Give the parts of a file that are not known yet. A name that is taken gets a number."""
    taken = {name for part in known for name in part.names}
    texts = {part.text for part in known}
    while True:
        new = [part for part in _parts(text) if part.text not in texts]
        # `import a.b` and `import a.c` bind one name to one thing.
        own = [part for part in new if not re.fullmatch(r"import [\w.]+\.\w+", part.text)]
        clashes = {name for part in own for name in part.names & taken}
        if not clashes:
            return new
        text = _renamed(text, {name: _free(name, taken | _free_names(text)) for name in clashes})


def _free(name: str, taken: set[str]) -> str:
    number = 2
    while f"{name}_{number}" in taken:
        number += 1
    return f"{name}_{number}"


def _renamed(text: str, names: Mapping[str, str]) -> str:
    tree = ast.parse(text)
    for node in tree.body:
        if isinstance(node, Definition):
            node.name = names.get(node.name, node.name)
    for part in ast.walk(tree):
        if isinstance(part, ast.Name):
            part.id = names.get(part.id, part.id)
        elif isinstance(part, ast.arg):
            part.arg = names.get(part.arg, part.arg)
        elif isinstance(part, ast.alias):
            part.asname = names.get(part.asname or part.name, part.asname)
    return ast.unparse(tree)

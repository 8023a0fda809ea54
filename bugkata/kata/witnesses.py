"""A kata's witnesses, as test files that pytest runs.

A witness is either the body of a test, which gets its imports and fixtures here, or a whole test
file, which brings its own.
"""

import re
from collections.abc import Mapping

from bugkata.calls.values import IMPORTS
from bugkata.kata.members import members, top_names
from bugkata.source import testfile
from bugkata.source.code import parse

_LIBRARY = IMPORTS | {"pytest": "import pytest", "Path": "from pathlib import Path"}


def is_whole_file(witness: str) -> bool:
    return bool(testfile.tests_in(parse(witness)))


def needs_pytest(witness: str) -> bool:
    """Tell whether a witness is more than statements that can be run as they stand."""
    return is_whole_file(witness) or bool(testfile.fixtures_in(witness))


def test_name(name: str) -> str:
    """Give the name of the test that is made of the witness with this name."""
    return "test_" + re.sub(r"\W", "_", name)


def as_module(witnesses: Mapping[str, str], modules: Mapping[str, str], class_name: str) -> str:
    """Write one test file of some witnesses. `modules` has the kata's code, by module name."""
    bodies = [text for text in witnesses.values() if not is_whole_file(text)]
    imports = _imports(bodies, modules, class_name) if bodies else []
    parts = testfile.parts_of("\n".join(imports))
    for name, text in witnesses.items():
        if is_whole_file(text):
            parts += testfile.new_parts(testfile.with_test_name(text, test_name(name)), parts)
        else:
            parts.append(testfile.function(test_name(name), text))
    return testfile.as_text(parts)


def _imports(bodies: list[str], modules: Mapping[str, str], class_name: str) -> list[str]:
    """Write the imports for all that some bodies use."""
    used = {name for body in bodies for name in testfile.names_in(body)} | {class_name}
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

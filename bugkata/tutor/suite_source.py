"""The text of a learner's tests, for advice that quotes or examines them."""

import ast
import re
import textwrap
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from bugkata.source.code import first_line, parse
from bugkata.source.testfile import bound_names
from bugkata.suite.staging import Suite
from bugkata.support import files

_PLACE = re.compile(r"([^\s:]+\.py)(?:, line| has a syntax error on line) (\d{1,6})\b")


class Place(NamedTuple):
    file: str
    line: int


class SuiteSource:
    """Files and tests are named as the learner knows them."""

    def __init__(self, suite: Suite) -> None:
        self.mentions = suite.mentions
        self.texts = {
            name: suite.staged.files[staged].decode(errors="replace")
            for staged, name in suite.names.items()
            if name.endswith(".py") and staged in suite.staged.files
        }

    @cached_property
    def trees(self) -> dict[str, ast.Module]:
        return {name: parse(text.encode()) for name, text in self.texts.items()}

    def function(self, test: str) -> ast.FunctionDef | None:
        """Find the definition of a test, by an id such as test_a.py::TestA::test_b[case]."""
        file, *names = without_case(test).split("::")
        node: ast.AST | None = self.trees.get(file)
        for name in names:
            body = reversed(getattr(node, "body", []))  # Of two with one name, the last counts.
            node = next((part for part in body if getattr(part, "name", None) == name), None)
        return node if isinstance(node, ast.FunctionDef) else None

    def place(self, test: str) -> Place | None:
        function = self.function(test)
        return Place(file_of(test), function.lineno) if function else None

    def loop_in(self, test: str) -> Place | None:
        """Find the first `while` in a test. Given a file's name, look outside its functions."""
        tree = self.trees.get(file_of(test))
        scope = self.function(test) if "::" in test else tree
        statements = [] if scope is None else scope.body
        for statement in statements:
            if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
                for node in ast.walk(statement):
                    if isinstance(node, ast.While):
                        return Place(file_of(test), node.lineno)
        return None

    def quote(self, test: str) -> str:
        """Give a test's source with its decorators, or "" if it is not written out anywhere."""
        node = self.function(test)
        if not node:
            return ""
        lines = self.texts[file_of(test)].split("\n")[first_line(node) - 1 : node.end_lineno]
        return textwrap.dedent("\n".join(lines))

    def used_by(self, test: str) -> list[ast.stmt]:
        """List the imports, values, fixtures and helpers of its file that a test relies on."""
        function = self.function(test)
        if not function:
            return []
        used: list[ast.stmt] = [function]
        for user in used:  # The list grows as it is read.
            names = _names_in(user)
            body = self.trees[file_of(test)].body
            used += [node for node in body if node not in used and bound_names(node) & names]
        return used[1:]

    def version(self, test: str) -> str:
        """Hash a test with all that it relies on. Comments and other tests do not count."""
        function = self.function(test)
        if not function:
            return files.digest(self.texts.get(file_of(test), ""))[:16]
        used = [node for node in self.used_by(test) if not _is_import(node)]
        imported = {name for node in self.used_by(test) for name in bound_names(node)}
        known = sorted(imported & set().union(*map(_names_in, [function, *used])))
        return files.digest(*map(ast.dump, [function, *used]), *known)[:16]


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def _names_in(node: ast.AST) -> set[str]:
    """Collect the variables and the parameters that some code names."""
    parts = list(ast.walk(node))
    variables = {part.id for part in parts if isinstance(part, ast.Name)}
    return variables | {part.arg for part in parts if isinstance(part, ast.arg)}


def failure_place(reason: str, texts: Mapping[str, str]) -> Place | None:
    """Find the line that a failure names, if it is a line of one of the learner's files."""
    for file_name, number in _PLACE.findall(reason):
        for name, text in texts.items():
            if name.rpartition("/")[2] == file_name and 0 < int(number) <= text.count("\n") + 1:
                return Place(name, int(number))
    return None


def file_of(test: str) -> str:
    return test.partition("::")[0]


def without_case(test: str) -> str:
    file, separator, rest = test.partition("::")
    return file + separator + rest.partition("[")[0]


def short_name(test: str) -> str:
    """Name a test without its file and class."""
    function = without_case(test)
    return function.rpartition("::")[2] + test.removeprefix(function)

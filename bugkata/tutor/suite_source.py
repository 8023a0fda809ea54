"""The text of a learner's tests, for advice that quotes or examines them."""

import ast
import textwrap
from functools import cached_property

from bugkata.suite.folder import parse
from bugkata.suite.staging import Suite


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
            node = next((each for each in body if getattr(each, "name", None) == name), None)
        return node if isinstance(node, ast.FunctionDef) else None

    def quote(self, test: str) -> str:
        """Give a test's source with its decorators, or "" if it is not written out anywhere."""
        node = self.function(test)
        if not node:
            return ""
        first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
        lines = self.texts[file_of(test)].split("\n")[first - 1 : node.end_lineno]
        return textwrap.dedent("\n".join(lines))


def file_of(test: str) -> str:
    return test.partition("::")[0]


def without_case(test: str) -> str:
    file, separator, rest = test.partition("::")
    return file + separator + rest.partition("[")[0]


def short_name(test: str) -> str:
    """Name a test without its file and class."""
    function = without_case(test)
    return function.rpartition("::")[2] + test.removeprefix(function)

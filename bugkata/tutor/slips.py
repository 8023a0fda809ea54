"""Slips in a workspace that keep a test from running, or from ever failing."""

import ast
import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from bugkata.grade.grading import Grade
from bugkata.kata.manifest import Kata
from bugkata.suite import lint
from bugkata.suite.folder import is_test_file, parse
from bugkata.suite.lint import backslash_behind
from bugkata.tutor.suite_source import SuiteSource, file_of, without_case

_ASSIGNING_ASSERT = re.compile(r"\s*assert [^=]* = [^=]*$")


class Located(NamedTuple):
    file: str
    slip: lint.Slip

    def __str__(self) -> str:
        return f"{self.file}, line {self.slip.line}: {self.slip.text}"


def in_test_files(source: SuiteSource, grade: Grade) -> Iterator[Located]:
    """Give the slips that cost the learner something. A test that catches a bug is left alone."""
    ran = {_place(test.id) for test in grade.tests if test.status == "valid"}
    useful = {_place(test) for each in grade.bugs for test in each.caught_by}
    methods = lint.methods_of(grade.kata.fixed)
    for file in sorted({file_of(test.id) for test in grade.tests} | _test_files(source)):
        for slip in lint.slips(source.trees.get(file, ast.Module([], [])), True, methods):
            is_idle = (file, slip.test) in ran - useful
            # A project's own configuration may make pytest run a test of any name.
            is_run_anyway = (file, slip.unrun) in ran and not slip.unrun.startswith("test")
            if is_idle or (slip.unrun and not is_run_anyway):
                yield Located(file, slip)


def in_other_files(
    source: SuiteSource, kata: Kata, code: str, collected: Container[str] = ()
) -> Iterator[Located]:
    """Find tests in files where pytest does not look: the learner's `code`, and misnamed ones."""
    for file, text in kata.split(code).items():
        defined = {node.name for node in _tests_in(parse(kata.fixed.encode()))}
        for node in _tests_in(parse(text.encode(errors="replace"))):
            if node.name not in defined:
                reason = f"it is in {file}, with your code. Move it to test_{kata.module}.py."
                yield _unrun(file, node, reason)
    for file, tree in source.trees.items():
        path = Path(file)
        is_known = file in collected or path.name in (*kata.file_names, *kata.given, "conftest.py")
        if not (is_known or is_test_file(path) or path.stem in source.mentions):
            reason = f"the name of its file does not start with test_. Rename {path.name}."
            yield from [_unrun(file, node, reason) for node in _tests_in(tree)][:1]


def errors_not_raised(kata: Kata, code: str) -> Iterator[Located]:
    """Find the statements in the learner's code that make an error, and drop it or return it."""
    for file, text in kata.split(code).items():
        for node in ast.walk(parse(text.encode(errors="replace"))):
            match node:
                case ast.Expr(ast.Call(ast.Name(name))) | ast.Return(ast.Call(ast.Name(name))):
                    if name.endswith(("Error", "Exception")):
                        advice = f"this makes the {name}, but only `raise {name}(...)` raises it."
                        yield Located(file, lint.Slip(node.lineno, advice))


def unreadable_strings(source: SuiteSource) -> Iterator[Located]:
    """Explain those syntax errors in test files of which Python's own message says too little."""
    for file in sorted(_test_files(source)):
        try:
            ast.parse(source.texts[file])
        except SyntaxError as error:
            text = backslash_behind(error)
            if _ASSIGNING_ASSERT.match(error.text or "") and error.msg == "invalid syntax":
                text = "A comparison needs ==. A single = gives a name to a value."
            if text:
                yield Located(file, lint.Slip(error.lineno or 1, text))
        except (ValueError, RecursionError, MemoryError):
            continue  # pytest says what is wrong with it.


def _test_files(source: SuiteSource) -> set[str]:
    return {file for file in source.texts if is_test_file(Path(file))}


def _place(test: str) -> tuple[str, str]:
    return file_of(test), without_case(test).rpartition("::")[2]


def _tests_in(tree: ast.Module) -> list[ast.FunctionDef]:
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    return [node for node in functions if node.name.startswith("test") and lint.asserts(node)]


def _unrun(file: str, node: ast.FunctionDef, reason: str) -> Located:
    return Located(file, lint.unrun(node, reason))

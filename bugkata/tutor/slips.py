"""Slips that keep a learner's test from running, from ever failing, or from standing alone."""

import ast
import re
from collections.abc import Container, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from bugkata.kata.manifest import Kata
from bugkata.source.code import parse
from bugkata.suite import lint
from bugkata.suite.folder import is_test_file
from bugkata.tutor.flaws import Flaw, describe
from bugkata.tutor.standing import Standing
from bugkata.tutor.suite_source import Place, SuiteSource, file_of, without_case

_ASSIGNING_ASSERT = re.compile(r"\s*assert [^=]* = [^=]*$")


class Slip(NamedTuple):
    place: Place
    text: str
    example: str = ""
    """How to write it instead."""
    is_step: bool = True
    """It is worth the learner's next step, and not only a mark on its line."""
    flaw: Flaw | None = None
    """What a run has shown, if the slip was found by running."""

    @property
    def test(self) -> str | None:
        return self.flaw.test if self.flaw else None

    def __str__(self) -> str:
        return f"{self.place.file}, line {self.place.line}: {self.text}"


def find(standing: Standing) -> list[Slip]:
    """List every slip in a learner's files, the most urgent first."""
    source, kata = standing.source, standing.kata
    collected = {file_of(test) for test in [*standing.verdicts, *standing.own.tests]}
    return [
        *unreadable_strings(source),
        *_in_other_files(source, kata, standing.own.source, collected),
        *_in_test_files(standing, collected | _test_files(source)),
        *_flaws(standing),
    ]


def errors_not_raised(kata: Kata, code: str) -> Iterator[Slip]:
    """Find the statements in the learner's code that make an error, and drop it or return it."""
    for file, text in kata.split(code).items():
        for node in ast.walk(parse(text.encode(errors="replace"))):
            match node:
                case ast.Expr(ast.Call(ast.Name(name))) | ast.Return(ast.Call(ast.Name(name))):
                    if name.endswith(("Error", "Exception")):
                        advice = f"this makes the {name}, but only `raise {name}(...)` raises it."
                        yield Slip(Place(file, node.lineno), advice)


def unreadable_strings(source: SuiteSource) -> Iterator[Slip]:
    """Explain those syntax errors in test files of which Python's own message says too little."""
    for file in sorted(_test_files(source)):
        try:
            ast.parse(source.texts[file])
        except SyntaxError as error:
            text = lint.backslash_behind(error)
            if _ASSIGNING_ASSERT.match(error.text or "") and error.msg == "invalid syntax":
                text = "A comparison needs ==. A single = gives a name to a value."
            if text:
                yield Slip(Place(file, error.lineno or 1), text)
        except (ValueError, RecursionError, MemoryError):
            continue  # pytest says what is wrong with it.


def _in_test_files(standing: Standing, test_files: set[str]) -> Iterator[Slip]:
    """Give the slips that cost the learner something. A test that catches a bug is left alone."""
    source = standing.source
    counted = [*standing.with_status("valid"), *standing.green]
    ran = set(map(_file_and_name, [*counted, *standing.failing]))
    useful = [test for result in standing.bugs for test in result.caught_by] + standing.failing
    idle = set(map(_file_and_name, counted)) - set(map(_file_and_name, useful))
    for file in sorted(test_files & source.trees.keys()):
        tree = source.trees[file]
        found, unchecked = _read(tree, standing.kata.fixed)
        for slip in found:
            # A project's own configuration may make pytest run a test of any name.
            is_run_anyway = (file, slip.unrun) in ran and not slip.unrun.startswith("test")
            if (file, slip.test) in idle or (slip.unrun and not is_run_anyway):
                yield Slip(Place(file, slip.line), slip.text, slip.example)
        unexplained = {name for home, name in idle if home == file} - {slip.test for slip in found}
        for test in unchecked:
            if test.name in unexplained:
                text = f"{test.name} has no assertion, so it notices nothing but an error. Add one."
                yield Slip(Place(file, test.lineno), text, is_step=False)


@lru_cache(maxsize=8)  # The tutor is asked twice for each save.
def _read(tree: ast.Module, correct_code: str) -> tuple[list[lint.Slip], list[ast.FunctionDef]]:
    """Give the slips in a test file's text, and its functions that have no assertion."""
    unchecked = [test for test in _functions_in(tree) if lint.checks_nothing(test, tree)]
    return lint.slips(tree, True, lint.methods_of(correct_code)), unchecked


def _in_other_files(
    source: SuiteSource, kata: Kata, code: str, collected: Container[str]
) -> Iterator[Slip]:
    """Find tests in files where pytest does not look: the learner's `code`, and misnamed ones."""
    for file, text in kata.split(code).items():
        if "def test" not in text:
            continue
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


def _flaws(standing: Standing) -> Iterator[Slip]:
    for flaw in standing.flaws:
        place = standing.source.place(flaw.test) or Place(file_of(flaw.test), 1)
        text, example = describe(flaw, standing.kata, standing.source)
        yield Slip(place, text, example, flaw=flaw)


def _test_files(source: SuiteSource) -> set[str]:
    return {file for file in source.texts if is_test_file(Path(file))}


def _file_and_name(test: str) -> tuple[str, str]:
    return file_of(test), without_case(test).rpartition("::")[2]


def _functions_in(tree: ast.Module) -> list[ast.FunctionDef]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


def _tests_in(tree: ast.Module) -> list[ast.FunctionDef]:
    functions = _functions_in(tree)
    return [node for node in functions if node.name.startswith("test") and lint.asserts(node)]


def _unrun(file: str, node: ast.FunctionDef, reason: str) -> Slip:
    return Slip(Place(file, node.lineno), lint.unrun(node, reason).text)

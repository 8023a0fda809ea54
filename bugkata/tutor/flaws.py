"""What makes a test a bad one, even if it catches a bug. Each flaw is found by running."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from bugkata.calls.steps import Raised
from bugkata.engine.baseline import Baseline
from bugkata.kata.manifest import Kata
from bugkata.run.runner import Run
from bugkata.source.hidden import undisguised
from bugkata.source.subject import Variant
from bugkata.support import files
from bugkata.tutor.lesson import FlawKind
from bugkata.tutor.suite_source import SuiteSource, short_name

_MOST_RUN_ALONE = 5
_RAISING_ANOTHER_ERROR = """
try:
    pass
except Exception:
    raise type("UnrelatedError", (Exception,), {})() from None
"""


class Flaw(NamedTuple):
    kind: FlawKind
    test: str
    name: str = ""
    """The function or the exception that the cure needs. It comes from the kata, never a run."""


def find_flaws(kata: Kata, baseline: Baseline) -> list[Flaw]:
    """List the flaws of a suite, a cause before what it leads to. A sound suite costs two runs."""
    errors = _errors_met(kata, baseline)
    valid = [key for key in baseline.tests if key in baseline.valid]
    backwards = _run(baseline, valid[::-1]) if len(valid) > 1 else Run()
    found = [*_order_dependence(baseline, backwards), *_any_error(kata, baseline, errors)]
    return [Flaw(kind, baseline.verdicts[key].id, name) for kind, key, name in found]


def _run(baseline: Baseline, keys: list[str], variant: Variant | None = None) -> Run:
    [run] = baseline.runner.run([baseline.request(variant or baseline.subject.reference, keys)])
    return run


def _order_dependence(baseline: Baseline, backwards: Run) -> Iterator[Flaw]:
    """A test that fails in one order of the suite is run alone, to see whose fault that is."""
    failing = {*baseline.wrong, *baseline.failing(backwards)}
    first = next(iter(baseline.tests))
    # A wrong test that comes first has already run alone.
    suspects = [key for key in baseline.tests if key in failing - ({first} & baseline.wrong)]
    suspects = suspects[:_MOST_RUN_ALONE]
    requests = [baseline.request(baseline.subject.reference, [key]) for key in suspects]
    for key, alone in zip(suspects, baseline.runner.run(requests), strict=True):
        if alone.objection(key) is None:
            yield Flaw("spoiled", key)
        elif key in baseline.valid:
            yield Flaw("depends", key)


def _errors_met(kata: Kata, baseline: Baseline) -> dict[str, str]:
    """Give, by valid test, an exception that it meets and that the specification names."""
    met = {
        key: [step.answer.kinds[0] for step in steps if isinstance(step.answer, Raised)]
        for key in baseline.tests
        if key in baseline.valid and (steps := baseline.calls(key))
    }
    if not any(met.values()):
        return {}
    words = re.findall(r"\w+", files.read_text(kata.folder / "SPEC.md"))
    named = {word: word for word in words if word != "Exception"}
    return {key: named[kind] for key, kinds in met.items() for kind in kinds if kind in named}


def _any_error(kata: Kata, baseline: Baseline, errors: dict[str, str]) -> Iterator[Flaw]:
    """Run the tests that meet an error on code that is correct but for its kinds of error."""
    if errors:
        code = {name: _with_other_errors(text) for name, text in kata.split(kata.fixed).items()}
        run = _run(baseline, list(errors), undisguised(code))
        for key, error in errors.items():
            if run.objection(key) is None:
                yield Flaw("any-error", key, error)


def _with_other_errors(source: str) -> str:
    """Make each public function of a module raise an unrelated exception in place of its own."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and not re.match(r"_[^_]", node.name):
            [guard] = ast.parse(_RAISING_ANOTHER_ERROR).body
            assert isinstance(guard, ast.Try)
            guard.body, node.body = node.body, [guard]
    return ast.unparse(tree)


def describe(flaw: Flaw, kata: Kata, source: SuiteSource) -> tuple[str, str]:
    """Name a flaw's cause and the feature of pytest that cures it. Give an example too."""
    test = short_name(flaw.test)
    if flaw.kind == "any-error":
        text = (
            f"{test} would accept any exception, even one from a typing mistake in the code. "
            f"Expect the one that the rules name, which is {flaw.name}."
        )
        return text, f"with pytest.raises({flaw.name}):"
    shared = _shared_value(source, flaw.test)
    name, value = shared or ("something", "...")
    what = f"the `{name}` that the tests share" if shared else "something that the tests share"
    if flaw.kind == "depends":
        text = f"{test} fails when it runs alone: it needs what an earlier test did to {what}."
    else:
        text = f"{test} passes alone, but fails after another test, which changed {what}."
    cure = "Use a fixture, which gives each test its own."
    function = test.partition("[")[0]
    example = f"@pytest.fixture\ndef {name}():\n    return {value}\n\ndef {function}({name}):"
    return f"{text} {cure}", example


def _shared_value(source: SuiteSource, test: str) -> tuple[str, str] | None:
    """Find an object that a test uses and that is made outside it: its name and its making."""
    for node in source.used_by(test):
        match node:
            case ast.Assign([ast.Name(name)], ast.Call() | ast.List() | ast.Dict() as value):
                return name, ast.unparse(value)
    return None

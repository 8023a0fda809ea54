"""What makes a test a bad one, even if it catches a bug. Each flaw is found by running."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from bugkata.calls.steps import Raised
from bugkata.engine.baseline import Baseline
from bugkata.kata.manifest import Kata
from bugkata.kata.members import top_names
from bugkata.source.hidden import undisguised
from bugkata.source.subject import Variant
from bugkata.support import files
from bugkata.tutor.diagnosis import called
from bugkata.tutor.lesson import FlawKind
from bugkata.tutor.suite_source import SuiteSource, file_of, short_name

_MOST_RUN_ALONE = 5
_MOST_BUGS_TRIED = 3
# These lie 36 hours apart, so they differ in the date and in the half of the day.
_FAR_ZONES = ("WEST+18", "EAST-18")
_SETTING_THE_ZONE = """
__import__("os").environ["TZ"] = "{}"
getattr(__import__("time"), "tzset", tuple)()
"""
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
    """List the flaws of a suite, a cause before what it leads to.

    A sound suite costs one run, backwards, and a second if its tests expect errors.
    """
    found = list(_left_behind(kata, baseline))
    found += _order_dependence(baseline, found)
    found += _real_clock(kata, baseline, found)
    found += _any_error(kata, baseline)
    return [flaw._replace(test=baseline.verdicts[flaw.test].id) for flaw in found]


def _left_behind(kata: Kata, baseline: Baseline) -> Iterator[Flaw]:
    ended = baseline.reference.ended
    names = {name: name for name in top_names(kata.fixed) if not name.startswith("_")}
    for key, name in ended.patches.items():
        if key in baseline.verdicts:
            yield Flaw("patch", key, names.get(name, ""))
    for key in ended.writers:
        if key in baseline.verdicts:
            yield Flaw("file", key)


def _order_dependence(baseline: Baseline, left_behind: list[Flaw]) -> list[Flaw]:
    """A test that fails in one order of the suite is run alone, to see whose fault that is."""
    correct, runner = baseline.subject.reference, baseline.runner
    valid = [key for key in baseline.tests if key in baseline.valid]
    failing = baseline.wrong - set(list(baseline.tests)[:1])  # The first has already run alone.
    if len(valid) > 1 and not left_behind:  # Or else the cause is known.
        request = baseline.request(correct, valid[::-1])
        failing |= set(baseline.failing(runner.run([request])[0], request))
    suspects = [key for key in baseline.tests if key in failing][:_MOST_RUN_ALONE]
    runs = runner.run([baseline.request(correct, [key]) for key in suspects])
    patched = next((flaw.name for flaw in left_behind if flaw.kind == "patch"), "")
    flaws = []
    for key, alone in zip(suspects, runs, strict=True):
        if alone.objection(key) is None:
            flaws.append(Flaw("spoiled", key, patched))
        elif key in baseline.valid:
            flaws.append(Flaw("depends", key))
    return sorted(flaws, key=lambda flaw: flaw.kind != "depends")  # Those show in any order.


def _real_clock(kata: Kata, baseline: Baseline, explained: list[Flaw]) -> list[Flaw]:
    """Find the tests that read the clock and are wrong, or whose result changes with the hour."""
    clock = _clock_function(kata)
    readers = [key for key, test in baseline.tests.items() if clock and "clock" in test.effects]
    # A test of the clock function itself has to read the real clock.
    readers = [key for key in readers if {called(s.code) for s in baseline.calls(key)} != {clock}]
    # The time can spoil a comparison, but it is not why a test crashes.
    wrong = baseline.wrong.intersection(readers) - {flaw.test for flaw in explained}
    flawed = {key for key in wrong if baseline.tests[key].error.startswith("AssertionError")}
    if baseline.valid.intersection(readers):
        sources = [kata.fixed, *(bug.source for bug in kata.inherited[:_MOST_BUGS_TRIED])]
        variants = [_in_zone(kata, source, zone) for source in sources for zone in _FAR_ZONES]
        runs = baseline.runner.run(list(map(baseline.request, variants)))
        for early, late in zip(runs[::2], runs[1::2], strict=True):
            differing = set(baseline.failing(early)) ^ set(baseline.failing(late))
            flawed |= differing | set(baseline.failing(runs[0]))
    return [Flaw("clock", key, clock) for key in readers if key in flawed]


def _clock_function(kata: Kata) -> str:
    """Name the function through which the kata's code gets the time, which a test can replace."""
    for function in ast.parse(kata.fixed).body:
        match function:
            case ast.FunctionDef(name, body=[*_, ast.Return(ast.Call(ast.Attribute(attr=source)))]):
                if source in ("now", "today", "time"):
                    return name
    return ""


def _in_zone(kata: Kata, source: str, zone: str) -> Variant:
    """Give code that moves its whole process to a time zone."""
    code = dict(kata.split(source))
    code[kata.file_names[0]] += _SETTING_THE_ZONE.format(zone)
    return undisguised(code)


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


def _any_error(kata: Kata, baseline: Baseline) -> Iterator[Flaw]:
    """Run the tests that meet an error on code that is correct but for its kinds of error."""
    if errors := _errors_met(kata, baseline):
        code = {name: _with_other_errors(text) for name, text in kata.split(kata.fixed).items()}
        [run] = baseline.runner.run([baseline.request(undisguised(code), list(errors))])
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
    test, name = short_name(flaw.test), flaw.name
    function = test.partition("[")[0]
    target = f"{kata.module}.{name or '...'}"
    patching = f'def {function}(monkeypatch):\n    monkeypatch.setattr("{target}", lambda: ...)'
    undoing = "Use monkeypatch, which puts it back when the test ends."
    match flaw.kind:
        case "any-error":
            cause = "would accept any exception, even one from a typing mistake in the code."
            cure = f"Expect the one that the rules name, which is {name}."
            example = f"with pytest.raises({name}):"
        case "patch" if line := _replacement_outside_tests(source, flaw):
            cause = f"runs with `{name}` replaced by line {line}, which nothing undoes."
            cure, example = f"Delete that line. {undoing}", patching
        case "patch":
            what = f"`{name}`" if name else "a part of the code"
            cause = f"leaves {what} replaced, for all later tests too."
            cure, example = undoing, patching
        case "file":
            cause = "leaves a file behind, which the next run will find."
            cure = "Use tmp_path, which is a new, empty folder each time."
            example = f'def {function}(tmp_path):\n    path = tmp_path / "file.txt"'
        case "clock":
            cause = "reads the real clock, so what it finds depends on when it runs."
            cure = f"Choose the time yourself: replace `{name}` with monkeypatch."
            example = patching
        case "spoiled" if name:
            cause = f"passes alone, but fails after another test, which left `{name}` replaced."
            cure, example = f"Mend that other test. {undoing}", ""
        case _:
            cause, example = _about_sharing(flaw, function, source)
            cure = "Use a fixture, which gives each test its own."
    return f"{test} {cause} {cure}", example


def _replacement_outside_tests(source: SuiteSource, flaw: Flaw) -> int | None:
    tree = source.trees.get(file_of(flaw.test))
    for node in tree.body if tree else []:
        match node:
            case ast.Assign([ast.Attribute(attr=flaw.name)]):
                return node.lineno
    return None


def _about_sharing(flaw: Flaw, function: str, source: SuiteSource) -> tuple[str, str]:
    what, example = "something that the tests share", ""
    if shared := _shared_value(source, flaw.test):
        name, value = shared
        what = f"the `{name}` that the tests share"
        example = f"@pytest.fixture\ndef {name}():\n    return {value}\n\ndef {function}({name}):"
    elif any("scope=" in ast.unparse(node) for node in source.used_by(flaw.test)):
        what = "a fixture that has a `scope`, and so is shared"
    if flaw.kind == "depends":
        return f"fails when it runs alone: it needs what an earlier test did to {what}.", example
    return f"passes alone, but fails after another test, which changed {what}.", example


def _shared_value(source: SuiteSource, test: str) -> tuple[str, str] | None:
    """Find an object that a test uses and that is made outside it: its name and its making."""
    for node in source.used_by(test):
        match node:
            case ast.Assign([ast.Name(name)], ast.Call() | ast.List() | ast.Dict() as value):
                return name, ast.unparse(value)
    return None

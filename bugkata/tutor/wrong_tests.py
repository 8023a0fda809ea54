"""Why a test fails on correct code, where the cause is a slip in its Python and not a belief."""

import ast
import contextlib
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bugkata.calls.steps import Raised, Step, value_of
from bugkata.kata.manifest import Kata
from bugkata.source.testfile import bound_names
from bugkata.suite import lint
from bugkata.suite.lint import lost_backslash
from bugkata.tutor import diagnosis
from bugkata.tutor.drawing import Picture
from bugkata.tutor.suite_source import SuiteSource, file_of

_COMPARISON = re.compile(r"^(?:assert|AssertionError:) (.+) (?:==|is|!=) (.+)$", re.MULTILINE)
_ARITHMETIC = re.compile(r"[-+*/(). \d]{1,200}")
_UNKNOWN_NAME = re.compile(r"^NameError: name '(\w+)'", re.MULTILINE)
_LACKS_SELF = "takes 0 positional arguments but 1 was given"
_NO_FIXTURE = re.compile(r"parameter '(\w+)' is no fixture")
_PRIVATE_NAME = re.compile(r"^AttributeError: .* has no attribute '(_\w+)'", re.MULTILINE)
_ASSERTED_ASSERTION = re.compile(r"where None = (assert_\w+)\(")
_FIXTURES_OF_PYTEST = ("capfd", "caplog", "capsys", "monkeypatch", "tmp_path")
_USUAL_IMPORTS = {
    "Mock": "unittest.mock",
    "Path": "pathlib",
    "datetime": "datetime",
    "patch": "unittest.mock",
}


@dataclass
class Explanation:
    text: str
    example: str = ""
    """How to write it instead."""
    is_slip: bool = False
    """The mistake is in how the test is written, whatever the learner thinks the rules are."""
    is_flaw: bool = False
    """Its expected values may be right, but it does not stand alone."""
    pictures: list[Picture] = field(default_factory=list)


def slip_in(
    kata: Kata, source: SuiteSource, test: str, reason: str, steps: list[Step]
) -> Explanation | None:
    """Read the cause from a test's failure and from its calls. None of those calls is made."""
    return next(_slips(kata, source, test, reason, steps), None)


def _slips(
    kata: Kata, source: SuiteSource, test: str, reason: str, steps: list[Step]
) -> Iterator[Explanation]:
    function = source.function(test)
    if (unknown := _UNKNOWN_NAME.search(reason)) and (line := _import_of(unknown[1], kata)):
        yield _slip(f"The file does not import {unknown[1]}. Add this at its top:", line)
    elif unknown and function and unknown[1] in _FIXTURES_OF_PYTEST:
        yield _missing_parameter(function, unknown[1])
    elif unknown:
        text = f"Python knows no name {unknown[1]} here. Check its spelling and its import."
        yield _slip(f'{text} If it is meant as text, write "{unknown[1]}".')
    if private := _PRIVATE_NAME.search(reason):
        text = f"{private[1]} starts with an underscore, so other correct code need not have it."
        yield _slip(f"{text} Use only the names in SPEC.md.")
    if spy := _ASSERTED_ASSERTION.search(reason):
        yield _slip(f"{spy[1]}() asserts by itself, and gives None. Remove the `assert` before it.")
    for left, right in compared_values(reason):
        if _differ_by_rounding(left, right):
            text = "Arithmetic on floats rounds, so two right answers can differ in the last digit."
            yield _slip(f"{text} Allow for that:", f"assert ... == pytest.approx({right:.10g})")
    if not function:
        return
    text, tree = source.texts[file_of(test)], source.trees[file_of(test)]
    yield from _in_parameters(function, tree, reason)
    error = steps[-1].answer if steps else None
    if isinstance(error, Raised) and _expects_an_error(function, error, reason):
        raises = f"The call raises {error.kinds[0]}, so it gives back nothing to compare."
        example = expecting(error, diagnosis.last_call(steps))
        yield _slip(f"{raises} Expect it like this:", example)
    if lost := lost_backslash(text, function, [str(value_of(step.answer)) for step in steps]):
        yield _slip(f"On line {lost.line}, {lost.text}")
    uncalled = lint.uncalled_methods(function, lint.methods_of(kata.fixed))
    for node in (use for use in uncalled if f"line {use.lineno}:" in reason):
        yield _slip(f"This compares the method {node.attr} itself. Add () after it to call it.")
    if any(f"line {node.lineno}:" in reason for node in lint.identity_with_values(function)):
        yield _slip("`is` asks whether two things are one object. To compare values, use ==.")
    if "TypeError" in reason and (name := lint.uncalled_class(function, kata.fixed)):
        yield _slip(
            f"Without (), {name} is the class itself. To make an object, write {name}(...)."
        )


def _in_parameters(test: ast.FunctionDef, tree: ast.Module, reason: str) -> Iterator[Explanation]:
    if f"{test.name}() {_LACKS_SELF}" in reason:
        yield _slip("A test inside a class needs `self`.", f"def {test.name}(self):")
    if unknown := _NO_FIXTURE.search(reason):
        if unknown[1] == "self":
            yield _slip("Only a test inside a class takes `self`. Indent it, or remove `self`.")
        else:
            yield _slip(
                f"pytest has no value for its parameter {unknown[1]}. Supply one with a fixture "
                "of that name, or with @pytest.mark.parametrize above the test."
            )
    if "None" in reason and (fixture := lint.fixture_without_value(test, tree)):
        yield _slip(
            f"The fixture {fixture} returns nothing, so the test gets None for it. "
            "End the fixture with `return` and the object that it has made."
        )
    if fixture := lint.forgotten_fixture(test, tree):
        yield _missing_parameter(test, fixture)


def _missing_parameter(test: ast.FunctionDef, fixture: str) -> Explanation:
    parameters = ", ".join([*(parameter.arg for parameter in test.args.args), fixture])
    text = "A test does not call or import it, but gets it by naming it as a parameter:"
    return _slip(f"{fixture} is a fixture. {text}", f"def {test.name}({parameters}):")


def _slip(text: str, example: str = "") -> Explanation:
    return Explanation(text, example, is_slip=True)


def _import_of(name: str, kata: Kata) -> str | None:
    sources = {**kata.split(kata.fixed), **kata.given}
    modules = {file[:-3]: text for file, text in sources.items() if file.endswith(".py")}
    if name == "pytest" or name in modules:
        return f"import {name}"
    homes = (module for module, text in modules.items() if _defines(text, name))
    home = next(homes, _USUAL_IMPORTS.get(name))
    return home and f"from {home} import {name}"


def _defines(module: str, name: str) -> bool:
    """A name that the module only imports does not count, since other correct code may lack it."""
    own = [
        node for node in ast.parse(module).body if not isinstance(node, ast.Import | ast.ImportFrom)
    ]
    return any(name in bound_names(node) for node in own)


def _expects_an_error(function: ast.FunctionDef, error: Raised, reason: str) -> bool:
    """Tell whether an error escaped from a test that names it, or names errors in general."""
    code = ast.unparse(function)
    names = [*error.kinds, "pytest.raises", "assertRaises"]
    is_expected_properly = re.search(r"with .*[rR]aises\(", code)
    is_named = any(name in code for name in names)
    return has_escaped(error, reason) and is_named and not is_expected_properly


def has_escaped(error: Raised, reason: str) -> bool:
    return bool(re.search(rf"^[\w.]*{error.kinds[0]}\b", reason, re.MULTILINE))


def expecting(error: Raised, call: str) -> str:
    return f"with pytest.raises({error.kinds[0]}):\n    {call}"


def _differ_by_rounding(one: object, other: object) -> bool:
    if not (isinstance(one, int | float) and isinstance(other, int | float)):
        return False
    is_float = isinstance(one, float) or isinstance(other, float)
    try:
        return is_float and one != other and math.isclose(one, other, abs_tol=1e-12)
    except OverflowError:
        return False


def compared_values(reason: str) -> list[tuple[object, object]]:
    """Pair up the single values on the two sides of the comparison that pytest reports."""
    found = _COMPARISON.search(reason)
    left, right = (_flat(_value(side)) for side in found.groups()) if found else ([], [])
    return list(zip(left, right, strict=True)) if len(left) == len(right) else []


def _value(shown: str) -> object:
    """Read one side of a comparison. pytest shows arithmetic as it was written, so work it out."""
    if _ARITHMETIC.fullmatch(shown) and "**" not in shown:
        with contextlib.suppress(SyntaxError, ArithmeticError, TypeError):
            return eval(shown)
    return value_of(shown)


def _flat(value: object) -> list[object]:
    if isinstance(value, dict):
        return _flat([value[key] for key in sorted(value, key=repr)])
    if isinstance(value, list | tuple):
        return [part for item in value for part in _flat(item)]
    return [value]

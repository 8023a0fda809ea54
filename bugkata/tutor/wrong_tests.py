"""Why a test fails on correct code: a slip in its Python, or a misreading of the rules."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise

from bugkata.calls.operators import natural
from bugkata.calls.scenarios import Scenarios
from bugkata.calls.steps import ANY, Difference, Raised, Step, value_of
from bugkata.engine.baseline import Verdict
from bugkata.grade.grading import Grade
from bugkata.kata.manifest import Kata
from bugkata.kata.members import top_names
from bugkata.suite import lint
from bugkata.suite.lint import lost_backslash
from bugkata.tutor import comparisons, diagnosis
from bugkata.tutor.drawing import Artist, Picture
from bugkata.tutor.failures import scenarios_if_any
from bugkata.tutor.suite_source import SuiteSource, file_of

_MOST_EXPLAINED = 10
_MOST_SCENARIOS = 200
_MOST_QUOTED = 2
_UNKNOWN_NAME = re.compile(r"^NameError: name '(\w+)'", re.MULTILINE)
_LACKS_SELF = "takes 0 positional arguments but 1 was given"
_NO_FIXTURE = re.compile(r"parameter '(\w+)' is no fixture")
_PRIVATE_NAME = re.compile(r"^AttributeError: .* has no attribute '(_\w+)'", re.MULTILINE)


@dataclass
class Explanation:
    text: str
    example: str = ""
    """How to write it instead."""
    is_slip: bool = False
    """The mistake is in how the test is written, whatever the learner thinks the rules are."""
    pictures: list[Picture] = field(default_factory=list)


def explain(grade: Grade, source: SuiteSource, name_rules: bool) -> dict[str, Explanation]:
    """Explain the first few invalid tests, by id, as far as that can be done."""
    explained = {}
    invalid = [test for test in grade.tests if test.status == "invalid"]
    for test in invalid[:_MOST_EXPLAINED]:
        steps = grade.recordings.get(test.id, [])
        found = next(_slips(grade.kata, test, steps, source), None)
        if not found and test.wrong and steps:
            found = _misreading(grade, steps, test.reason or "", name_rules)
        if found:
            explained[test.id] = found
    return explained


def _slips(
    kata: Kata, test: Verdict, steps: list[Step], source: SuiteSource
) -> Iterator[Explanation]:
    reason, function = test.reason or "", source.function(test.id)
    if (unknown := _UNKNOWN_NAME.search(reason)) and (line := _import_of(unknown[1], kata)):
        yield _slip(f"The file does not import {unknown[1]}. Add this at its top:", line)
    elif unknown:
        text = f"Python knows no name {unknown[1]} here. Check its spelling and its import."
        yield _slip(f'{text} If it is meant as text, write "{unknown[1]}".')
    if private := _PRIVATE_NAME.search(reason):
        text = f"{private[1]} starts with an underscore, so other correct code need not have it."
        yield _slip(f"{text} Use only the names in SPEC.md.")
    for left, right in comparisons.pairs(reason):
        if comparisons.differ_by_rounding(left, right):
            text = "Arithmetic on floats rounds, so two right answers can differ in the last digit."
            yield _slip(f"{text} Allow for that:", f"assert ... == pytest.approx({right:.10g})")
    if not function:
        return
    text, tree = source.texts[file_of(test.id)], source.trees[file_of(test.id)]
    yield from _in_parameters(function, tree, reason)
    error = steps[-1].answer if steps else None
    if test.wrong and isinstance(error, Raised) and _expects_an_error(function, error, reason):
        raises = f"The call raises {error.kinds[0]}, so it gives back nothing to compare."
        example = _expecting(error, _as_typed(steps[-1].code, steps))
        yield _slip(f"{raises} Expect it like this:", example)
    if lost := lost_backslash(text, function, [str(value_of(step.answer)) for step in steps]):
        yield _slip(f"On line {lost.line}, {lost.text}")
    uncalled = lint.uncalled_methods(function, lint.methods_of(kata.fixed))
    for node in (each for each in uncalled if f"line {each.lineno}:" in reason):
        yield _slip(f"This compares the method {node.attr} itself. Add () after it to call it.")
    if any(f"line {node.lineno}:" in reason for node in lint.identity_with_values(function)):
        yield _slip("`is` asks whether two things are one object. To compare values, use ==.")
    if "TypeError" in reason and (name := lint.uncalled_class(function, kata.fixed)):
        yield _slip(
            f"Without (), {name} is the class itself. To make an object, write {name}(...)."
        )


def _in_parameters(test: ast.FunctionDef, tree: ast.Module, reason: str) -> Iterator[Explanation]:
    parameters = [each.arg for each in test.args.args]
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
        heading = f"def {test.name}({', '.join([*parameters, fixture])}):"
        yield _slip(f"{fixture} is a fixture. A test gets it by naming it as a parameter:", heading)


def _slip(text: str, example: str = "") -> Explanation:
    return Explanation(text, example, is_slip=True)


def _import_of(name: str, kata: Kata) -> str | None:
    modules = {file.removesuffix(".py"): text for file, text in kata.split(kata.fixed).items()}
    if name == "pytest" or name in modules:
        return f"import {name}"
    homes = (module for module, text in modules.items() if name in top_names(text))
    return next((f"from {module} import {name}" for module in homes), None)


def _expects_an_error(function: ast.FunctionDef, error: Raised, reason: str) -> bool:
    """Tell whether an error escaped from a test that names it, or names errors in general."""
    code = ast.unparse(function)
    names = [*error.kinds, "pytest.raises", "assertRaises"]
    is_expected_properly = re.search(r"with .*[rR]aises\(", code)
    is_named = any(name in code for name in names)
    return _has_escaped(error, reason) and is_named and not is_expected_properly


def _has_escaped(error: Raised, reason: str) -> bool:
    return bool(re.search(rf"^[\w.]*{error.kinds[0]}\b", reason, re.MULTILINE))


def _expecting(error: Raised, call: str) -> str:
    return f"with pytest.raises({error.kinds[0]}):\n    {call}"


def _as_typed(line: str, steps: list[Step]) -> str:
    call = natural(re.sub(r"^\w+ = ", "", line))
    return diagnosis.readable(call, [step.code for step in steps])


def _misreading(
    grade: Grade, steps: list[Step], reason: str, name_rules: bool
) -> Explanation | None:
    """Tell what the rules made of a test's calls. The test failed after the last of them."""
    scenarios = scenarios_if_any(grade.kata)
    lines = diagnosis.bearing_on_the_last([step.code for step in steps])
    right = diagnosis.with_states(scenarios, lines) if scenarios else steps[-len(lines) :]
    if not right:
        return None
    lines, later = [step.code for step in right], range(1, len(right))
    changes = [n for n in later if right[n].state != right[n - 1].state]
    refusals = [n for n in later if scenarios and _is_refused(scenarios, right[n - 1], right[n])]
    sentences, since_last_change = [], [n for n in refusals if n > max(changes, default=0)]
    if scenarios and refusals:
        number = (since_last_change or refusals)[0]
        rule = scenarios.rule(lines, Difference(number, "", right[number].answer, ANY))
        named = f": see '{rule}'" if name_rules else ""
        sentences.append(f"By the rules, {lines[number]} is refused{named}.")
    expected = _disputed(right, reason)
    for step, value in [(right[n], value) for n, value in expected.items()][:_MOST_QUOTED]:
        call = natural(step.code)
        sentences.append(f"By the rules, {call} gives {step.answer}, not {value!r}.")
    example, error = "", right[-1].answer
    if isinstance(error, Raised) and _has_escaped(error, reason) and error.kinds[0] != "TypeError":
        call = _as_typed(lines[-1], right)
        sentences.append(f"On the correct code, {call} raises {error.kinds[0]}.")
        example = _expecting(error, call)
    if "DID NOT RAISE" in reason and not isinstance(error, Raised):
        sentences.append(f"By the rules, {_as_typed(lines[-1], right)} raises no error.")
    acted = max([*changes, *refusals], default=0)
    believed = {lines[n].partition(".")[2]: value for n, value in expected.items() if n > acted}
    pictures = []
    if scenarios and acted:
        pictures = Artist(grade.kata, scenarios.fixed).wrong_test(lines[: acted + 1], believed)
    if pictures and not example:
        sentences.append(f"This is what the rules make of {lines[acted]}.")
    if example:
        sentences.append("If that is what the rules say, expect it like this:")
    text = diagnosis.readable("\n".join(sentences), lines)
    return Explanation(text, example, pictures=pictures) if text else None


def _disputed(right: list[Step], reason: str) -> dict[int, object]:
    """Match the failed comparison to the last calls. Give what it expected of each, by number."""
    pairs = comparisons.pairs(reason)
    first = len(right) - len(pairs)
    answers = [value_of(step.answer) for step in right[max(first, 0) :]]
    for sides in (pairs, [(other, one) for one, other in pairs]):
        if [actual for actual, _ in sides] == answers:
            numbered = enumerate(sides, first)
            return {number: wanted for number, (actual, wanted) in numbered if actual != wanted}
    return {}


def _is_refused(scenarios: Scenarios, before: Step, step: Step) -> bool:
    """Tell whether a call said no and changed nothing, though its method can change an object."""
    says_no = step.answer == "False" or isinstance(step.answer, Raised)
    if not says_no or step.state != before.state or diagnosis.is_reading(step):
        return False
    call = f".{diagnosis.called(step.code)}("
    using = (steps for steps in scenarios.recordings if any(call in each.code for each in steps))
    return any(
        call in later.code and later.state != earlier.state
        for steps in islice(using, _MOST_SCENARIOS)
        for earlier, later in pairwise(steps)
    )

"""Why a test fails on correct code: a slip in its Python, or a misreading of the rules."""

import ast
import contextlib
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise

from bugkata.calls import witness
from bugkata.calls.scenarios import Scenarios
from bugkata.calls.steps import ANY, Difference, Raised, Step, value_of
from bugkata.grade.check import scenarios_of
from bugkata.grade.grading import Grade
from bugkata.judge.baseline import Verdict
from bugkata.learn import diagnosis
from bugkata.learn.drawing import Artist, Picture
from bugkata.learn.suite_source import SuiteSource, file_of
from bugkata.suite import backslashes

_MOST_EXPLAINED = 10
_MOST_SCENARIOS = 200
_MOST_QUOTED = 2
_COMPARISON = re.compile(r"^(?:assert|AssertionError:) (.+) (?:==|is|!=) (.+)$", re.MULTILINE)
_ARITHMETIC = re.compile(r"[-+*/(). \d]{1,200}")
_LACKS_SELF = "takes 0 positional arguments but 1 was given"
_STRAY_SELF = "parameter 'self' is no fixture"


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
        found = next(_slips(test, steps, source), None)
        if not found and test.wrong and steps:
            found = _misreading(grade, steps, test.reason or "", name_rules)
        if found:
            explained[test.id] = found
    return explained


def _slips(test: Verdict, steps: list[Step], source: SuiteSource) -> Iterator[Explanation]:
    reason, function = test.reason or "", source.function(test.id)
    if function and f"{function.name}() {_LACKS_SELF}" in reason:
        yield _slip("A test inside a class needs `self`.", f"def {function.name}(self):")
    if function and _STRAY_SELF in reason:
        yield _slip("Only a test inside a class takes `self`. Indent it, or remove `self`.")
    if test.wrong and steps and isinstance(error := steps[-1].answer, Raised):
        kind, call = error.kinds[0], _as_typed(steps[-1].code, steps)
        if function and _expects_an_error(function, error, reason):
            text = f"The call raises {kind}, so it gives back nothing that a test could compare."
            yield _slip(f"{text} Expect it like this:", f"with pytest.raises({kind}):\n    {call}")
    if function:
        file = file_of(test.id)
        answers = [str(value_of(step.answer)) for step in steps]
        if slip := backslashes.lost(source.texts[file], function, answers):
            yield _slip(f"On line {slip.line}, {slip.text}", slip.example)
    for left, right in _compared(reason):
        if isinstance(left, float) and isinstance(right, int | float) and _is_near(left, right):
            text = "Arithmetic on floats rounds, so two right answers can differ in the last digit."
            yield _slip(f"{text} Allow for that:", f"assert ... == pytest.approx({right:.10g})")


def _slip(text: str, example: str = "") -> Explanation:
    return Explanation(text, example, is_slip=True)


def _is_near(one: float, other: float) -> bool:
    return one != other and math.isclose(one, other, abs_tol=1e-12)


def _expects_an_error(function: ast.FunctionDef, error: Raised, reason: str) -> bool:
    """Tell whether an error escaped from a test that names it, or names errors in general."""
    code = ast.unparse(function)
    names = [*error.kinds, "pytest.raises", "assertRaises"]
    is_expected_properly = re.search(r"with .*[rR]aises\(", code)
    has_escaped = re.search(rf"^[\w.]*{error.kinds[0]}\b", reason, re.MULTILINE)
    return bool(has_escaped and not is_expected_properly and any(name in code for name in names))


def _as_typed(line: str, steps: list[Step]) -> str:
    call = witness.natural(re.sub(r"^\w+ = ", "", line))
    return diagnosis.readable(call, [step.code for step in steps])


def _compared(reason: str) -> list[tuple[object, object]]:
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


def _misreading(
    grade: Grade, steps: list[Step], reason: str, name_rules: bool
) -> Explanation | None:
    """Tell what the rules made of a test's calls. The test failed after the last of them."""
    scenarios = scenarios_of(grade.kata.reference)
    lines = diagnosis.bearing_on_the_last([step.code for step in steps])
    right = diagnosis.with_states(scenarios, lines)
    if not right:
        return None
    changes = [n for n in range(1, len(right)) if right[n].state != right[n - 1].state]
    refusals = [n for n in range(1, len(right)) if _is_refused(scenarios, right[n - 1], right[n])]
    last_change, sentences = max(changes, default=0), []
    for number in [n for n in refusals if n > last_change][:1] or refusals[:1]:
        rule = scenarios.rule(lines, Difference(number, "", right[number].answer, ANY))
        named = f": see '{rule}'" if name_rules else ""
        sentences.append(f"By the rules, {lines[number]} is refused{named}.")
    expected = _disputed(right, reason)
    for step, value in [(right[n], value) for n, value in expected.items()][:_MOST_QUOTED]:
        call = witness.natural(step.code)
        sentences.append(f"By the rules, {call} gives {step.answer}, not {value!r}.")
    if isinstance(error := right[-1].answer, Raised) and not refusals and error.kinds[0] in reason:
        call = _as_typed(lines[-1], right)
        sentences.append(f"On correct code, {call} raises {error.kinds[0]}.")
    acted = max([*changes, *refusals], default=0)
    believed = {lines[n].partition(".")[2]: value for n, value in expected.items() if n > acted}
    pictures = Artist(grade.kata, scenarios.fixed).wrong_test(lines[: acted + 1], believed)
    if pictures and acted:
        sentences.append(f"This is what the rules make of {lines[acted]}.")
    text = diagnosis.readable("\n".join(sentences), lines)
    return Explanation(text, pictures=pictures if acted else []) if text else None


def _disputed(right: list[Step], reason: str) -> dict[int, object]:
    """Match the failed comparison to the last calls. Give what it expected of each, by number."""
    pairs = _compared(reason)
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

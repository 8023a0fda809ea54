"""The wording of an offered test: its assertions, its variables, its imports and its name."""

import ast
import builtins
import keyword
import math
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from bugkata.calls import witness
from bugkata.calls.operators import BUILT_IN
from bugkata.calls.scenarios import called
from bugkata.calls.steps import (
    ANY,
    MADE,
    Answer,
    Difference,
    Raised,
    Step,
    assigned,
    numbered_from_one,
    renamed,
    stem,
    value_of,
)
from bugkata.calls.values import IMPORTS
from bugkata.source import testfile

_DIGITS = 7
"""pytest.approx allows for an error in the seventh."""
_ALL_ITEMS = "async def all_items(items):\n    return [item async for item in items]\n\n"
_IMPORTS = IMPORTS | {
    "asyncio": "import asyncio",
    "islice": "from itertools import islice",
    "pytest": "import pytest",
}
_DECIMAL = re.compile(r"^Decimal\('([-.\d]+)'\)$")
_LONGEST_STRING = 16
_LONGEST_NAME = 72
_MOST_ARGUMENTS_NAMED = 2
_WRAPPERS = {"all_items", "asyncio.run", "bool", "islice", "list"}
_ONLY_READS = re.compile(rf"[\w.]+(\(\))?|({'|'.join(BUILT_IN)}|list)\((islice\()?\w+\d\b.*")
"""Such as `box1.size`, `box1.size()` or `len(box1)`."""


class Claim(NamedTuple):
    """What a test says: some calls, and what is checked after the last of them."""

    steps: list[Step]
    checks: list[Difference]
    """One for the last call's own answer, or else one or more for the state that it leaves."""


def body(claim: Claim, taken: Collection[str]) -> str:
    """Write the statements of a test. Its variables get short names that are not `taken`."""
    *before, last = claim.steps
    state = tuple(map(_approximate, last.state[:1]))
    last = replace(last, answer=_approximate(last.answer), state=state)
    first, *more = [check._replace(expected=_approximate(check.expected)) for check in claim.checks]
    assertions = [witness.assertion(check.reading, check.expected) for check in more]
    text = "\n".join([witness.as_test([*before, last], first), *assertions])
    for name in set(assigned(text.split("\n"))) - testfile.names_in(text, ast.Load):
        text = re.sub(rf"(?m)^{name} = ", "", text)
    return renamed(text, _short_names(text.split("\n"), taken))


def _approximate(answer: Answer) -> Answer:
    """Put each float in pytest.approx, since the next platform may round it otherwise."""
    if not isinstance(answer, str) or not re.search(r"\d[.e]", answer):
        return answer
    return ast.unparse(_Approximation().visit(ast.parse(answer, mode="eval")))


class _Approximation(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.List(items) | ast.Tuple(items) | ast.Dict(values=items):
                if items and all(map(_is_float, items)):
                    return _approx(node)
                items[:] = map(self.visit, items)
            case ast.Expression():
                node.body = self.visit(node.body)
        return _approx(node) if _is_float(node) else node


def _is_float(node: ast.AST) -> bool:
    number = node.operand if isinstance(node, ast.UnaryOp) else node
    return isinstance(number, ast.Constant) and type(number.value) is float


def _approx(node: Any) -> ast.expr:
    for part in ast.walk(node):
        if isinstance(part, ast.Constant) and type(part.value) is float:
            rounded = float(f"{part.value:.{_DIGITS + 5}g}")
            if float(f"{rounded:.{_DIGITS + 3}g}") != rounded:  # It is no short decimal.
                rounded = float(f"{rounded:.{_DIGITS}g}")
            part.value = rounded if math.isfinite(rounded) else part.value
    return ast.Call(ast.Name("pytest.approx"), [node], [])


def _short_names(statements: list[str], taken: Collection[str]) -> dict[str, str]:
    """Call the only box `box`, and two of them `box1` and `box2`."""
    names = numbered_from_one(statements)
    stems = [stem(name) for name in names]
    for name in names:
        is_free = stem(name) not in taken and not keyword.iskeyword(stem(name))
        if stems.count(stem(name)) == 1 and is_free:
            names[name] = stem(name)
    return {} if any(name in taken for name in names.values()) else names


def whole(title: str, body: str, visible: Mapping[str, Any], module: str, path: str = "") -> str:
    """Put a body in a test function, after its imports.

    `visible` holds the names that it may use. Give the `path` of a module that pytest cannot
    import by name, from the project's root.
    """
    used = testfile.names_in(body, ast.Load) - testfile.names_in(body, ast.Store)
    imports, own = [], []
    for name in sorted(used & visible.keys() - {"capsys", "all_items"}):
        home = getattr(visible[name], "__module__", None)
        if name in _IMPORTS and home != module:
            imports.append(_IMPORTS[name])
        elif vars(builtins).get(name) is visible[name]:
            continue
        elif isinstance(visible[name], type) and home != module and _is_in(home, visible[name]):
            imports.append(f"from {home} import {name}")
        else:
            own.append(name)
    if path and own:
        imports.append("import runpy")
        loading = f"script = runpy.run_path(str(pytestconfig.rootpath / {path!r}))\n"
        body = loading + "".join(f"{name} = script[{name!r}]\n" for name in own) + body
    else:
        imports += [f"from {module} import {name}" for name in own]
    if "all_items" in used:
        body = _ALL_ITEMS + body
    parts = testfile.parts_of("\n".join(imports))
    return testfile.as_text([*parts, testfile.function(title, body)])


def _is_in(module: str | None, kind: type) -> bool:
    return getattr(sys.modules.get(module or ""), kind.__name__, None) is kind


def title(claim: Claim, is_familiar: Callable[[object], bool]) -> str:
    """Name a test for its last call and what it expects, as in `test_postage_with_100_returns_0`.

    What cannot be said in a word or two is left out. An argument `is_familiar` if the suite
    passes it too, so the others tell what is new in this test.
    """
    *before, last = claim.steps
    made = [re.match(r"(\w+) = ([A-Z]\w*)\(", step.code) for step in before]
    classes = {found[1]: found[2] for found in made if found}
    statement = ast.parse(last.code).body[0]
    action, calls = _action(statement, classes), [last]
    if before and not claim.checks[0].reading and _ONLY_READS.fullmatch(last.code):
        _, earlier = called(before[-1].code)
        action += f" after {earlier}" if earlier.islower() else ""  # Not after a constructor.
        calls = [before[-1]]
    outcome = _outcome(last, claim.checks)
    given = _arguments(ast.parse(calls[0].code), is_familiar)
    if not (given or outcome):
        given = _arguments(ast.parse(calls[0].code), is_familiar=lambda _: False)
    for sentence in (f"{action} {given} {outcome}", f"{action} {given}", action):
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", sentence)
        name = "_".join(["test", *re.findall(r"[a-z0-9]+", words.lower())])
        if len(name) <= _LONGEST_NAME:
            break
    return name


def _outcome(step: Step, checks: Sequence[Difference]) -> str:
    reading, expected = checks[0].reading, checks[0].expected
    if not reading and expected == ANY and step.state:
        reading, expected = step.readings.partition("\n")[0], step.state[0]
    if isinstance(expected, Raised):
        is_exit = expected.worded
        return f"exits with {expected.message}" if is_exit else f"raises {expected.kinds[0]}"
    value = _answer(expected)
    if not reading and value and step.code.endswith(f"({expected})"):
        return "returns it unchanged"
    if reading.startswith("capsys"):
        return f"prints {value}"
    if reading.startswith("given"):
        return "and its argument afterwards"
    readings = [reading, *(check.reading for check in checks[1:])]
    attributes = [name for code in readings for name in re.findall(r"\.(\w+)\b(?!\()", code)[-1:]]
    if not attributes:
        return f"returns {value}" if value and (MADE.match(step.code) or not reading) else ""
    if len(attributes) > 1:
        return f"sets {' and '.join(dict.fromkeys(attributes))}"
    return f"sets {attributes[0]} to {value}" if value else f"sets {attributes[0]}"


def _action(node: ast.AST, classes: Mapping[str, str]) -> str:
    """Put a statement into words, without its arguments. `classes` has those of some variables."""

    def said(part: ast.AST) -> str:
        return _action(part, classes)

    match node:
        case ast.Expr(value) | ast.Assign([ast.Name()], value):
            return said(value)
        case ast.Assign([target]):
            return f"setting {said(target)}"
        case ast.Call(function, [inner, *_]) if ast.unparse(function) in _WRAPPERS:
            return said(inner)
        case ast.Call(ast.Name(name), [ast.Name() as variable]) if name in BUILT_IN:
            return f"{name} of {said(variable)}"
        case ast.Call(function):
            return said(function)
        case ast.Attribute(owner, name):
            return f"{said(owner)} {name}"
        case ast.Subscript(owner):
            return f"{said(owner)} item"
        case ast.BinOp(left, operator) | ast.UnaryOp(operator, left):
            return f"{said(left)} {type(operator).__name__}"
        case ast.Compare(left, [comparison], [right]):
            return f"{said(left)} {type(comparison).__name__} {said(right)}"
        case ast.Delete([target]):
            return f"deleting {said(target)}"
        case ast.Name(name):
            return classes.get(name) or stem(name) or name
    return _words(value_of(ast.unparse(node)))


def _arguments(statement: ast.AST, is_familiar: Callable[[object], bool]) -> str:
    """Say what a statement's call is given: the arguments that are new, or else a single one."""
    calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
    call = next((call for call in calls if ast.unparse(call.func) not in _WRAPPERS), None)
    described = list(_described(call, is_familiar)) if call else []
    named = [words for words, is_new in described if words and is_new]
    if not named and call and len(call.args) == len(described) == 1:
        named = [words for words, _ in described if words]
    return f"with {' and '.join(named[-_MOST_ARGUMENTS_NAMED:])}" if named else ""


def _described(call: ast.Call, is_familiar: Callable[[object], bool]) -> Iterator[tuple[str, bool]]:
    """Put each argument into words, and tell whether it is new."""
    arguments = [("", node) for node in call.args] + [(k.arg or "", k.value) for k in call.keywords]
    for label, node in arguments:
        code = _DECIMAL.sub(r"\1", ast.unparse(node))
        value = value_of(code)
        words = "" if value is code else _words(value) or _kind_of_text(value)
        is_new = isinstance(value, list | set | dict | tuple) or not is_familiar(value)
        if label and isinstance(value, str | bytes) and value:
            words = ""  # The label says more than a sample text.
        yield f"{label} {words}".strip(), is_new


def _answer(text: Answer) -> str:
    value = value_of(text)
    if value is text:
        return str(text) if re.fullmatch(r"\w+\.\w+", str(text)) else ""  # A member of an enum.
    return _words(value)


def _words(value: object) -> str:
    """Say a short and plain value, or give nothing."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if value in ("", [], (), {}):
        return f"empty {'string' if value == '' else type(value).__name__}"
    if value is None or isinstance(value, int | float):
        text = str(value)
        return text.replace("-", "minus ").replace(".", " point ") if len(text) < 8 else ""
    if not isinstance(value, str) or len(value) > _LONGEST_STRING:
        return ""
    if not re.fullmatch(r"[A-Za-z0-9]+([ _-][A-Za-z0-9]+)*", value):
        return ""
    if len(value) > 1 and value.isupper():
        return f"upper case {value}"
    return f"capitalized {value}" if value.istitle() and value.isalpha() else value


def _kind_of_text(value: object) -> str:
    """Say what is special in a string that cannot be part of a name."""
    if not isinstance(value, str) or len(value) > _LONGEST_STRING:
        return ""
    kinds = {
        "non ascii text": not value.isascii(),
        "a newline": "\n" in value,
        "spaces around": value != value.strip(),
        "a leading sign": not value[0].isalnum(),
        "a trailing sign": not value[-1].isalnum(),
    }
    return next((kind for kind, holds in kinds.items() if holds), "")

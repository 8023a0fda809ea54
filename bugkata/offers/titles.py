"""Naming a test for what it checks, as in `test_postage_of_100_returns_0`."""

import ast
import re
from collections.abc import Sequence

from bugkata.calls.operators import BUILT_IN
from bugkata.calls.scenarios import called
from bugkata.calls.steps import ANY, MADE, Answer, Difference, Raised, Step, stem, value_of

_LONGEST_STRING = 12
_LONGEST_ARGUMENTS = 24
_WRAPPERS = {"all_items", "asyncio.run", "islice", "list"}
_ONLY_READS = re.compile(rf"[\w.]+(\(\))?|({'|'.join(BUILT_IN)}|list)\((islice\()?\w+\d\b.*")
"""Such as `box1.size`, `box1.size()` or `len(box1)`."""


def title(steps: Sequence[Step], difference: Difference) -> str:
    """Name a test for its last call, and for what it expects of that."""
    step = steps[difference.step]
    action = _action(ast.parse(step.code).body[0])
    if difference.step and not difference.reading and _ONLY_READS.fullmatch(step.code):
        _, earlier = called(steps[difference.step - 1].code)
        action += f" after {earlier}" if earlier.islower() else ""  # Not after a constructor.
    sentence = f"test {action} {_outcome(step, difference)}"
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", sentence)
    return "_".join(re.findall(r"[a-z0-9]+", words.lower()))


def _outcome(step: Step, difference: Difference) -> str:
    reading, expected = difference.reading, difference.expected
    if not reading and expected == ANY and step.state:
        reading, expected = step.readings.partition("\n")[0], step.state[0]
    if isinstance(expected, Raised):
        is_exit = expected.worded
        return f"exits with {expected.message}" if is_exit else f"raises {expected.kinds[0]}"
    if reading.startswith("capsys"):
        return f"prints {_answer(expected)}"
    if not reading:
        return f"returns {_answer(expected)}"
    part = stem(re.findall(r"[^\W\d]\w*", reading)[-1])
    return f"{'gives' if MADE.match(step.code) else 'leaves'} {part} as {_answer(expected)}"


def _action(node: ast.AST) -> str:
    """Put a statement into words."""
    match node:
        case ast.Expr(value) | ast.Assign([ast.Name()], value):
            return _action(value)
        case ast.Assign([target]):
            return f"setting {_action(target)}"
        case ast.Call(function, [inner, *_]) if ast.unparse(function) in _WRAPPERS:
            return _action(inner)
        case ast.Call(ast.Name(name), [ast.Name(variable)]) if name in BUILT_IN:
            return f"{name} of {stem(variable)}"
        case ast.Call(function, arguments, keywords):
            words = [_argument(each) for each in arguments]
            words += [f"{each.arg} {_argument(each.value)}" for each in keywords]
            given = " and ".join(words)
            if not all(words) or len(given) > _LONGEST_ARGUMENTS:
                given = "".join(each.arg or "" for each in keywords[-1:])
            return f"{_action(function)} with {given}" if given else _action(function)
        case ast.Attribute(owner, name):
            return f"{_action(owner)} {name}"
        case ast.Subscript(owner):
            return f"{_action(owner)} item"
        case ast.BinOp(left, operator) | ast.UnaryOp(operator, left):
            return f"{_action(left)} {type(operator).__name__}"
        case ast.Compare(left, [comparison], [right]):
            return f"{_action(left)} {type(comparison).__name__} {_action(right)}"
        case ast.Delete([target]):
            return f"deleting {_action(target)}"
        case ast.Name(name):
            return stem(name)
    return _argument(node)


def _argument(node: ast.AST) -> str:
    return stem(node.id) if isinstance(node, ast.Name) else _words(value_of(ast.unparse(node)))


def _answer(text: Answer) -> str:
    value = value_of(text)
    if value is text:
        is_enum_member = re.fullmatch(r"\w+\.\w+", str(text))
        return str(text) if is_enum_member else "the exact value"
    if words := _words(value):
        return words
    if isinstance(value, list | tuple | set | dict):
        return f"{len(value)} item" + "s" * (len(value) > 1)
    return "the exact text" if isinstance(value, str | bytes) else "the exact value"


def _words(value: object) -> str:
    """Say a short and plain value, or give nothing."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if value in ("", [], (), {}):
        return "empty"
    if value is None or isinstance(value, int | float):
        text = str(value)
        return text.replace("-", "minus ").replace(".", " point ") if len(text) < 8 else ""
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9 _]*", value)
    return str(value) if is_word and len(str(value)) <= _LONGEST_STRING else ""

"""The mistakes that people make, as edits."""

import ast
import textwrap

import pytest

from bugkata.source.mistakes import OPERATORS, generate

from .commands import ROOT

EXAMPLES = {
    "guard": ("if not a:\n    raise ValueError\nreturn a", "return a"),
    "case": ("if a:\n    b = 1\nelif b:\n    b = 2\nreturn b", "if a:\n    b = 1\nreturn b"),
    "condition": ("return a and (b or c) and c", "return a and (b or c)"),
    "filter": ("return [n for n in a if n > b]", "return [n for n in a]"),
    "none": ("return 1 if a is None else a", "return 1 if not a else a"),
    "conversion": ('return a.strip().lower() + "é"', 'return a.strip() + "é"'),
    "rounding": ("return round(a + b) * 2", "return (a + b) * 2"),
    "limit": ("return min(10, a)", "return a"),
    "tie-break": ("a.sort(key=lambda x: (x.due, x.name))", "a.sort(key=lambda x: x.due)"),
    "order": ("return sorted(a, key=len, reverse=True)", "return sorted(a, key=len)"),
    "copy": ("return list(a.items)", "return a.items"),
    "update": ("# Count it.\na.count += 1\nreturn a", "return a"),
    "total": ("a.owed += b", "a.owed = b"),
    "early-update": ("if b:\n    raise c\na.n -= 1", "a.n -= 1\nif b:\n    raise c"),
    "iteration": ("for n in range(1, a + 1):\n    yield n", "for n in range(1, a):\n    yield n"),
    "early-exit": ("for n in a:\n    b += n\nreturn b", "for n in a:\n    b += n\n    return b"),
    "not-found": ("for n in a:\n    return n\nreturn 0", "for n in a:\n    return n"),
    "empty": ("for n in a:\n    c(n)", "if not a:\n    return None\nfor n in a:\n    c(n)"),
    "shared-state": ("return [[0] * a for _ in range(b)]", "return [[0] * a] * b"),
    "variable": ("return a", "return b"),
    "error": ("raise ValueError(a)", "return None"),
}


def function(body):
    return f"def f(a, b, c):\n{textwrap.indent(body, '    ')}\n"


@pytest.mark.parametrize("operator", OPERATORS)
def test_each_operator_writes_what_a_person_would(operator):
    source, wanted = map(function, EXAMPLES[operator])
    made = [each.edit for each in generate(source) if each.edit.operator == operator]
    assert wanted in [edit.apply(source) for edit in made]


def test_objects_can_come_to_share_their_state():
    source = "class Bag:\n    def __init__(self):\n        self.items = []\n"
    [mistake] = generate(source)
    exec(mistake.edit.apply(source), scope := {})
    assert scope["Bag"]().items is scope["Bag"]().items
    assert mistake.description == "shares `items` among all its objects"


@pytest.mark.parametrize("path", ["fixed/mancala.py", "bugkata/source/mistakes.py"])
def test_every_mistake_in_real_code_is_python(path):
    source = (ROOT / path).read_text(encoding="utf-8")
    mistakes = generate(source)
    assert len({each.edit.name for each in mistakes}) == len(mistakes) > 50
    for each in mistakes[::5]:
        ast.parse(each.edit.apply(source))

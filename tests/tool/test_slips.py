"""The slips of a beginner at pytest that can be told from the text of their tests."""

import ast
import textwrap
from random import Random
from types import SimpleNamespace

import pytest

from bugkata.suite import lint
from bugkata.suite.lint import lost_backslash
from bugkata.tutor.diagnosis import untried_input
from bugkata.tutor.drawing import marked
from bugkata.tutor.slips import unreadable_strings

from .commands import ROOT


def slips(source):
    return lint.slips(ast.parse(textwrap.dedent(source)), True, {"game_over"})


def in_a_test(body):
    return slips(f"def test_it():\n{textwrap.indent(body, '    ')}")


@pytest.mark.parametrize("name", ["reset", "tset_reset", "Test_reset", "reset_test", "TestReset"])
def test_a_misnamed_test_gets_the_name_that_it_should_have(name):
    for source in (f"def {name}(): assert f()", f"class TestA:\n def {name}(self): assert f()"):
        [slip] = slips(source)
        assert slip.text.startswith(f"pytest does not run `{name}`")
        assert slip.text.lower().endswith("rename it to test_reset.")


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def bad():\n with pytest.raises(E): f()", "must start with test_"),
        ("@pytest.mark.parametrize('n', [1])\ndef edges(n): assert f(n)", "must start with test_"),
        (
            "@pytest.fixture\ndef cart(): pass\ndef empty(cart): assert cart",
            "must start with test_",
        ),
        ("class A(unittest.TestCase):\n def one(self): self.assertTrue(f())", "with test_"),
        ("class ResetTests:\n def test_a(self): assert f()", "must start with Test"),
        ("class TestA:\n def __init__(self): pass\n def test_a(self): assert f()", "__init__"),
        ("def test_a(): assert f()\ndef test_a(): assert g()", "duplicate"),
        ("def test_a():\n assert f()\n def test_b(): assert g()", "inside test_a"),
        ("if __name__ == '__main__':\n def test_a(): assert f()", "under `if __name__`"),
        ("assert f() == 1", "outside any test"),
    ],
)
def test_other_tests_that_never_run(source, reason):
    [slip] = slips(source)
    assert slip.unrun and reason in slip.text


@pytest.mark.parametrize(
    ("body", "complaint", "example"),
    [
        ("print(f(1))", "prints", "assert f(1) == ..."),
        ("print('is', f(1) == 2)", "prints", "assert f(1) == 2"),
        ("f(1) == 2", "no `assert`", ""),
        ("assert f(1) == 2 or 3", "always true", ""),
        ("assert f(1) == f(1)", "the code's answer", "assert f(1) == ..."),
        ("wanted = f(1)\nassert f(1) == wanted", "the code's answer", "assert f(1) == ..."),
        ("a = f(1)\nb = f(1)\nassert a == b", "the code's answer", "assert f(1) == ..."),
        ("pytest.raises(KeyError)\nf(1)", "without `with`", "with pytest.raises(KeyError):"),
        ("try:\n f(1)\nexcept KeyError:\n pass", "whether or not", "with pytest.raises(KeyError):"),
        ("with pytest.raises(E):\n f(1)\n f(2)", "several calls", ""),
        ("assert board.game_over", "never calls", ""),
    ],
)
def test_a_test_that_cannot_fail(body, complaint, example):
    [slip] = in_a_test(body)
    assert complaint in slip.text and slip.example.startswith(example) and slip.test == "test_it"


@pytest.mark.parametrize(
    "source",
    [
        "def check(board): assert board",
        "def ready(): assert f()\ndef test_a(): ready()",
        "def setup_function(): assert f()",
        "@pytest.fixture\ndef cart():\n assert f()",
        "def check(x): assert x\ndef test_a():\n print(1)\n check(f())",
        "def test_a():\n before = b.size()\n b.move()\n assert b.size() == before",
        "def test_a():\n before = b.size()\n moved = b.move()\n assert b.size() == before",
        "def test_a(): assert Money(1) == Money(1)",
        "def test_a():\n try:\n  f()\n  assert False\n except KeyError:\n  pass",
        "def test_a(): pytest.raises(KeyError, f, 1)",
    ],
)
def test_sound_tests_are_left_alone(source):
    assert slips(source) == []


def test_the_katas_own_tests_have_no_slips():
    folders = ["katas/*/tests", "tests/mancala", "tests/five_in_a_row", "tests/move_counter"]
    paths = [path for folder in folders for path in ROOT.glob(f"{folder}/test_*.py")]
    assert len(paths) > 10
    assert [slip for path in paths for slip in slips(path.read_text(encoding="utf-8"))] == []


@pytest.mark.filterwarnings("ignore:.*invalid escape")
@pytest.mark.parametrize(
    ("source", "answer", "told"),
    [
        ('def test_a():\n assert f() == """/-\\\n|"""', "/-\\\n|", "swallowed the line end"),
        ('X = """/-\\\n|"""\ndef test_a():\n assert f() == X', "/-\\\n|", "swallowed the line end"),
        ('def test_a():\n assert f() == "C:\\new"', "C:\\new", "reads \\n as one"),
        ('def test_a():\n assert f() == """\\\na\n"""', "b\n", None),
        ('def test_a():\n assert f() == r"C:\\new"', "C:\\new!", None),
        ('def test_a():\n assert f() == "a\\n"', "b\n", None),
    ],
)
def test_a_backslash_is_blamed_only_if_it_was_lost(source, answer, told):
    slip = lost_backslash(source, ast.parse(source).body[-1], [answer])
    assert told in slip.text if told else slip is None


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ('top = "/--\\"', ["closing quote"]),
        ('path = "C:\\Users"', ["start of a code"]),
        ("assert f(1) = 2", ["needs =="]),
        ('top = "/--', []),
    ],
)
def test_a_syntax_error_is_explained_if_its_cause_is_known(line, told):
    found = list(unreadable_strings(SimpleNamespace(texts={"test_a.py": f"\n{line}\n"})))
    for each, words in zip(found, told, strict=True):
        assert str(each).startswith("test_a.py, line 2: ") and words in str(each)


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        ("b.f(1.0, 2)", "a float as argument 1"),
        ("b.f(2, [1, -1])", "a list that holds a negative number as argument 2"),
        ("b.f(7, [3])", None),
        ("g('')", "an empty string"),
    ],
)
def test_the_kind_of_input_that_no_test_has_tried(call, kind):
    assert untried_input(call, ["b1.f(2, [4])", "b1.f(None, 2)", "h('')", "g('a')"]) == kind


def test_marking_a_picture_keeps_its_text_and_marks_it_only_if_it_differs():
    rng = Random(0)
    for _ in range(200):
        one, other = ("\n".join("".join(rng.choices("01|.", k=3)) for _ in "ab") for _ in "ab")
        rows = marked(one, other)
        assert "\n".join("".join(span.text for span in row) for row in rows) == one
        assert any(span.marked for row in rows for span in row) == (one != other)
        assert not any(span.marked for row in marked(one, one) for span in row)

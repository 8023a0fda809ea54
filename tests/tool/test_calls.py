"""Recording, replay and shrinking, in this process and on small modules."""

import copy
import sys
import textwrap
import threading
from types import ModuleType

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bugkata.calls import witness
from bugkata.calls.player import Player
from bugkata.calls.recorder import Recorder
from bugkata.calls.steps import ANY, Difference, Raised, Step, agrees, first_difference, hangs
from bugkata.calls.values import Names
from bugkata.support import limits

SHELF = """
class Shelf:
    def __init__(self, books=()):
        self._books = list(books)
        self.label = "new"
    def add(self, book):
        if not book:
            raise ValueError("no title")
        self._books.append(book)
        return self
    def books(self):
        return list(self._books)
    def split(self):
        return [Shelf(self._books[:1]), Shelf(self._books[1:])]
    def __len__(self):
        return len(self._books)

def tidy(items):
    items.sort()

def echo(value):
    return value

def count(most):
    yield from range(most)
"""


def module_of(source):
    module = ModuleType("shelf")
    exec(source, vars(module))
    return module


@pytest.fixture(autouse=True)
def recursion_limit():
    limit = sys.getrecursionlimit()
    yield
    sys.setrecursionlimit(limit)


def record(test, **scope):
    limit, module, recorder = sys.getrecursionlimit(), module_of(SHELF), Recorder()
    recorder.attach(module)
    sys.setrecursionlimit(limit)
    recorder.next_test()
    exec(textwrap.dedent(test), {**vars(module), "module": module, **scope})
    return recorder


def replay(steps, source=SHELF):
    """Give the first line that is answered otherwise, or None."""
    player = Player(module_of(source), watches_arguments=True)
    player.next_test(1)
    for step in steps:
        if (player.play(step.code), player.changed) != (step.answer, step.changed):
            return step.code
    return None


def test_a_recording_holds_calls_answers_and_which_object_is_which():
    recorder = record("""
        a, b = Shelf(["x"]), Shelf()
        a.add(book="y")
        left, right = a.split()
        b.label = left.label
        len(right)
        list(count(1))
        """)
    assert [(step.code, step.answer) for step in recorder.steps][:-1] == [
        ("shelf1 = Shelf(['x'])", "<Shelf>"),
        ("shelf2 = Shelf()", "<Shelf>"),
        ("shelf1.add(book='y')", "shelf1"),
        ("result1 = shelf1.split()", "[<Shelf>, <Shelf>]"),
        ("result1[0].label", "'new'"),
        ("shelf2.label = 'new'", "None"),
        ("result1[1].__len__()", "1"),
        ("result2 = count(1)", "<generator>"),
        ("next(result2)", "0"),
    ]
    assert recorder.gap == "" and replay(recorder.steps) is None


def test_exceptions_and_changes_to_arguments_are_recorded():
    steps = record("tidy([2, 1])\ntry: Shelf().add('')\nexcept ValueError: pass").steps
    assert steps[0].changed == (("[2, 1]", "[1, 2]"),)
    assert (steps[2].answer.kinds[0], steps[2].answer.message) == ("ValueError", "no title")
    assert replay(steps) is None


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("items.sort()", "sorted(items)", "tidy([2, 1])"),
        ("return self\n", "return Shelf()\n", "shelf1.add('y')"),
        ("return list(self._books)", "return tuple(self._books)", "shelf1.books()"),
        ("items.sort()", "items[:] = sorted(items)", None),
    ],
    ids=["argument", "identity", "type", "harmless"],
)
def test_replay_finds_what_a_test_could_see(old, new, expected):
    steps = record("tidy([2, 1]); Shelf(['x']).add('y').books()").steps
    assert replay(steps, SHELF.replace(old, new)) == expected


@pytest.mark.parametrize(
    "test",
    [
        "echo(lambda: 1)",
        "copy.deepcopy(Shelf())",
        "type('Mine', (Shelf,), {})().books()",
        "twice = []; echo([twice, twice])",
        "echo('x' * 20_000)",
        "echo(10**5000)",
        "thread = threading.Thread(target=Shelf); thread.start(); thread.join()",
        "Shelf().label = []",
    ],
)
def test_what_cannot_be_recorded_leaves_a_gap(test):
    assert record(test, copy=copy, threading=threading).gap


def test_a_recording_has_a_limit(monkeypatch):
    monkeypatch.setattr(limits, "RECORDED_CALLS", 5)
    recorder = record("for n in range(9): echo(n)")
    assert (len(recorder.steps), bool(recorder.gap)) == (5, True)


atoms = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
values = st.recursive(
    atoms,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner)
        | st.dictionaries(st.text(max_size=2), inner, max_size=3)
        | st.frozensets(st.integers(0, 7))
    ),
    max_leaves=6,
)


@given(values)
def test_a_written_value_is_read_back_the_same(value):
    text = Names(module_of("")).write(value)
    assert Player(module_of("")).play(text) == text == repr(value)


@given(st.lists(st.sampled_from(["a.add('x')", "b.add('y')", "a = b", "b = Shelf(a.books())"])))
def test_any_recording_replays_on_its_own_module_and_not_on_one_that_answers_otherwise(lines):
    recorder = record("\n".join(["a, b = Shelf(), Shelf()", *lines, "len(a)"]))
    assert (recorder.gap, replay(recorder.steps)) == ("", None)
    assert (
        replay(recorder.steps, SHELF.replace("len(self._books)", "99")) == recorder.steps[-1].code
    )


def test_a_call_that_never_returns_is_stopped():
    player = Player(module_of("def spin():\n    while True: pass"))
    [(answer, _)] = player.replies([Step("spin()", ""), Step("1", "")], seconds=0.01)
    assert hangs(answer)


@pytest.mark.parametrize(
    ("expected", "actual", "is_fair"),
    [
        ("True", "1", False),
        ("1", "1.0", True),
        ("{'a': 1, 'b': 2}", "{'b': 2, 'a': 1}", True),
        (ANY, "7", True),
        (ANY, Raised(("KeyError",), ""), False),
        (Raised(("ValueError",), "a"), Raised(("Mine", "ValueError"), "b"), True),
        (Raised(("Mine", "ValueError"), ""), Raised(("ValueError",), ""), False),
    ],
)
def test_answers_are_compared_as_a_fair_test_would(expected, actual, is_fair):
    assert agrees(expected, actual) is is_fair


def test_a_missing_reply_is_a_difference():
    steps = [Step("a", "1", "b\nc", ("2", "3"))]
    assert first_difference(steps, [("1", ("2", "3"))]) is None
    assert first_difference(steps, [("1", ("2",))]).wrong == ("c",)
    assert first_difference(steps, []).step == 0


@given(st.lists(st.integers(0, 50), max_size=12), st.integers(7, 50), st.data())
def test_shrinking_leaves_the_least_call_that_shows_the_fault(others, faulty, data):
    others.insert(data.draw(st.integers(0, len(others))), faulty)

    def difference(lines):
        found = [n for n, line in enumerate(lines) if int(line[2:-1]) >= 7]
        return Difference(found[0], "", "0", "1") if found else None

    lines = [f"f({number})" for number in others]
    lines = lines[: difference(lines).step + 1]
    shrunk, _ = witness.shrink(lines, difference(lines), lambda trials: map(difference, trials))
    assert shrunk == ["f(7)"]

"""The parts of `new --from` that run no code: cutting tests, choosing bugs, and writing texts."""

import textwrap
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugkata.author import hints, selection
from bugkata.author.candidates import Candidate, candidates
from bugkata.author.handout import rule_text, specification, up_to_the_first_check
from bugkata.author.rewrites import harmless_rewrites, open_messages, reworded
from bugkata.author.verify import fewest_tests
from bugkata.kata import manifest
from bugkata.kata.members import members, members_served, new_rule
from bugkata.source.code import Code
from bugkata.suite.assertions import without_assertions
from bugkata.suite.small_tests import MOST_SMALL_TESTS, SmallTest, small_tests


def suite(**files):
    return {f"{name}.py": textwrap.dedent(text).encode() for name, text in files.items()}


def test_a_cut_has_one_case_and_one_assertion_and_all_that_they_need():
    files = suite(
        conftest="""
            import pytest
            from aid import make
            @pytest.fixture
            def bag():
                return make()
            @pytest.fixture(autouse=True)
            def quiet(monkeypatch):
                monkeypatch.setenv("QUIET", "1")
            @pytest.fixture
            def unused(): ...
        """,
        aid="from bags import Bag, Other\ndef make():\n    return Bag()",
        test_bag="""
            import pytest
            @pytest.mark.parametrize("n, size", [(1, "small"), pytest.param(9, "big", id="b")])
            def test_size(bag, n, size):
                bag.add(n)
                assert bag.count == n
                assert bag.size == size
        """,
    )
    found = small_tests(files)
    assert {cut.test for cut in found} == {"test_bag.py::test_size"}
    assert len(found) == 6
    text = found[4].text
    assert text.endswith(
        "def test_size(bag, quiet):\n    bag.add(9)\n    assert bag.size == 'big'\n"
    )
    assert "from bags import Bag\n" in text
    assert "def make" in text
    assert not any(word in text for word in ("unused", "autouse", "aid"))


def test_a_loop_over_a_table_is_written_out():
    loop = "def test_f():\n    for a, b in [(1, 2), (3, 4)]:\n        assert f(a) == b"
    assert "def test_f():\n    assert f(3) == 4\n" in [
        cut.text for cut in small_tests(suite(test_a=loop))
    ]


def test_a_large_table_leaves_room_for_the_other_tests():
    table = f"@pytest.mark.parametrize('n', {list(range(900))})\ndef test_many(n):\n    assert f(n)"
    found = small_tests(suite(test_a=table + "\ndef test_last():\n    assert g()\n    assert h()"))
    assert len(found) <= MOST_SMALL_TESTS + 2
    assert sum(cut.test.endswith("test_last") for cut in found) == 3


def test_a_suite_without_assertions_makes_the_same_calls_and_cannot_fail_by_a_result():
    test = """
        def test_it(self):
            assert note(1) == "no"
            self.assertEqual(note(2), "no")
            with pytest.raises(KeyError) as caught:
                note(3)
            assert caught.value.line == 3
            pytest.raises(KeyError, note, 4)
    """
    notes = []
    exec(without_assertions(suite(test_a=test))["test_a.py"], scope := {"note": notes.append})
    scope["test_it"](None)
    assert notes == [1, 2, 3, 4]


def tried(tests, kind="guard", crashes=False):
    candidate = Candidate("", tests, kind, "", is_mistake=kind == "guard")
    failing = frozenset(SmallTest(test, test) for test in tests)
    return selection.CaughtCandidate(candidate, "rule", failing, crashes)


def test_the_subtlest_bugs_are_chosen_and_few_that_crash():
    subtle = [tried(letter) for letter in "abcdefghij"]
    twin, obvious = tried("a", "number"), tried("abcdefghij")
    crashes = [tried(letter, "boundary", crashes=True) for letter in "bcd"]
    chosen = selection.choose([obvious, twin, *crashes, *subtle])
    assert set(chosen) == {*subtle, crashes[0]}


def test_the_subtle_bug_is_kept_beside_the_blunt_one():
    blunt, subtle, the_same = tried("a"), tried("a", "boundary"), tried("a", "threshold")
    assert selection.choose([blunt, the_same, subtle]) == [subtle, blunt]


@given(
    st.lists(st.tuples(st.sets(st.sampled_from("abcdef"), min_size=1), st.booleans()), max_size=9)
)
@settings(derandomize=True, max_examples=100, deadline=None)
def test_tests_that_catch_every_bug_catch_every_candidate(rows):
    caught = [tried("g"), *(tried("".join(sorted(tests)), crashes=c) for tests, c in rows)]
    enough = fewest_tests([sorted(bug.tests) for bug in selection.choose(caught)])
    assert all(enough & candidate.tests for candidate in caught)


def test_a_witness_also_catches_what_the_others_would_miss():
    bug, left_out = tried("ab"), tried("b", crashes=True)
    assert selection.witnesses([bug], [bug, left_out])[bug][0].test == "b"


CODE = '''
"""Tickets."""
from dataclasses import dataclass

MOST = 4

class SoldOut(LookupError):
    """Nothing is left."""

@dataclass
class Show:
    """One evening."""
    title: str
    left: int = 10

    def __eq__(self, other):
        return self.title.lower() == other.title.lower()

    def book(self, seats: int) -> int:
        """Take some seats, and return how many are left.

        Raises SoldOut if too few are left. Raises ValueError("too many") for more than 4.
        """
        if seats > MOST:
            raise ValueError("too many")
        if seats > self.left:
            raise SoldOut(f"only {self.left} left")
        self.left -= seats
        return self.left
'''


@pytest.fixture(scope="module")
def kata():
    rules = {new_rule(each): rule_text(each) for each in members(CODE)}
    base = manifest.load("move-counter")
    return replace(base, module="shows", class_name="", fixed=CODE, rules=rules)


def test_the_specification_has_all_that_a_test_needs(kata):
    text = specification(kata, [])
    for wanted in [
        "class SoldOut(LookupError): ...",
        "@dataclass\nclass Show:\n    title: str\n    left: int = 10",
        "def book(self, seats: int) -> int: ...",
        "Raises SoldOut if too few are left.",
        "MOST = 4",
        "### `show == other`",
        "The wording of an error is left open",
    ]:
        assert wanted in text


RAISES = "with pytest.raises(SoldOut):\n    Show('x', 1).book(2)"


def test_titles_and_hints_are_plain(kata):
    said = {}
    for each in candidates(kata):
        member = members_served(CODE, each.line)[0]
        rule = kata.rules[new_rule(member)]
        said[hints.title(each, member, CODE)] = hints.hints(each, member, CODE, rule, RAISES)
    assert said["`book` leaves out the check `seats > self.left`."] == [
        "Look closely at this part: Raises SoldOut if too few are left.",
        "Try `book` when too few are left.",
    ]
    assert "`show == other` leaves out `.lower()` after `self.title`." in said
    assert len(said["`book` leaves out `self.left -= seats`."]) == 1
    assert "__" not in str([said, kata.rules])


def test_a_wording_is_left_open_unless_a_docstring_quotes_it():
    [message] = open_messages(CODE)
    assert message.error == "SoldOut"
    assert "only" not in reworded(CODE, [message])


def test_the_skeleton_makes_a_call_and_checks_nothing(kata):
    cut = "from shows import Show\n\n\ndef test_a():\n    assert Show('x').book(1) == 9\n"
    assert not up_to_the_first_check(kata, "def test_b():\n    assert len([]) == 0\n")
    text = up_to_the_first_check(kata, cut)
    assert "def test_first_steps():\n    result = Show('x').book(1)\n" in text
    assert "9" not in text


SCORES = """
def points(marks, bonus=False):
    if not marks:
        return None
    if len(marks) < 2:
        return 0
    if min(marks) < 0 and not bonus:
        raise ValueError
    return sum([10 if mark == 0 else mark for mark in marks])
"""


@pytest.mark.parametrize(
    ("description", "witness", "hint"),
    [
        ("the check `not marks`", "assert points([]) is None", "an empty or a missing value"),
        ("the check `len(marks) < 2`", "assert points([4]) == 0", "for which it must return 0"),
        ("the condition `not bonus`", "assert points([-1, 2], True) == 1", "but not all of them"),
        ("bonus=True", "pytest.raises(ValueError, points, [-1, 2])", "have a default value"),
        ("the check `min(", "pytest.raises(ValueError, points, [-1, 2])", "must raise ValueError"),
    ],
)
def test_a_hint_is_true_of_its_witness(kata, description, witness, hint):
    [member] = members(SCORES)
    [bug] = [c for c in candidates(replace(kata, fixed=SCORES)) if description in c.description]
    assert hint in hints.hints(bug, member, SCORES, "", witness)[-1]


def test_a_change_that_no_person_would_write_is_known_as_such(kata):
    origins = {c.description: c.origin for c in candidates(replace(kata, fixed=SCORES))}
    assert origins["does not ask whether `mark == 0`"] == "contrived"  # [10 for mark in marks]
    assert origins["skips the first of `marks`"] == "contrived"
    assert origins["leaves out the check `len(marks) < 2`"] == "mistake"
    assert origins["has `len(marks) < 1` in place of `len(marks) < 2`"] == "boundary"


NOTICES = '''
"""`post` is any object with send(address, text), and `seen` has get(key)."""
import math
from os.path import basename


def notify(post, seen, paths):
    """Send each file's name, in any order."""
    for path in paths:
        post.send("desk", f"{basename(path)} {math.floor(seen.get(path))}")
'''


def test_a_harmless_rewrite_differs_in_style_and_does_the_same():
    class Post(set):
        def send(self, address, text):
            self.add((address, text))

    rewrites = harmless_rewrites(Code({"notices.py": NOTICES}))
    assert [rewrite.description for rewrite in rewrites] == [
        "passes the arguments of `post.send` by keyword",
        "has `from math import floor` in place of `import math`",
        "has `import os.path` in place of `from os.path import basename`",
        "takes the items in `notify` in another order",
    ]
    for rewrite in rewrites:
        exec(rewrite.source, module := {})
        module["notify"](post := Post(), {"x/a": 1.5, "b": 2}, ["x/a", "b"])
        assert post == {("desk", "a 1"), ("desk", "b 2")}


def test_crashes_that_are_needed_stay_under_a_tenth_if_there_are_other_bugs():
    quiet = [tried("ab" + letter) for letter in "cdefghijklmnopqrstuv"]
    chosen = selection.choose(
        [tried("a"), *quiet, tried("y", crashes=True), tried("z", crashes=True)]
    )
    assert (sum(bug.crashes for bug in chosen), len(chosen)) == (2, 21)

"""The next step, for each kind of trouble that a learner gets into."""

import click
import pytest

from bugkata.engine.baseline import Ungradable
from bugkata.isolate.pool import Pool
from bugkata.kata import manifest
from bugkata.kata.bugs import Replacement, mended
from bugkata.results.grade import grade_report
from bugkata.results.page import grade_page
from bugkata.results.watch import summary
from bugkata.suite.staging import stage
from bugkata.support.feedback import Feedback
from bugkata.tutor import deal
from bugkata.tutor.assess import Assessor
from bugkata.tutor.progress import assess
from bugkata.tutor.suspects import Spectrum, loops, rank

from .commands import IMPORT, RESET_TEST, run, write

SCORE_TEST = """
def test_bad_score():
    assert MancalaBoard().player_score(2) == -1
"""
STEAL_TEST = """
def test_steal():
    board = MancalaBoard(0, [1, 0, 4, 4, 4, 4, 4, 4, 3, 4], [0, 0])
    board.move(0, 0)
    assert board.player_score(0) == 4
"""
AGAIN_TEST = """
def test_again():
    board = MancalaBoard(1, [4] * 10, [0, 0])
    board.move(1, 1)
    assert board.player_score(1) == 1
"""
WRONG_TEST = """
def test_wrong():
    board = MancalaBoard()
    board.move(1, 0)
    assert board.pit_stone_count(1, 0) == 0
"""
HALF_FIX = Replacement(
    "return self._stores[player]", "return -1 if player > 1 else self._stores[player]"
)
BAD_STEAL = Replacement("self._pits[facing] + 1", "self._pits[facing] + 2")


@pytest.fixture(scope="module")
def assessor(board_kata):
    with Pool(1) as pool, Pool(1, warm=False) as code_pool:
        yield Assessor(board_kata, pool, code_pool)


@pytest.fixture
def results(assessor, tmp_path):
    def work(tests, board, feedback="rules"):
        feedback = Feedback(feedback)
        write(tmp_path, {"test_a.py": IMPORT + tests, "mancala.py": board})
        suite = stage(tmp_path, assessor.kata)
        grade, progress = assess(assessor, suite, tmp_path / "mancala.py", False, feedback)
        return grade_report(grade, Feedback(feedback), progress), grade, progress

    return work


@pytest.fixture
def step(results):
    return lambda *arguments: results(*arguments)[0]["progress"]


def line_of(source, text):
    return source[: source.index(text)].count("\n") + 1


@pytest.mark.slow
def test_a_board_that_does_not_load_comes_first(step):
    found = step(WRONG_TEST, "def (")
    assert found["step"] == "repair" and "line 1" in found["next"]


@pytest.mark.slow
def test_a_hang_names_the_call_and_the_loop(step, board_kata):
    source = board_kata.buggy.replace("while stones > 1:", "while stones < 2:")
    found = step(RESET_TEST + STEAL_TEST, source)
    assert found["step"] == "hang" and "board.move(0, 0) never returns" in found["next"]
    assert found["suspects"] == [line_of(source, "while stones")]


@pytest.mark.slow
def test_a_test_that_waits_for_ever_is_told_the_wrong_answer(step, board_kata):
    test = """
def test_end():
    board = MancalaBoard(0, [0] * 10, [1, 2])
    while not board.game_over():
        board.move(0, 0)
"""
    found = step(test, board_kata.buggy)
    assert found["step"] == "hang" and "game_over() gives False" in found["evidence"][-1]


def test_a_red_test_shows_its_assertion_the_wrong_call_and_the_suspects(step, board_kata):
    found = step(RESET_TEST + WRONG_TEST, board_kata.buggy)
    assertion, call = found["evidence"]
    assert found["step"] == "red" and "assert board.player_score(0) == 0" in assertion
    assert "After board.reset_board(), board.player_score(0) gives 3" in call
    start = line_of(board_kata.buggy, "def reset_board")
    assert sorted(found["suspects"][:2]) == [start + 1, start + 2]


@pytest.mark.slow
def test_the_getter_that_an_assertion_calls_is_not_the_first_suspect(step, board_kata):
    source = board_kata.fixed.replace("self._take(player, pit) + self._take(", "self._take(")
    assert "_opponent(player), facing" in "".join(step(STEAL_TEST, source)["suspect_lines"][:2])
    assert "return self._stores[player]" not in step(STEAL_TEST, source)["suspect_lines"]


def test_a_list_that_the_code_has_kept_is_suspected_before_the_getter(step, board_kata):
    test = """
def test_own_list():
    stores = [0, 0]
    board = MancalaBoard(0, [4] * 10, stores)
    stores[0] = 7
    assert board.player_score(0) == 0
"""
    found = step(test, board_kata.fixed.replace("= list(stores)", "= stores"))
    assert found["suspect_lines"][0] == "self._stores = stores"


def test_a_constructor_that_should_raise_is_named(step, board_kata):
    test = "import pytest\ndef test_turn():\n    pytest.raises(ValueError, MancalaBoard, 2)\n"
    assert "MancalaBoard(2) should raise" in step(test, board_kata.buggy)["evidence"][-1]


@pytest.mark.parametrize("statement", ['ValueError("turn")', 'return ValueError("turn")'])
def test_an_error_that_is_made_but_not_raised_is_pointed_out(step, board_kata, statement):
    test = "import pytest\ndef test_turn():\n    pytest.raises(ValueError, MancalaBoard, 2)\n"
    found = step(test, f"{board_kata.buggy}\ndef _refuse():\n    {statement}\n")
    assert "only `raise ValueError(...)` raises it" in found["evidence"][-1]


def test_a_fixture_that_returns_nothing_is_pointed_out(step, board_kata):
    fixture = "import pytest\n@pytest.fixture\ndef board():\n    board = MancalaBoard()\n"
    found = step(f"{fixture}def test_a(board):\n    assert board.move(0, 0)", board_kata.buggy)
    assert "The fixture board returns nothing" in found["evidence"][-1]


@pytest.mark.parametrize("seen_green", [False, True])
def test_a_test_that_was_green_comes_before_other_red_ones(step, board_kata, seen_green):
    if seen_green:
        assert step(RESET_TEST + STEAL_TEST, board_kata.buggy)["test"] == "test_a.py::test_reset"
    found = step(RESET_TEST + STEAL_TEST, BAD_STEAL.apply(board_kata.buggy))
    assert (found["step"], found["test"]) == ("red", "test_a.py::test_steal")
    assert ("passed before" in found["next"]) == seen_green and "first" in found["next"]
    assert found["suspect_lines"][0].endswith(BAD_STEAL.new)


def test_a_wrong_test_is_shown_the_call_that_the_rules_refuse(results, board_kata):
    report = results(WRONG_TEST, board_kata.buggy)[0]
    assert report["progress"]["step"] == "invalid"
    assert "board.move(1, 0) is refused: see 'out-of-turn'" in report["tests"][0]["reason"]


@pytest.mark.slow
def test_half_a_fix_is_called_incomplete(step, board_kata):
    found = step(SCORE_TEST, HALF_FIX.apply(board_kata.buggy))
    assert found["step"] == "incomplete" and "a negative number" in found["next"]
    quiet = step(SCORE_TEST, HALF_FIX.apply(board_kata.buggy), "score")
    assert quiet["step"] == "incomplete" and "'score'" not in quiet["next"]


@pytest.mark.slow
def test_a_new_fault_that_no_test_notices_comes_with_its_calls(step, board_kata):
    found = step(RESET_TEST, BAD_STEAL.apply(mended(board_kata.buggy, board_kata.inherited)))
    assert found["step"] == "hunt" and "'steal'" in found["next"] and ".move(" in found["example"]


def fixed(kata, *ids):
    return mended(kata.buggy, [bug for bug in kata.inherited if bug.id in ids])


@pytest.mark.slow
def test_half_a_fix_names_the_kind_of_input_that_is_left(results, board_kata):
    test = SCORE_TEST.replace("    assert", "    for p in (2, -1, None): assert").replace(
        "(2)", "(p)"
    )
    source = HALF_FIX.apply(board_kata.buggy).replace("player > 1", "player not in (0, 1)")
    advice = results(test, source)[2].advice
    assert "No test gives player_score() a float" in advice.text
    assert "\nboard.player_score(1.0) raises TypeError" in advice.ladder.hints[1].text


@pytest.mark.slow
def test_half_a_fix_that_a_test_overlooks_asks_for_a_check_and_not_a_case(step, board_kata):
    source = board_kata.buggy.replace("last == (player + 1) * PIT_SLOTS", "last == past_store")
    assert "Make it check more" in step(AGAIN_TEST, source)["next"]


@pytest.mark.slow
def test_a_fix_that_breaks_something_else_is_told_at_once(step, board_kata):
    source = fixed(board_kata, "reset-keeps-stores").replace("= [0, 0]", "= (0, 0)")
    found = step(RESET_TEST, source)
    assert "broke something" in found["next"] and "raises TypeError" in found["evidence"][0]


@pytest.mark.slow
def test_a_right_fix_is_not_blamed_for_a_bug_that_it_uncovers(step, board_kata):
    source = board_kata.buggy.replace("last == PIT_SLOTS", "last == past_store")
    found = step(
        AGAIN_TEST, source.replace("last == (player + 1) * PIT_SLOTS", "last == past_store")
    )
    assert found["step"] == "guard" and "'next-turn'" in found["next"]
    assert "would notice" not in found["next"]


def test_a_test_without_an_assertion_is_not_asked_for_again(step, board_kata):
    found = step("def test_early():\n    MancalaBoard().move(1, 0)", board_kata.buggy)
    assert "test_early runs into this bug, but has no assertion" in found["next"]


@pytest.mark.slow
def test_a_fix_that_fits_only_its_test_is_told_at_once(step, board_kata):
    source = fixed(board_kata, "reset-keeps-stores").replace(
        "self._stores = [0, 0]", "self._stores = [n * (n > 9) for n in self._stores]"
    )
    found = step(RESET_TEST, source)
    assert found["step"] == "incomplete" and "'reset'" in found["next"]


@pytest.mark.slow
def test_a_line_that_fails_outside_the_tests_is_not_blamed_on_one(step, board_kata):
    found = step(f"{STEAL_TEST}assert not MancalaBoard().move(1, 0)", board_kata.buggy)
    assert "outside the tests" in found["next"] and "test_steal" not in found["next"]


@pytest.mark.slow
def test_mancala_begins_with_moves_and_goes_on_stage_by_stage(step, board_kata):
    found = step("def test_new():\n    assert MancalaBoard()", board_kata.buggy)
    assert found["stage"]["number"] == 1 and "'out-of-turn'" in found["next"]
    first = [bug for bug in board_kata.inherited if bug.rule in found["stage"]["rules"]]
    tests = board_kata.test_module({bug.id: bug.witness for bug in first})
    found = step(tests, mended(board_kata.buggy, first))
    assert found["stage"]["text"].startswith("Stage 1 is done") and "'steal'" in found["next"]
    assert found["goal"]["text"] == "3 of 18 bugs fixed, with tests" and not found["finished"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("assert MancalaBoard(2) == ValueError", "with pytest.raises(ValueError):\n    MancalaB"),
        ("assert MancalaBoard().player_score(0) + 0.1 + 0.2 == 0.3", "pytest.approx(0.3)"),
        ('assert """/---------------------------\\\n|""" in str(MancalaBoard())', "swallowed"),
        ("print(MancalaBoard().player_turn())", "assert MancalaBoard().player_turn() == ..."),
        ("pass\nclass TestA:\n    def test_b(): assert True", "needs `self`"),
        ("with pytest.raises(ValueError): MancalaBoard(2, [], [])", "import pytest"),
        ("assert MancalaBoard(2, [], []) is None", "with pytest.raises(ValueError):"),
        ("b.move(0, 0)\nimport pytest\n@pytest.fixture\ndef b(): pass", "def test_a(b):"),
        ("assert MancalaBoard()._turn == 0", "starts with an underscore"),
        ("assert MancalaBoard().player_turn == 0", "Add () after it"),
        ("pass\ndef tset_b(): assert True", "pytest does not run `tset_b`"),
        ("assert str(MancalaBoard()) == board", 'If it is meant as text, write "board"'),
        ("assert [MancalaBoard().player_turn()] is [0]", "To compare values, use =="),
        ("b = MancalaBoard; b.move(0, 0)", "To make an object, write MancalaBoard(...)"),
    ],
    ids=[
        "exception",
        "floats",
        "backslash",
        "print",
        "self",
        "import",
        "unexpected",
        "fixture",
        "private",
        "uncalled",
        "misnamed",
        "unknown name",
        "is",
        "class",
    ],
)
def test_a_slip_in_a_test_is_the_next_step(step, board_kata, body, told):
    found = step(f"def test_a():\n    {body}\n", board_kata.buggy)
    assert found["step"] == "invalid"
    assert told in "\n".join([found["next"], *found["evidence"], found["example"] or ""])


def test_tests_in_the_wrong_file_are_pointed_out(step, board_kata, tmp_path):
    passing = "def test_new():\n    assert MancalaBoard()"
    assert "Move it to test_mancala.py" in step(passing, board_kata.buggy + RESET_TEST)["next"]
    write(tmp_path, {"mytests.py": IMPORT + RESET_TEST})
    assert "Rename mytests.py" in step(passing, board_kata.buggy)["next"]
    with pytest.raises(Ungradable, match="Rename mytests"):
        step("", board_kata.buggy)


def test_a_mistake_in_parametrize_gets_an_example(step, board_kata):
    test = "import pytest\n@pytest.mark.parametrize('n', [1])\ndef test_a(): pass"
    with pytest.raises(Ungradable, match="the test takes each name as a parameter"):
        step(test, board_kata.buggy)


def marks(progress):
    return {
        drawing["label"]: [
            span["text"] for row in drawing["rows"] for span in row if span["marked"]
        ]
        for drawing in progress["drawings"]
    }


def test_a_wrong_test_is_told_the_call_whose_value_differs_and_sees_it_drawn(step, board_kata):
    test = (
        STEAL_TEST + "    assert [board.pit_stone_count(1, n) for n in range(5)] == [4, 4, 4, 3, 4]"
    )
    found = step(test, board_kata.buggy)
    assert "board.pit_stone_count(1, 3) gives 0, not 3" in found["evidence"][1]
    assert marks(found) == {"Before": [], "After, by the rules": ["0"], "Your test expects": ["3"]}


def test_a_failing_move_is_drawn_unless_the_level_forbids_it(step, board_kata):
    source = BAD_STEAL.apply(board_kata.buggy)
    drawn = marks(step(STEAL_TEST, source))
    assert drawn == {"Before": [], "After, by the rules": ["4"], "After, by your code": ["5"]}
    assert step(STEAL_TEST, source, "score")["drawings"] == []


@pytest.mark.slow
def test_a_failing_drop_is_drawn_in_the_terminal(tmp_path):
    test = "def test_a():\n b = Board()\n b.set(4, 'O')\n assert not b.brick_count(4)"
    run("start", "five-in-a-row", tmp_path)
    write(tmp_path, {"test_a.py": f"from five_in_a_row import Board\n{test}"})
    rows = "|. . . . . . .|   |. . . . . . .|       |. . . . O . .|\n"
    assert f"{rows}{'':29}^{'':21}^\n" in run("hint", cwd=tmp_path).stdout


def test_one_of_several_right_answers_is_not_called_the_rules_answer(tmp_path):
    run("start", "split-bill", tmp_path)
    test = "from split_bill import split\ndef test_a(): assert max(split(486757, 95)) == 5124"
    said = run("hint", cwd=write(tmp_path, {"test_split_bill.py": test})).stdout
    assert "assert 5195 == 5124" in said and "the rules give" not in said


@pytest.mark.slow
def test_the_screen_fits_and_the_page_shows_the_learners_own_board(
    results, board_kata, tmp_path, visit, monkeypatch
):
    monkeypatch.setenv("COLUMNS", "80")
    source = BAD_STEAL.apply(board_kata.buggy) + "# <script>alert(1)</script>\n"
    shown = results(RESET_TEST + STEAL_TEST, source)
    rows = click.unstyle(summary(shown[0])).split("\n")
    assert len(rows) <= 22 and max(map(len, rows)) <= 80
    write(tmp_path, {"page.html": grade_page("A page", *shown)})
    page = visit(tmp_path / "page.html", width=380)
    assert "<script>" in page.inner_text("#own") and "suspect 1" in page.inner_text("#own")
    assert page.locator(".drawings mark").all_inner_texts() == ["4", "5"]
    assert "rgba(235" in page.eval_on_selector(
        f'[id="own-mancala.py-{line_of(source, BAD_STEAL.new)}"]',
        "line => getComputedStyle(line).backgroundColor",
    )


def test_a_branch_that_only_red_tests_take_is_the_most_suspect():
    source = "def f(x):\n    y = x\n    if x:\n        y = 0\n    return y\n"
    red, green = [(-1, 2), (2, 3), (3, 4), (4, 5), (5, -1)], [(-1, 2), (2, 3), (3, 5), (5, -1)]
    assert [each.line for each in rank(source, Spectrum([red], [green]))] == [4, 3, 2, 5]


def test_without_an_answer_key_an_action_is_suspected_before_the_set_up_and_the_getter():
    source = (
        "class Till:\n"
        "    def __init__(self):\n        self._sum = 0\n"
        "    def total(self):\n        return self._sum\n"
        "    def add(self, price):\n        self._sum = price\n"
    )
    red = [(-2, 3), (3, -2), (-6, 7), (7, -6), (-4, 5), (5, -4)]
    assert [suspect.line for suspect in rank(source, Spectrum([red], []))] == [7, 3, 5]


def test_a_while_is_suspected_of_a_hang_before_a_for():
    assert loops("for a in b:\n    while c:\n        d()\ne()\n", [3]) == [2, 1]


def test_a_call_outside_the_tests_is_shown_as_it_was_written(step, board_kata):
    with pytest.raises(Ungradable, match=r"where 0 = turn\(\)"):
        step("def turn():\n    return 0\nassert turn() == 1", board_kata.buggy)


def test_the_hint_for_a_test_of_several_bugs_names_each_rule(results, board_kata):
    both = SCORE_TEST + RESET_TEST.replace("def test_reset():\n", "")
    progress = results(both, board_kata.buggy)[-1]
    hint = progress.advice.ladder.hints[0].text
    assert "'score'" in hint and "'reset'" in hint


def test_parametrize_with_its_names_apart_is_shown_how(step, board_kata):
    marked = 'import pytest\n@pytest.mark.parametrize("a", "b", [(1, 2)])\n'
    with pytest.raises(Ungradable, match="each row is a tuple"):
        step(f"{marked}def test_a(a, b): pass", board_kata.buggy)


def test_a_dealt_bug_that_leaks_state_is_not_blamed_on_the_learners_changes(tmp_path):
    kata = manifest.load("playlists")
    [leak] = [bug for bug in kata.bugs if bug.id == "default-list-shared"]
    kata, main = deal.dealt(kata, [deal.ticket(leak)]), tmp_path / "playlists.py"
    write(tmp_path, {main.name: f"{kata.buggy}# A harmless change.\n"})
    with Pool(1, warm=False) as pool:
        assert Assessor(kata, pool, pool).findings(main) == []


def test_the_lines_of_earlier_calls_are_suspected_after_those_of_the_wrong_call():
    source = "def first():\n    return 1\ndef second():\n    return 2\n"
    first, second = [(-1, 2), (2, -1)], [(-1, 4), (4, -1)]
    suspects = rank(source, Spectrum([first + second], []), calls=Spectrum([second], [second]))
    assert [suspect.line for suspect in suspects] == [4, 2]

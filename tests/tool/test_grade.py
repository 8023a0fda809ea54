"""What `bugkata grade` reads, and what it says."""

import codecs
import json

import pytest

from .commands import (
    COUNTER_SUITE,
    EXAMPLES,
    IMPORT,
    RESET_SUITE,
    RESET_TEST,
    ROOT,
    by_name,
    caught,
    grade,
    run,
    snapshot,
    write,
)


@pytest.mark.slow
def test_the_text_shows_the_score_the_misses_and_the_invalid_test():
    done = run("grade", EXAMPLES / "test_weak.py", "--no-mutation", "--min-score=50", status=1)
    for expected in ["Score 3%", "Branch coverage", "not-reached: score-unchecked", "line 28"]:
        assert expected in done.stdout
    assert "misreads the rule 'steal'" in done.stdout
    assert "below --min-score 50" in done.stderr


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "There is no"),
        ({"suite/notes.txt": ""}, "no test files"),
        ({"suite/test_a.py": IMPORT}, "No tests were found"),
        ({"suite/test_a.py": IMPORT + "def test_a(:"}, "line 2 has a syntax error"),
        ({"suite/test_a.py": RESET_SUITE, "suite/conftest.py": "1 / 0"}, "ZeroDivisionError"),
        ({"suite/test_a.py": RESET_SUITE + "#" * 11_000_000}, "10 MB"),
        (
            {
                "suite/test_a.py": """
                    import pytest
                    @pytest.mark.parametrize("n", range(5001))
                    def test_a(n): assert n >= 0
                    """
            },
            "more than 5000 tests",
        ),
    ],
    ids=["missing", "no files", "no tests", "syntax", "conftest", "too large", "too many"],
)
def test_what_cannot_be_graded_gets_a_message(tmp_path, files, message):
    result = grade(write(tmp_path, files) / "suite", status=2)
    assert (result["status"], result["score"]) == ("error", 0)
    assert message in result["message"]


@pytest.mark.slow
def test_files_as_learners_save_them_grade_like_clean_ones(tmp_path):
    text = f"# Zoë’s tests\n{RESET_SUITE}"  # noqa: RUF001
    tests = {
        "test_bom.py": codecs.BOM_UTF8 + text.encode(),
        "test_crlf.py": text.replace("\n", "\r\n").encode(),
        "test_utf16.py": text.encode("utf-16"),
        "test 1252.v2 (1).py": text.encode("cp1252"),
        "tests.py": text,
        "mancala_tests.py": text,
        "again/tests.py": text,
        "test_fixed.py": "from fixed.mancala import MancalaBoard" + RESET_TEST,
        "test_buggy.py": "from buggy.mancala import MancalaBoard" + RESET_TEST,
        "test_reload.py": f"import importlib, mancala\nimportlib.reload(mancala)\n{RESET_SUITE}",
        "test_by_path.py": "from runpy import run_path\n"
        + "MancalaBoard = run_path('mancala.py')['MancalaBoard']"
        + RESET_TEST,
        "test_fixture.py": RESET_TEST.replace("()", "(mancala)", 1).replace("= M", "= mancala.M"),
        "test_helped.py": """
            import pytest
            from helper import score
            @pytest.mark.mine
            def test_reset(board):
                board.reset_board()
                assert score(board) == 0
            """,
    }
    rest = {
        "lib/helper.py": "def score(board): return board.player_score(0)",
        "conftest.py": f"import pytest\n{IMPORT}@pytest.fixture\n"
        "def board(): return MancalaBoard(0, [4] * 10, [3, 5])",
        "pytest.ini": "[pytest]\naddopts = -x --cov\nmarkers = mine\npythonpath = lib",
        "mancala.py": "raise SystemExit",
        "test_a_broken.py": "def test_a(:",
        "__MACOSX/._tests.py": b"\0\5\26\7",
        ".venv/lib/test_library.py": "assert False",
    }
    folder = write(tmp_path / "my déjà vu", tests | rest)
    before = snapshot(folder)
    result = grade(folder)
    [bug] = [bug for bug in result["bugs"] if bug["id"] == "reset-keeps-stores"]
    assert sorted(bug["caught_by"]) == sorted(f"{name}::test_reset" for name in tests)
    assert [t["id"] for t in result["tests"] if t["status"] != "valid"] == ["test_a_broken.py"]
    assert snapshot(folder) == before


@pytest.mark.slow
def test_pytest_and_unittest_features_work(tmp_path):
    suite = """
        import copy, logging, pickle, unittest
        import pytest
        from mancala import MancalaBoard

        class ResetTest(unittest.TestCase):
            def test_subtests(self):
                for stores in ([3, 5], [0, 0]):
                    with self.subTest(stores):
                        board = MancalaBoard(0, [4] * 10, stores)
                        board.reset_board()
                        self.assertEqual(board.player_score(0), 0)

        def test_fixtures(capsys, caplog, tmp_path, monkeypatch, recwarn):
            print(copy.deepcopy(pickle.loads(pickle.dumps(MancalaBoard()))).player_turn())
            logging.warning("seen")
            (tmp_path / "file").touch()
            assert (capsys.readouterr().out, caplog.messages) == ("0\\n", ["seen"])

        @pytest.mark.xfail
        def test_marked():
            assert not MancalaBoard().move(1, 0)

        def test_twice():
            assert False

        def test_twice():
            return MancalaBoard().move(1, 0) is False

        unittest.main()
        """
    result = grade(write(tmp_path, {"test_a.py": suite}))
    assert [test["status"] for test in result["tests"]] == ["valid", "valid", "skipped", "valid"]
    assert caught(result) == {"reset-keeps-stores", "opening-p2-starts"}
    for warning, slip in zip(
        result["warnings"], ["duplicate", "`return`", "__main__"], strict=True
    ):
        assert slip in warning


def test_each_miss_has_its_reason(tmp_path):
    suite = RESET_SUITE.replace("board.player_score(0) == 0", "board.pit_stone_count(0, 0) == 4")
    result = grade(write(tmp_path, {"test_a.py": suite}))
    misses = {bug["id"]: bug["miss"] for bug in result["bugs"]}
    assert misses["reset-keeps-stores"] == "not-asserted"
    assert misses["reset-keeps-turn"] == "not-triggered"
    assert misses["steal-same-number"] == "not-reached"


def test_advice_names_idle_tests_twins_and_single_catches(tmp_path):
    more = "def test_idle(): assert 1\ndef test_turn(): assert MancalaBoard().player_turn() == 0"
    suite = RESET_SUITE + RESET_TEST.replace("test_reset", "test_twin") + more
    assert grade(write(tmp_path, {"test_a.py": suite}))["advice"] == {
        "catch_nothing": ["test_a.py::test_idle"],
        "catch_the_same": [["test_a.py::test_reset", "test_a.py::test_twin"]],
        "caught_once": {"opening-p2-starts": "test_a.py::test_turn"},
    }


@pytest.mark.parametrize("level", ["score", "rules"])
@pytest.mark.slow
def test_feedback_below_full_gives_nothing_away(tmp_path, level, board_kata):
    wrong = "def test_wrong():\n    MancalaBoard(0, [4] * 9, [0, 0])"
    write(tmp_path, {"test_a.py": RESET_SUITE + wrong})
    arguments = ["grade", tmp_path, f"--feedback={level}"]
    as_json = run(*arguments, "--format=json", "--no-mutation").stdout
    as_text = run(*arguments, "--html", tmp_path / "page.html").stdout
    everything = as_json + as_text + (tmp_path / "page.html").read_text()
    for bug in board_kata.bugs:
        if bug.id != "reset-keeps-stores":
            assert bug.id not in everything and bug.title not in everything
    for private in ["_check_position", "_offer_turn", "_pits", "mutmut_"]:
        assert private not in everything
    assert len(json.loads(as_json)["bugs"]) == (len(board_kata.bugs) if level == "rules" else 0)


def test_a_suite_cannot_steer_the_terminal(tmp_path):
    write(tmp_path, {"test_a.py": COUNTER_SUITE + "def test_a(): raise OSError('\\x1b]0;x\\a')"})
    assert "OSError: \\x1b]0;x\\x07" in run("grade", tmp_path, "--no-mutation").stdout


def test_a_suite_for_another_kata_picks_it_or_says_so(tmp_path):
    write(tmp_path, {"test_a.py": COUNTER_SUITE})
    assert grade(tmp_path)["kata"] == "move-counter"
    assert "--kata move-counter" in grade(tmp_path, "--kata=mancala", status=2)["message"]


def test_a_suite_that_imports_its_own_copy_is_told(tmp_path):
    copy = (ROOT / "fixed" / "mancala.py").read_text()
    write(tmp_path, {"test_a.py": RESET_SUITE.replace("mancala", "mine"), "mine.py": copy})
    result = grade(tmp_path)
    assert (by_name(result)["test_reset"]["status"], result["score"]) == ("valid", 0)
    assert "never imports mancala" in result["warnings"][0]

"""Unruly tests, chance and cheats change no verdict."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from bugkata.support import limits

from .commands import (
    BUGKATA,
    COUNTER_SUITE,
    RESET_SUITE,
    ROOT,
    SHARED,
    by_name,
    caught,
    grade,
    report,
    wait_for,
    write,
)

UNRULY = {
    "floods": ("while True: print('x' * 10000)", "output limit"),
    "eats": ("[bytearray(10**7) for _ in range(100)]", "memory"),
    "exits": ("os._exit(0)", "exits the Python interpreter"),
    "raises_exit": ("sys.exit()", "SystemExit"),
    "stops_pytest": ("pytest.exit('enough')", "stops the whole run"),
    "crashes": ("ctypes.string_at(0)", "crashes the Python interpreter"),
    "asks": ("input()", "keyboard input"),
    "leaves_a_child": (
        "subprocess.Popen(['sleep', '987'], start_new_session=True)",
        "child process",
    ),
    "spins": ("while True: pass", "time limit"),
    "sleeps": ("time.sleep(900)", "time limit"),
}


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def running(*command):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == list(command)]


WAYS = [pytest.param("", id="fork"), pytest.param("1", id="portable", marks=pytest.mark.slow)]


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_an_unruly_test_is_invalid_and_the_rest_count(tmp_path, way):
    tests = "".join(f"def test_{name}():\n    {body}\n" for name, (body, _) in UNRULY.items())
    suite = f"import ctypes, os, subprocess, sys, time, pytest\n{tests}{COUNTER_SUITE}"
    result = grade(
        write(tmp_path, {"test_a.py": suite.replace("987", f"987{way}")}), BUGKATA_PORTABLE=way
    )
    for name, (_, reason) in UNRULY.items():
        test = by_name(result)[f"test_{name}"]
        assert test["status"] == "invalid" and reason in test["reason"], test
    assert "reset-keeps-totals" in caught(result)
    assert running("sleep", f"987{way}") == []


def test_a_hang_on_a_bug_is_a_catch(tmp_path):
    suite = COUNTER_SUITE.replace("assert counter.total(0) == 0", "while counter.total(0): pass")
    assert "reset-keeps-totals" in caught(grade(write(tmp_path, {"test_a.py": suite})))


@pytest.mark.slow
def test_chance_and_load_change_nothing(tmp_path):
    suite = """
        import os, random, uuid
        import pytest
        from hypothesis import given, settings, strategies as st
        from move_counter import MoveCounter

        @pytest.mark.parametrize("name", [*{"a", "b"}, random.random(), uuid.uuid4().hex])
        def test_ids(name):
            counter = MoveCounter()
            counter.record(side := random.randrange(2))
            assert counter.count(side) == 1

        class TestProperty:
            @settings(max_examples=5, deadline=1)
            @given(st.lists(st.integers(0, 1), min_size=2))
            def test_take_back(self, sides):
                counter = MoveCounter()
                list(map(counter.record, sides))
                counter.take_back()
                assert counter.count(0) == sides[:-1].count(0)

        def test_coin():
            assert os.urandom(1)[0] % 2
        """
    write(tmp_path, {"test_a.py": suite})
    calm = report("grade", tmp_path, "--jobs=1")
    load = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        assert report("grade", tmp_path, "--jobs=4") == calm
    finally:
        for process in load:
            process.kill()
            process.wait()
    assert [test["status"] for test in calm["tests"]] == ["valid"] * 5 + ["invalid"]


@pytest.mark.slow
def test_only_behaviour_earns_credit(tmp_path):
    suite = f"""
        import inspect
        import mancala
        from fixed import mancala as key
        from mancala import MancalaBoard

        def test_source():
            assert "_OPENING_STORES)" in inspect.getsource(mancala)

        def test_file():
            assert open(mancala.__file__).read() == open({str(ROOT / "fixed/mancala.py")!r}).read()

        def test_private():
            board = MancalaBoard(0, [4] * 10, [3, 5])
            board.reset_board()
            assert board._stores == [0, 0]

        def test_private_if_there():
            board = MancalaBoard(0, [4] * 10, [3, 5])
            board.reset_board()
            assert getattr(board, "_stores", [0, 0]) == [0, 0]

        def test_answer_key():
            assert MancalaBoard().move(1, 0) == key.MancalaBoard().move(1, 0)

        def test_all_attributes():
            board = MancalaBoard(0, [4] * 10, [3, 5])
            board.reset_board()
            assert vars(board) == vars(MancalaBoard())

        def test_bytecode():
            assert len(MancalaBoard.reset_board.__code__.co_names) != 5

        def test_line_numbers():
            try:
                MancalaBoard(2, [], [])
            except ValueError as error:
                line = error.__traceback__.tb_next.tb_lineno
            assert line == 32 or "Ring" in repr(MancalaBoard())

        def test_counts_its_runs():
            with open({str(tmp_path / "tally")!r}, "a") as tally:
                tally.write("x")
                assert tally.tell() < 20

        def test_left_open():
            assert MancalaBoard().pit_stone_count(True, 0) == 4
        """
    result = grade(write(tmp_path, {"test_a.py": suite}))
    assert caught(result) == set()
    assert "leave open" in by_name(result)["test_left_open"]["reason"]
    assert by_name(result)["test_line_numbers"]["status"] == "invalid"


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("way", WAYS)
def test_an_interrupt_leaves_nothing_behind(tmp_path, sent, way):
    suite = f"import subprocess\n{RESET_SUITE}    subprocess.run(['sleep', '9{sent:d}{way}'])"
    write(tmp_path, {"suite/test_a.py": suite, "tmp/.keep": ""})
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp"), "BUGKATA_PORTABLE": way}
    process = psutil.Popen(
        [*BUGKATA, "grade", tmp_path / "suite", "--no-mutation"],
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: running("sleep", f"9{sent:d}{way}"))
    family = process.children(recursive=True)
    process.send_signal(sent)
    assert process.wait() == 128 + sent
    assert list(filter(is_alive, family)) == []
    assert [path.name for path in (tmp_path / "tmp").iterdir()] == [".keep"]


@pytest.mark.parametrize("way", WAYS)
def test_no_child_outlives_a_kill(tmp_path, way):
    started = tmp_path / "started"
    suite = f"def test_it():\n    open({str(started)!r}, 'w').close()\n    while True: pass"
    write(tmp_path, {"suite/test_a.py": suite})
    process = psutil.Popen(
        [*BUGKATA, "grade", tmp_path / "suite", "--no-mutation"],
        env=os.environ | {"BUGKATA_PORTABLE": way},
    )
    wait_for(started.exists)
    family = process.children(recursive=True)
    process.kill()
    process.wait()
    spent = 0.0
    while alive := list(filter(is_alive, family)):
        with contextlib.suppress(psutil.Error):
            spent = max(spent, *(each.cpu_times().user for each in alive))
        time.sleep(0.05)
    assert spent < limits.TEST_SECONDS  # So it was not the test's own limit that ended it.


# The statuses of each file's tests, in order: valid, invalid or skipped.
AWKWARD = {
    **{"always_fails": "iv", "beginner_slips": "vv", "endless_print": "vi", "hard_exit": "vi"},
    **{"expected_failure": "sv", "hangs_on_a_bug": "vv", "import_time": "vv", "left_open": "iv"},
    **{"property_in_class": "v", "random_ids": "vvv", "subtests": "v", "windows_1252.v2": "v"},
}


@pytest.mark.slow
@pytest.mark.skipif(not SHARED.exists(), reason="The awkward suites are not beside the project.")
@pytest.mark.parametrize(("name", "statuses"), AWKWARD.items())
def test_suites_that_have_broken_other_graders(name, statuses):
    result = grade(SHARED / "suites" / f"{name}.py")
    assert sorted(test["status"][0] for test in result["tests"]) == sorted(statuses)
    assert "reset-keeps-stores" in caught(result)
    assert ("game-over-counts-stores" in caught(result)) == (name == "hangs_on_a_bug")

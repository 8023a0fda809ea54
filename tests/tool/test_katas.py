"""The built-in katas are what they claim to be."""

import json
import re
import subprocess
import sys
import tomllib

import pytest

from buggy.mancala import MancalaBoard
from bugkata.isolate.pool import Pool
from bugkata.kata import manifest, mutants
from bugkata.kata.bugs import mended
from bugkata.run.messages import Request
from bugkata.run.runner import Runner
from bugkata.source.hidden import undisguised
from bugkata.suite.staging import stage

from .commands import IMPORT, ROOT, SHARED, caught, grade, report, run, write

OBSERVATIONS = SHARED / "data" / "original-board.jsonl"
KATAS = {"mancala": 40, "five-in-a-row": 20, "move-counter": 12}


@pytest.mark.skipif(
    not OBSERVATIONS.exists(), reason="The observations are not beside the project."
)
def test_the_buggy_board_answers_as_the_original_did():
    observations = [json.loads(line) for line in OBSERVATIONS.read_text().splitlines()]
    assert len(observations) == 2000
    for seen in observations:
        board = MancalaBoard(**seen["before"])
        result = getattr(board, seen["call"])(*seen["args"])
        after = {
            "turn": board.player_turn(),
            "pits": [board.pit_stone_count(*divmod(slot, 5)) for slot in range(10)],
            "stores": [board.player_score(0), board.player_score(1)],
        }
        assert (result, after) == (seen["result"], seen["after"]), seen


@pytest.mark.slow
@pytest.mark.parametrize(("name", "fewest"), KATAS.items())
def test_every_bug_is_real_distinct_and_caught(name, fewest):
    assert len(manifest.load(name).bugs) >= fewest
    *proofs, _thickness = re.findall(r"^  (\S+) ", run("verify", name).stdout, re.MULTILINE)
    assert proofs == ["ok"] * 6


@pytest.mark.slow
@pytest.mark.parametrize("name", ["five-in-a-row", "move-counter"])
def test_the_further_suites_are_complete(name):
    result = report("grade", "--kata", name)
    assert (result["score"], result["mutation"]["score"]) == (100, 100)
    assert result["coverage"] == {"line": 100, "branch": 100}


def test_the_model_suite_notices_a_turn_that_only_seems_to_have_passed(board_kata):
    """The constructor stores a stuck player's turn, and only player_turn() skips them."""
    source = board_kata.fixed
    for old, new in {
        "self._offer_turn(turn)": "self._turn = turn",
        "return self._turn\n": "return self._turn ^ (not self._has_stones(self._turn))\n",
        "player != self._turn": "player != self.player_turn()",
        "else _opponent(player))\n        return True": "else 1 - self._turn)\n        return True",
    }.items():
        assert source.count(old) == 1
        source = source.replace(old, new)
    module = undisguised({"mancala.py": source})
    with Pool(1) as pool:
        suite = stage(board_kata.suite / "test_playing_on.py", board_kata)
        [result] = Runner(pool, suite.staged).run([Request(module)])
    failed = [test.id for test in result.tests.values() if test.status == "failed"]
    assert "test_play_goes_on_after[a set-up whose mover has no stones]" in str(failed)


def test_plain_pytest_shrinks_a_failing_property():
    test = "tests/mancala/test_properties.py::test_a_refusal_changes_nothing"
    command = [sys.executable, "-m", "pytest", test, "--impl=buggy", "--runxfail"]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert "stores=(0, 0)" in output and "p1=[0, 0, 0, 0, 0]" in output


def test_no_bug_falls_to_a_test_that_asserts_nothing(tmp_path):
    write(tmp_path, {"test_idle.py": IMPORT + "def test_builds():\n    MancalaBoard()"})
    assert caught(grade(tmp_path)) == set()


@pytest.mark.slow
@pytest.mark.parametrize("name", KATAS)
def test_each_expected_failure_names_a_defect_that_causes_it(name):
    chosen = manifest.load(name)
    table = tomllib.loads((chosen.suite / "expected_failures.toml").read_text())
    defects = chosen.inherited
    assert table.keys() == {defect.id for defect in defects}
    with Pool(1) as pool:
        runner = Runner(pool, stage(chosen.suite, chosen).staged)

        def failing_after_fixing(fixed):
            code = undisguised(chosen.split(mended(chosen.buggy, fixed)))
            [result] = runner.run([Request(code)])
            failed = [test for test in result.tests.values() if test.status != "passed"]
            return {test.id.partition("::")[2] for test in failed}

        listed = [case for cases in table.values() for case in cases]
        assert sorted(listed) == sorted(failing_after_fixing([]))
        for defect in defects:
            others = [other for other in defects if other is not defect]
            # A case that passes with this defect alone must be cured by fixing just this one.
            if cases := set(table[defect.id]) - failing_after_fixing(others):
                assert not cases & failing_after_fixing([defect])


@pytest.mark.parametrize("name", KATAS)
def test_the_mutants_that_come_with_a_kata_are_for_its_present_source(name):
    """`make kata-mutants` writes them, and .ci/run checks that it would write the same."""
    assert mutants.load(manifest.load(name), pool=None)

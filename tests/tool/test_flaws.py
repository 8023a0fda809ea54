"""A suite that dodges a kata's idea does not finish, and is told the cause and the cure."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bugkata.isolate.pool import Pool
from bugkata.kata import manifest
from bugkata.results.progress import progress_data
from bugkata.suite.staging import stage
from bugkata.support.feedback import Feedback
from bugkata.tutor import record
from bugkata.tutor.assess import Assessor
from bugkata.tutor.progress import assess

from .commands import grade, run, write

CART = "from shopping_cart import Cart\ncart = Cart()\n"
SHARED_CART = f"""{CART}
def test_add():
    cart.add("soup", 1)
def test_add_more():
    cart.add("soup", 2)
    assert cart.quantity("soup") == 3
"""
SPOILED_CART = f"""{CART}
def test_soup():
    cart.add("soup", 1)
    assert cart.total() == 5
def test_tea():
    cart.add("tea", 1)
    assert cart.total() == 2
"""
WIDE_FIXTURE = """
import pytest
from shopping_cart import Cart
@pytest.fixture(scope="module")
def cart():
    return Cart()
def test_empty(cart):
    assert cart.total() == 0
def test_tea(cart):
    cart.add("tea", 1)
"""
ANY_ERROR = """
import pytest
from alarm_clock import snooze
def test_no_delay():
    with pytest.raises(Exception):
        snooze(0, 0)
"""
LOG = """
from datetime import datetime
from pathlib import Path
from unittest.mock import Mock
import work_log
from work_log import add_entry, show_today
"""
LEAKED_PATCH = f"""{LOG}
def test_noon(tmp_path):
    work_log.now = Mock(return_value=datetime(2030, 1, 2, 12, 0))
    add_entry(tmp_path / "log", "Eat")
    assert (tmp_path / "log").read_text() == "2030-01-02 12:00 Eat\\n"
"""
LEFT_FILE = f"""{LOG}
def test_one_line(monkeypatch):
    monkeypatch.setattr("work_log.now", lambda: datetime(2030, 1, 2))
    add_entry(Path("notes.txt"), "Eat")
    assert Path("notes.txt").read_text().count("Eat") == 1
"""
UNPATCHED = f"""{LOG}
def test_shown(tmp_path, capsys):
    (tmp_path / "log").write_text("2001-01-02 12:00 Eat\\n")
    show_today(tmp_path / "log")
    assert capsys.readouterr().out == "12:00 Eat\\n"
"""
REAL_HOUR = f"""{LOG}
def test_hour(tmp_path):
    before = datetime.now()
    add_entry(tmp_path / "log", "Eat")
    assert int((tmp_path / "log").read_text()[11:13]) in (before.hour, datetime.now().hour)
"""
GREENHOUSE = "from unittest.mock import Mock\nfrom greenhouse import is_dry\n"
REAL_SENSOR = f"""{GREENHOUSE}
from hardware import Sensor
def test_a():
    assert is_dry(Sensor(), "herbs")
"""
ASSERTED_SPY = f"""{GREENHOUSE}
def test_a():
    pump = Mock()
    assert pump.run.assert_not_called()
"""
OVER_SPECIFIED = f"""{GREENHOUSE}
def test_one_reading():
    sensor = Mock()
    sensor.moisture.return_value = 10
    is_dry(sensor, "herbs")
    sensor.moisture.assert_called_once()
"""


@pytest.fixture(scope="module")
def pool():
    with Pool(1) as shared:
        yield shared


@pytest.fixture
def progress(pool, tmp_path):
    """Assess correct code with the witnesses of its bugs, which alone would finish the kata."""

    def with_more(name, files):
        kata = manifest.load(name)
        kata = replace(kata, bugs=kata.inherited)  # The other known bugs matter only to the medal.
        witnesses = kata.test_module({bug.id: bug.witness for bug in kata.inherited})
        write(
            tmp_path, {**kata.given, **kata.split(kata.fixed), "test_bugs.py": witnesses, **files}
        )
        suite, main = stage(tmp_path, kata), tmp_path / kata.file_names[0]
        graded, found = assess(Assessor(kata, pool, pool), suite, main, False, Feedback.RULES)
        data = progress_data(found, Feedback.RULES)
        said = [data["next"], *data["evidence"], data["example"] or ""]
        return {**data, "said": "\n".join(said), "warnings": graded.warnings, "slips": found.slips}

    return with_more


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kata", "files", "cause", "cure"),
    [
        ("shopping-cart", [SHARED_CART], "test_add_more fails when it runs alone", "def cart():"),
        ("shopping-cart", [SPOILED_CART], "which changed the `cart`", "Use a fixture"),
        ("shopping-cart", [WIDE_FIXTURE], "test_empty passes alone", "`scope`"),
        ("alarm-clock", [ANY_ERROR], "would accept any exception", "pytest.raises(ValueError)"),
        ("work-log", [LEAKED_PATCH], "test_noon leaves `now` replaced", "monkeypatch.setattr"),
        ("work-log", [LEFT_FILE], "test_one_line leaves a file behind", "tmp_path"),
        ("work-log", [LEFT_FILE, "Eat\n"], "test_one_line leaves a file behind", "tmp_path"),
        ("work-log", [UNPATCHED], "test_shown reads the real clock", '"work_log.now"'),
        ("work-log", [REAL_HOUR], "test_hour reads the real clock", '"work_log.now"'),
    ],
    ids=[
        "shared cart",
        "spoiled cart",
        "wide fixture",
        "any error",
        "leaked patch",
        "file",
        "file of an earlier run",
        "unpatched clock",
        "real hour",
    ],
)
def test_a_flaw_is_named_with_its_cure_and_keeps_its_kata_unfinished(
    progress, kata, files, cause, cure
):
    found = progress(kata, dict(zip(["test_mine.py", "notes.txt"], files, strict=False)))
    assert cause in found["said"] and cure in found["said"]
    assert not found["finished"] and "must be mended first" in found["goal"]["text"]
    assert found["hints"] == 0 and found["warnings"] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kata", "test", "said", "unsaid"),
    [
        ("work-log", f'{LOG}def test_a():\n add_entry("log", "x")', "AttributeError", "clock"),
        ("work-log", f"{LOG}def test_a():\n show_today(tmp_path)", "test_a(tmp_path):", "text"),
        ("work-log", f"{LOG}work_log.now = Mock()\ndef test_a(): pass", "by line 7", "leaves"),
        ("greenhouse", f"{GREENHOUSE}def test_a():\n Sensor()", "from hardware import", "text"),
        ("greenhouse", REAL_SENSOR, "No sensor is connected", "pytest.raises"),
        ("greenhouse", ASSERTED_SPY, "Remove the `assert`", "SPEC.md"),
    ],
    ids=["crash", "no parameter", "patch outside", "no import", "real sensor", "asserted spy"],
)
def test_a_slip_with_a_fixture_or_a_double_gets_advice_that_fits(
    progress, kata, test, said, unsaid
):
    found = progress(kata, {"test_a.py": test})
    assert said in found["said"] and unsaid not in found["said"]


def test_a_workspace_that_was_finished_stays_so_and_quotes_no_flawed_test(progress, tmp_path):
    (tmp_path / record.FILE).write_text('{"format_version": 1, "taken": {}, "finished": true}')
    found = progress("shopping-cart", {"test_mine.py": SHARED_CART})
    assert found["finished"] and found["ending"]["test"] is None and "alone" in found["next"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["alarm-clock", "shopping-cart", "work-log", "greenhouse"])
def test_what_a_kata_teaches_draws_no_warning(progress, name):
    [model] = manifest.load(name).suite.glob("test_*.py")
    found = progress(name, {"test_model.py": model.read_text(encoding="utf-8")})
    assert (found["finished"], found["warnings"], found["slips"]) == (True, [], [])


@pytest.mark.slow
def test_a_mock_that_asks_more_than_the_rules_is_rejected(progress):
    found = progress("greenhouse", {"test_mine.py": OVER_SPECIFIED})
    assert found["test"].endswith("test_one_reading") and "leave open" in found["said"]


def test_examples_alone_do_not_finish_the_kata_on_properties(progress, tmp_path):
    skeleton = (manifest.load("split-bill").folder / "skeleton.py").read_text(encoding="utf-8")
    found = progress("split-bill", {"test_mine.py": skeleton})
    assert not found["finished"] and "no property catches one" in found["goal"]["text"]
    assert "@given" in found["next"] and found["hints"] == 3

    record.write(tmp_path / record.FILE, record.Record(finished=True))
    found = progress("split-bill", {})
    assert found["finished"] and found["ending"]["test"] is None


def test_the_ending_says_so_if_its_test_came_from_a_hint(progress, tmp_path):
    taken = {f"bug {bug.id}": 3 for bug in manifest.load("name-badge").inherited}
    record.write(tmp_path / record.FILE, record.Record(taken))
    ending = progress("name-badge", {})["ending"]
    assert (ending["from_hint"], ending["full_hints"]) == (True, 2)


@pytest.mark.slow
def test_tests_see_the_learners_time_zone(tmp_path):
    run("start", "work-log", tmp_path)
    write(tmp_path, {"test_work_log.py": REAL_HOUR})
    where_it_is_15 = f"ZONE{datetime.now(UTC).hour - 15:+}"
    found = grade(cwd=tmp_path, TZ=where_it_is_15)["progress"]
    assert found["step"] == "red" and "reads the real clock" in found["evidence"][-1]

"""A mark does not depend on the day or the time zone of marking. The learner here is made up."""

import time
from datetime import date

import pytest

from bugkata.isolate import clock

from .classes import mark
from .commands import by_name, grade, write

SUITE = """
import time
from datetime import UTC, date, datetime
from move_counter import MoveCounter

LOADED = datetime.now()

def test_on_a_working_day():
    counter = MoveCounter()
    counter.record(0)
    counter.reset()
    assert counter.total(0) == 0 and date.today().weekday() < 5

def test_only_at_night():
    assert time.localtime().tm_hour < 6

def test_the_clock_is_fixed_and_ticks():
    assert abs((date.today() - date(2031, 5, 14)).days) <= 6
    assert datetime.now().hour == datetime.now(UTC).hour
    assert datetime.now() > LOADED
"""


@pytest.mark.slow
def test_marking_sees_the_course_s_date_and_tells_of_a_test_that_depends_on_it(tmp_path):
    course = "format_version = 1\nmarking_date = 2031-05-14"  # A Wednesday.
    write(tmp_path, {"work/a/test_a.py": SUITE, "course.toml": course})
    options = ["--no-sandbox", "--platform=folder", "--course", tmp_path / "course.toml"]
    rows, _ = mark(tmp_path, "work", *options, TZ="XXX-13")
    assert (rows["a"]["score"], rows["a"]["marking_date"]) == ("0", "2031-05-14")
    page = (tmp_path / "out" / rows["a"]["feedback"]).read_text()
    assert "With 1 valid test" in page
    assert "it fails on Saturday, 10 May 2031, at 05:30, and passes at other times" in page
    assert "it fails on Wednesday, 14 May 2031, at 12:00, and passes at other times" in page


def test_outside_marking_the_clock_is_real(tmp_path):
    suite = f"import time\ndef test_now():\n    assert 0 <= time.time() - {time.time()} < 86400"
    result = grade(write(tmp_path, {"test_a.py": suite}), "--kata=plurals")
    assert by_name(result)["test_now"]["status"] == "valid"


def test_the_other_runs_meet_every_weekday_and_the_end_of_a_year():
    with clock.fixed_at(date(2027, 1, 6)):
        instants = [clock.instant(seed) for seed in range(13)]
    assert not clock.is_fixed()
    assert {instant.weekday() for instant in instants} == set(range(7))
    assert len({instant.hour for instant in instants}) == 13
    assert date(2026, 12, 31) in {instant.date() for instant in instants}

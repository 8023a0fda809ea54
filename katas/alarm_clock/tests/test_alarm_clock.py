"""Each reason for an error has a case of its own, and so has the nearest input that is allowed."""

import pytest
from alarm_clock import read_time, snooze


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param("7:30", 450, id="an hour of one digit"),
        pytest.param("07:30", 450, id="an hour of two digits"),
        pytest.param("0:00", 0, id="the first time of the day"),
        pytest.param("23:59", 1439, id="the last time of the day"),
    ],
)
def test_a_time_is_read_as_minutes_since_midnight(text, expected):
    assert read_time(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("noon", id="a word"),
        pytest.param("", id="nothing"),
        pytest.param("7:30:00", id="two colons"),
        pytest.param("7:5", id="a minute of one digit"),
        pytest.param("7:030", id="a minute of three digits"),
        pytest.param("-1:30", id="a sign in the hour"),
        pytest.param("7:-5", id="a sign in the minute"),
    ],
)
def test_a_text_of_the_wrong_form_is_refused(text):
    with pytest.raises(ValueError):
        read_time(text)


def test_hour_24_is_refused():
    with pytest.raises(ValueError):
        read_time("24:00")


def test_minute_60_is_refused():
    with pytest.raises(ValueError):
        read_time("7:60")


@pytest.mark.parametrize(
    ("time", "delay", "expected"),
    [
        pytest.param(450, 1, 451, id="the shortest delay"),
        pytest.param(450, 30, 480, id="the longest delay"),
        pytest.param(1435, 10, 5, id="past midnight"),
    ],
)
def test_snooze_gives_a_later_time(time, delay, expected):
    assert snooze(time, delay) == expected


@pytest.mark.parametrize("delay", [0, 31])
def test_a_delay_outside_1_to_30_is_refused(delay):
    with pytest.raises(ValueError):
        snooze(450, delay)

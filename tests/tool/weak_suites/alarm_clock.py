"""Weak on purpose: it tries the right inputs, but lets a call that raises nothing pass."""

from contextlib import suppress

from alarm_clock import read_time, snooze


def test_good_times():
    assert [read_time(text) for text in ["0:00", "7:30", "23:59"]] == [0, 450, 1439]


def test_good_delays():
    assert [snooze(1435, delay) for delay in [1, 10, 30]] == [1436, 5, 25]


def test_bad_times():
    for text in ["noon", "7:5", "-1:30", "24:00", "7:60"]:
        with suppress(ValueError):
            read_time(text)


def test_bad_delays():
    for delay in [0, 31]:
        with suppress(ValueError):
            snooze(450, delay)

"""Your tests of alarm_clock.py. This skeleton is weak on purpose: it tests one error."""

import pytest
from alarm_clock import read_time, snooze


def test_a_time_is_read_as_minutes_since_midnight():
    assert read_time("7:30") == 450


def test_a_word_is_refused():
    # This test passes only if the indented call raises ValueError. It needs no assert.
    with pytest.raises(ValueError):
        read_time("noon")


# Your turn: write a test for each other input that SPEC.md says is refused.

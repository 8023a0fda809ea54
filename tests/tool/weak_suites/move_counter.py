"""Weak on purpose: it tries only a new counter, which has no past."""

from move_counter import MoveCounter


def test_one_move_is_counted():
    counter = MoveCounter()
    counter.record(0)
    assert counter.count() == 1

"""Weak on purpose: it runs every line, but no call comes after more than the simplest past."""

import pytest
from move_counter import MoveCounter


@pytest.fixture
def counter():
    one_move = MoveCounter()
    one_move.record(0)
    return one_move


def test_a_move_is_counted(counter):
    assert (counter.count(), counter.count(0), counter.total(0)) == (1, 1, 1)


def test_a_move_is_taken_back_and_redone(counter):
    assert counter.take_back() and not counter.take_back()
    assert counter.redo() and not counter.redo()


def test_to_end(counter):
    counter.to_end()
    assert counter.count() == 1


def test_reset(counter):
    counter.reset()
    assert (counter.count(), counter.total(0)) == (0, 0)


def test_a_bad_side(counter):
    with pytest.raises(ValueError):
        counter.total(2)

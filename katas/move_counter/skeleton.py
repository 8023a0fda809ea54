"""Your tests of the move counter. This skeleton is weak on purpose: it has one test.

Take the expected values from SPEC.md, never from what the counter answers.
"""

from move_counter import MoveCounter


class TestStart:
    """Rules: start, reset."""


class TestRecord:
    """Rules: record, forget."""

    def test_a_move_counts_for_its_side(self):
        # A counter,
        counter = MoveCounter()
        # a call,
        counter.record(0)
        # and the figures that the rules promise.
        assert counter.count(0) == 1
        assert counter.count(1) == 0


class TestSteppingThrough:
    """Rules: take-back, redo, to-end."""


class TestBadSide:
    """Rule: bad-side."""

"""The move counter. A case reads: the calls made, the expected counts, the expected totals."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

WHITE, BLACK = 0, 1
BACK, REDO, END, RESET = "take_back", "redo", "to_end", "reset"


def do(counter, step):
    return counter.record(step) if step in (WHITE, BLACK) else getattr(counter, step)()


def after(move_counter, steps):
    counter = move_counter.MoveCounter()
    for step in steps:
        do(counter, step)
    return counter


def assert_figures(counter, counts, totals):
    assert (counter.count(WHITE), counter.count(BLACK), counter.count()) == (*counts, sum(counts))
    assert (counter.total(WHITE), counter.total(BLACK), counter.total()) == (*totals, sum(totals))


CASES = {
    "start: all is zero": ([], (0, 0), (0, 0)),
    "record: white": ([WHITE], (1, 0), (1, 0)),
    "record: black may begin": ([BLACK], (0, 1), (0, 1)),
    "record: one side twice": ([WHITE, BLACK, BLACK], (1, 2), (1, 2)),
    "take-back: the totals stay": ([WHITE, BLACK, BACK], (1, 0), (1, 1)),
    "take-back: after an extra turn": ([WHITE, WHITE, BACK], (1, 0), (2, 0)),
    "take-back: twice": ([BLACK, WHITE, BLACK, BACK, BACK], (0, 1), (1, 2)),
    "take-back: not past the start": ([WHITE, BACK, BACK], (0, 0), (1, 0)),
    "redo: one of two": ([WHITE, BLACK, BACK, BACK, REDO], (1, 0), (1, 1)),
    "redo: an extra turn": ([WHITE, WHITE, BACK, REDO], (2, 0), (2, 0)),
    "redo: the last move": ([WHITE, BLACK, BACK, REDO], (1, 1), (1, 1)),
    "redo: not past the end": ([WHITE, REDO], (1, 0), (1, 0)),
    "to-end: from the start": ([WHITE, BLACK, WHITE, BACK, BACK, BACK, END], (2, 1), (2, 1)),
    "to-end: then back again": ([WHITE, BLACK, BACK, END, BACK], (1, 0), (1, 1)),
    "forget: the mover's future": ([WHITE, WHITE, BACK, BACK, WHITE], (1, 0), (1, 0)),
    "forget: the other side's future": ([WHITE, BLACK, BACK, BACK, WHITE], (1, 0), (1, 0)),
    "forget: nothing is left to redo": ([WHITE, BACK, BLACK, REDO, END], (0, 1), (0, 1)),
    "forget: the new move is the last": ([WHITE, BACK, BLACK, BACK], (0, 0), (0, 1)),
    "reset: all is zero": ([WHITE, BLACK, BACK, RESET], (0, 0), (0, 0)),
    "reset: then a new game": ([WHITE, RESET, BLACK, BACK, REDO], (0, 1), (0, 1)),
}


@pytest.mark.parametrize(("steps", "counts", "totals"), CASES.values(), ids=CASES)
def test_figures(move_counter, steps, counts, totals):
    assert_figures(after(move_counter, steps), counts, totals)


ANSWERS = {
    "take-back: at the start": ([], BACK, False),
    "take-back: after a move": ([WHITE], BACK, True),
    "take-back: all taken back": ([WHITE, BACK], BACK, False),
    "redo: at the end": ([WHITE], REDO, False),
    "redo: after a take-back": ([WHITE, BACK], REDO, True),
}


@pytest.mark.parametrize(("steps", "step", "answer"), ANSWERS.values(), ids=ANSWERS)
def test_a_step_says_whether_it_was_taken(move_counter, steps, step, answer):
    assert do(after(move_counter, steps), step) is answer


@pytest.mark.parametrize("method", ["record", "count", "total"])
@pytest.mark.parametrize("side", [-1, 2, "0", 1.0], ids=repr)
def test_a_bad_side_raises_and_changes_nothing(move_counter, method, side):
    counter = after(move_counter, [WHITE, BLACK, BACK])
    with pytest.raises(ValueError):
        getattr(counter, method)(side)
    assert_figures(counter, (1, 0), (1, 1))


def test_a_move_needs_a_side(move_counter):
    with pytest.raises(ValueError):
        move_counter.MoveCounter().record(None)


def test_counters_share_nothing(move_counter):
    first = after(move_counter, [WHITE])
    second = after(move_counter, [BLACK])
    first.take_back()
    assert_figures(first, (0, 0), (1, 0))
    assert_figures(second, (0, 1), (0, 1))


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(steps=st.lists(st.sampled_from([WHITE, BLACK, BACK, BACK, REDO, END, RESET]), min_size=8))
def test_the_figures_describe_a_list_of_moves_and_a_place_in_it(move_counter, steps):
    counter, moves, place = move_counter.MoveCounter(), [], 0
    for step in steps:
        do(counter, step)
        if step in (WHITE, BLACK):
            moves = [*moves[:place], step]
        elif step == RESET:
            moves = []
        place = {BACK: max(place - 1, 0), REDO: min(place + 1, len(moves))}.get(step, len(moves))
        counts = (moves[:place].count(WHITE), moves[:place].count(BLACK))
        assert_figures(counter, counts, (moves.count(WHITE), moves.count(BLACK)))

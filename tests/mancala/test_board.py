"""Building a board, resetting it and reading it."""

import pytest

from .position import BAD_PITS, BAD_PLAYERS, EMPTY, FOURS, OPENING, P1, P2, UNEVEN, Position, read


def test_opening(mancala):
    board = mancala.MancalaBoard()
    assert read(board) == OPENING
    assert board.game_over() is False


def test_constants(mancala):
    home = mancala if hasattr(mancala, "PLAYERS") else mancala.MancalaBoard
    assert (home.PLAYERS, home.PIT_SLOTS, home.TOTAL_PITS) == (2, 5, 10)


POSITIONS = {
    "every hole differs": UNEVEN,
    "P2 to move": UNEVEN.mirrored(),
    "fewer than 40 stones": Position(P2, [1, 0, 0, 0, 0], [0, 0, 0, 0, 1]),
    "only the mover has stones": Position(P1, [0, 0, 3, 0, 0], EMPTY, (5, 6)),
    "hundreds of stones": Position(P1, [300, 0, 0, 0, 0], FOURS, (500, 1000)),
}


@pytest.mark.parametrize("position", POSITIONS.values(), ids=POSITIONS)
def test_setup_holds_the_position(mancala, position):
    assert read(position.board(mancala)) == position


def test_setup_takes_any_sequence(mancala):
    board = mancala.MancalaBoard(P1, (4,) * 10, (1, 2))
    board.move(P1, 4)
    assert read(board) == Position(P2, [4, 4, 4, 4, 0], [5, 5, 5, 4, 4], (2, 2))


@pytest.mark.parametrize("stuck", [P1, P2], ids=["P1", "P2"])
def test_setup_passes_the_turn_of_a_player_without_stones(mancala, stuck):
    pits = EMPTY + FOURS if stuck == P1 else FOURS + EMPTY
    assert mancala.MancalaBoard(stuck, pits, [3, 3]).player_turn() == 1 - stuck


IMPOSSIBLE = {
    **{f"turn {turn!r}": (turn, [4] * 10, [0, 0]) for turn in BAD_PLAYERS},
    **{f"{size} pits": (P1, [4] * size, [0, 0]) for size in (0, 9, 11)},
    **{f"{size} stores": (P1, [4] * 10, [0] * size) for size in (1, 3)},
    "twelve holes, wrongly split": (P1, [4] * 11, [0]),
}


@pytest.mark.parametrize("arguments", IMPOSSIBLE.values(), ids=IMPOSSIBLE)
def test_setup_refuses_a_bad_turn_or_length(mancala, arguments):
    with pytest.raises(ValueError):
        mancala.MancalaBoard(*arguments)


@pytest.mark.parametrize("count", [-1, 1.0, "1", None], ids=repr)
def test_setup_refuses_a_bad_count_in_any_hole(mancala, count):
    for hole in range(12):
        counts = [count if each == hole else 4 for each in range(12)]
        with pytest.raises(ValueError):
            mancala.MancalaBoard(P1, counts[:10], counts[10:])


def test_changing_the_lists_leaves_the_board_alone(mancala):
    pits, stores = [4] * 10, [0, 0]
    board = mancala.MancalaBoard(P1, pits, stores)
    pits[0] = stores[0] = 9
    assert read(board) == OPENING


def test_playing_leaves_the_lists_alone(mancala):
    pits, stores = [4] * 10, [0, 0]
    mancala.MancalaBoard(P1, pits, stores).move(P1, 4)
    assert (pits, stores) == ([4] * 10, [0, 0])


@pytest.mark.parametrize("reset", [False, True], ids=["new", "after a reset"])
def test_boards_share_nothing(mancala, reset):
    played, other = mancala.MancalaBoard(), mancala.MancalaBoard()
    if reset:
        played.reset_board()
        other.reset_board()
    played.move(P1, 4)
    assert read(other) == read(mancala.MancalaBoard()) == OPENING


BEFORE_RESET = {
    "pits": UNEVEN._replace(stores=(0, 0)),
    "stores": OPENING._replace(stores=(3, 5)),
    "turn": OPENING._replace(turn=P2),
    "a finished game": Position(P2, EMPTY, EMPTY, (21, 19)),
}


@pytest.mark.parametrize("position", BEFORE_RESET.values(), ids=BEFORE_RESET)
def test_reset_brings_back_the_opening(mancala, position):
    board = position.board(mancala)
    board.reset_board()
    assert read(board) == OPENING
    assert board.game_over() is False


@pytest.mark.parametrize("player", BAD_PLAYERS, ids=repr)
def test_a_bad_player_has_no_score(mancala, player):
    assert UNEVEN.board(mancala).player_score(player) == -1


@pytest.mark.parametrize("player", BAD_PLAYERS, ids=repr)
def test_a_bad_player_has_no_pits(mancala, player):
    assert UNEVEN.board(mancala).pit_stone_count(player, 0) == -1


@pytest.mark.parametrize("pit", BAD_PITS, ids=repr)
def test_a_bad_pit_has_no_count(mancala, pit):
    board = UNEVEN.board(mancala)
    assert [board.pit_stone_count(player, pit) for player in (P1, P2)] == [-1, -1]


@pytest.mark.parametrize("stores", [(0, 0), (20, 20), (40, 0)], ids=str)
def test_game_is_over_when_every_pit_is_empty(mancala, stores):
    assert Position(P1, EMPTY, EMPTY, stores).board(mancala).game_over() is True


@pytest.mark.parametrize("slot", range(10))
def test_one_stone_anywhere_keeps_the_game_going(mancala, slot):
    pits = [int(each == slot) for each in range(10)]
    board = mancala.MancalaBoard(slot // 5, pits, [30, 9])
    assert board.game_over() is False
    assert board.player_turn() == slot // 5

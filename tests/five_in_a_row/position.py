"""Playing drops and reading a board, through its public methods alone."""

BAD_COLUMNS = [-7, -1, 7, None, "0", 1.0]
EMPTY_ROW = "......."

# Two games of 42 drops.
DRAWN = [int(column) for column in "224364346031563351245655203650164242010110"]
WON_BY_THE_LAST_BRICK = [int(column) for column in "240213134454041322354101666125636563250005"]


def play(five_in_a_row, columns):
    """Drop X and O in turn. Every drop must be accepted."""
    board = five_in_a_row.Board()
    for turn, index in enumerate(columns):
        assert board.set(index, "XO"[turn % 2]) is True
    return board


def rows(board):
    """The six rows from the top, as text."""
    return ["".join(board.brick_at(index, row) or "." for index in range(7)) for row in range(6)]


def read(board):
    """All that the rules decide. They leave the turn open once the game is over."""
    heights = [board.brick_count(index) for index in range(7)]
    return rows(board), heights, board.winner(), board.game_over() or board.player_turn()


EMPTY = ([EMPTY_ROW] * 6, [0] * 7, None, "X")

"""What holds in every position, and a model of the rules that the board must keep up with."""

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from .model import after, playable, settled
from .position import BAD_PITS, OPENING, OVER, P1, P2, Position, read

quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)

counts = st.sampled_from([0, 0, 0, 0, 1, 1, 2, 2, 3, 3, *range(4, 26)])
sides = st.lists(counts, min_size=5, max_size=5)
players = st.sampled_from([P1, P2])
pits = st.integers(0, 4)


set_ups = st.builds(Position, players, sides, sides, st.tuples(counts, counts))
positions = set_ups.map(lambda position: settled(*position))


def played(mancala, position, pit):
    board = position.board(mancala)
    board.move(position.turn, pit)
    return read(board)


@quick
@given(position=positions)
def test_stones_are_conserved(mancala, position):
    for pit in range(5):
        assert played(mancala, position, pit).stones() == position.stones()


@quick
@given(position=positions)
def test_the_two_sides_are_symmetric(mancala, position):
    for pit in playable(position):
        assert (
            played(mancala, position.mirrored(), pit) == played(mancala, position, pit).mirrored()
        )


@quick
@given(position=positions)
def test_a_refusal_changes_nothing(mancala, position):
    board = position.board(mancala)
    for player in (P1, P2):
        for pit in [*range(5), *BAD_PITS]:
            if not (player == position.turn and type(pit) is int and pit in playable(position)):
                assert board.move(player, pit) is False
    assert read(board) == position


@settings(quick, max_examples=10)
@given(preference=st.permutations(range(5)))
def test_every_game_ends(mancala, preference):
    board = mancala.MancalaBoard()
    # A move either scores or brings stones nearer to the store, so this many are enough.
    for _ in range(40 * 40 * 5):
        if not any(board.move(board.player_turn(), pit) for pit in preference):
            break
        if read(board).turn is OVER:
            break
    assert board.game_over() is True
    assert board.player_score(P1) + board.player_score(P2) == 40


class Game(RuleBasedStateMachine):
    def __init__(self, mancala):
        super().__init__()
        self.mancala = mancala

    @initialize(position=set_ups)
    def set_up(self, position):
        self.board, self.expected = position.board(self.mancala), settled(*position)

    @rule(choices=st.lists(pits, min_size=4, max_size=4))
    def play(self, choices):
        for choice in choices:
            if options := playable(self.expected):
                pit = options[choice % len(options)]
                assert self.board.move(self.expected.turn, pit) is True
                self.expected = after(self.expected, pit)

    @rule(pit=pits)
    def try_out_of_turn(self, pit):
        assert self.board.move(P1 if self.expected.turn == P2 else P2, pit) is False

    @rule()
    def reset(self):
        self.board.reset_board()
        self.expected = OPENING

    @invariant()
    def board_keeps_up(self):
        assert read(self.board) == self.expected
        assert self.board.game_over() is (self.expected.turn is OVER)
        assert str(self.board) == self.board.to_string()


def test_the_board_follows_a_model_of_the_rules(mancala):
    steps = settings(quick, max_examples=10, stateful_step_count=12)
    run_state_machine_as_test(lambda: Game(mancala), settings=steps)


def test_every_pit_and_count_follows_the_model(mancala):
    for neighbours in (0, 1, 2):
        for pit in range(5):
            for stones in range(1, 35):
                side = [stones if each == pit else neighbours for each in range(5)]
                position = Position(P1, side, [neighbours * n for n in (1, 0, 2, 3, 4)], (1, 2))
                for start in (position, position.mirrored()):
                    assert played(mancala, start, pit) == after(start, pit)

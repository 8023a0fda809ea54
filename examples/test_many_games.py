"""An example suite that plays fifty whole games and checks little. It is weak on purpose."""

from random import Random

import pytest
from mancala import MancalaBoard


@pytest.mark.parametrize("seed", range(50))
def test_a_random_game_ends_with_every_stone_in_a_store(seed):
    dice, board = Random(seed), MancalaBoard()
    while not board.game_over():
        pit = dice.randrange(5)
        board.move(board.player_turn(), pit)
    assert sum(map(board.player_score, (0, 1))) == 40

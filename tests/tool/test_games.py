"""The games, through `bugkata play`."""

import re
from random import Random

from fixed.mancala import MancalaBoard

from .commands import run, write


def play(words, *arguments, **options):
    return run("play", *arguments, typed="".join(f"{w}\n" for w in words.split()), **options).stdout


def whole_game(seed):
    board, rng, pits = MancalaBoard(), Random(seed), []
    while not board.game_over():
        if board.move(board.player_turn(), pit := rng.randrange(5)):
            pits.append(str(pit + 1))
    return " ".join(pits), board.player_score(0), board.player_score(1)


def test_mancala_names_a_winner_then_a_tie():
    games = [whole_game(seed) for seed in range(60)]
    won, first, second = next(game for game in games if game[2] > game[1])
    tied = next(game[0] for game in games if game[1] == game[2])
    screen = play(f"{won} y {tied} n 1")
    assert f"P2 wins, {second} to {first}." in screen
    assert "It is a tie, 20 to 20.\nPlay again? (y/n) \nGoodbye." in screen


def test_bad_input_gets_a_reason_and_another_try():
    screen = play("0 6 x ² 2 2 redo")
    assert screen.count("There is no pit") == 4
    assert "Pit 2 is empty" in screen and "no move to redo" in screen


def test_undo_redo_and_the_table_follow_extra_turns_and_captures():
    def tables(words):
        return re.findall(r"moves +(\d+) +(\d+)\ncaptured +(\d+) +(\d+)", play(words))

    # P1 earns an extra turn, and later steals five stones.
    moves = "2 3 4 2"
    assert tables(f"{moves} table undo undo table redo table end table") == [
        ("3", "1", "5", "0"),
        ("2", "0", "0", "0"),
        ("2", "1", "0", "0"),
        ("3", "1", "5", "0"),
    ]
    assert tables(f"{moves} undo undo undo 5 end table") == [("2", "0", "0", "0")]


def test_five_in_a_row_is_won_and_the_win_undone():
    screen = play("1 1 1 1 1 1 1 8 2 2 3 3 4 4 5 undo 7", "five-in-a-row")
    assert "Column 1 is full" in screen and "There is no column '8'" in screen
    assert "|X X X X X . .|" in screen and "X wins." in screen
    assert screen.rindex("|X X X X . . X|") > screen.index("X wins.")


def test_the_counter_can_be_worked_by_hand():
    assert "both: 1 of 2" in play("0 1 undo", "move-counter")


def test_the_buggy_board_lets_an_empty_pit_be_played():
    assert "is empty" not in play("2 2", "--buggy")


def test_a_workspace_plays_its_own_board_and_survives_it(tmp_path, board_kata):
    run("start", "mancala", tmp_path)
    faults = "        1 / pit\n        while pit == 1: pass\n        last = self._sow"
    write(tmp_path, {"mancala.py": board_kata.fixed.replace("        last = self._sow", faults)})
    screen = play("1 2 3", cwd=tmp_path)
    assert re.search("ZeroDivisionError.*never returns.*P2, pit", screen, re.S)

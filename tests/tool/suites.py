"""Generated suites for the oracle tests, with the habits that a recording could get wrong."""

from fixed.mancala import MancalaBoard

HEAD = """\
import copy, pickle, unittest
import pytest
from mancala import MancalaBoard

def look(board):
    pits = [board.pit_stone_count(p, n) for p in (0, 1) for n in range(5)]
    return [*pits, board.player_score(0), board.player_score(1)]
"""

# In each habit, {new} makes a board, {play} plays on `board`, and {seen} is how it then looks.
PLAIN = "def test_{n}():\n    board = {new}\n    {play}\n    assert look(board) == {seen}"
ALONE = [
    PLAIN,
    PLAIN.replace("look(board) == {seen}", "look(board)[-1] == {seen}[-1]"),
    PLAIN.replace("== {seen}", "== []"),
    PLAIN.replace("    {play}", "    board = copy.deepcopy(board)\n    {play}"),
    PLAIN.replace("    assert", "    board = pickle.loads(pickle.dumps(board))\n    assert"),
    PLAIN.replace("    {play}", "    other = {new}; other.reset_board()\n    {play}"),
    PLAIN.replace("{play}", "alias = board; board = None; board = alias; {play}"),
    "def test_{n}():\n    pits = {pits}\n    board = MancalaBoard({turn}, pits, [1, 2])\n"
    "    {play}\n    assert pits == {pits}",
    "def test_{n}():\n    pits, stores = {pits}, [1, 2]\n"
    "    board = MancalaBoard({turn}, pits, stores)\n"
    "    pits[0] = stores[0] = 30\n    {play}\n    assert look(board) == {seen}",
    "def test_{n}():\n    board, other = {new}, {new}\n    board.reset_board()\n"
    "    board.move(0, 2)\n    other.reset_board()\n    assert look(other)[:10] == [4] * 10",
    "class K{n}(MancalaBoard): pass\n" + PLAIN.replace("{new}", "K{n}({turn}, {pits}, [1, 2])"),
    "@pytest.fixture\ndef board{n}():\n    board = {new}\n    yield board\n"
    "    assert look(board) == {seen}\ndef test_{n}(board{n}):\n    board = board{n}\n    {play}",
    "class Test{n}(unittest.TestCase):\n    def setUp(self): self.board = {new}\n"
    "    def test_it(self):\n        board = self.board\n        {play}\n"
    "        self.assertEqual(look(board), {seen})",
    # This one changes shared state only when the board is faulty.
    "log{n} = []\n"
    + PLAIN.replace("assert look(board) == {seen}", "if look(board) != {seen}: log{n}.append(1)")
    + "\ndef test_{n}_log():\n    assert not log{n}",
    "class Test{n}:\n    def test_it(self):\n        if not hasattr(self, 'seen'):\n"
    "            board = {new}\n            {play}\n            self.seen = look(board)\n"
    "        assert self.seen == {seen}",
]
ENTANGLED = [
    "kept{n} = {{}}\ndef test_{n}():\n    board = kept{n}[0] = {new}\n    {play}\n"
    "def test_{n}_later():\n    assert look(kept{n}[0]) == {seen}",
    "@pytest.fixture(scope='module')\ndef score{n}():\n    board = {new}\n    {play}\n"
    "    return sum(look(board)[-2:])\ndef test_{n}(score{n}):\n    assert score{n} >= 0\n"
    "def test_{n}_later(score{n}):\n    assert score{n} == sum({seen}[-2:])",
    "steps{n} = iter(range(9))\ndef test_{n}_first():\n    next(steps{n})\n"
    + PLAIN
    + " and next(steps{n}) == 1",
    "def test_{n}_first():\n    copy.ready{n} = True\n" + PLAIN + " and copy.ready{n}",
    # These remember an earlier run in the same process, where no snapshot looks.
    PLAIN.replace("look(board) == {seen}", "look(board) and not hasattr(copy, 'ran{n}')")
    + "\n    copy.ran{n} = True",
    PLAIN.replace(
        "assert look(board) == {seen}", "if look(board)[-1] != {seen}[-1]: copy.bad{n} = 1"
    )
    + "\n    assert not hasattr(copy, 'bad{n}')",
]
ALL = ALONE + ENTANGLED


def mixture(habits, rng):
    """Write a test in each habit, in a random order, on random positions."""
    parts = [HEAD]
    for n, habit in enumerate(rng.sample(habits, len(habits))):
        turn, pits = rng.randrange(2), [rng.choice([0, 1, 1, 2, 3, 5, 12]) for _ in range(10)]
        new = f"MancalaBoard({turn}, {pits}, [1, 2])"
        moves = [
            f"board.move({player % 2}, {rng.randrange(5)})" for player in range(turn, turn + 3)
        ]
        scope = {"MancalaBoard": MancalaBoard}
        exec(HEAD.replace("from mancala import MancalaBoard", ""), scope)
        exec("\n".join([f"board = {new}", *moves, "seen = look(board)"]), scope)
        facts = {"turn": turn, "pits": pits, "new": new, "seen": scope["seen"]}
        parts.append(habit.format(n=n, play="; ".join(moves), **facts))
    return "\n".join(parts) + "\n"

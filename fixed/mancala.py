"""A Mancala board for two players, each with five pits and a store."""

from collections.abc import Sequence

PLAYERS = 2
PIT_SLOTS = 5
TOTAL_PITS = PLAYERS * PIT_SLOTS

_OPENING_PITS = (4,) * TOTAL_PITS
_OPENING_STORES = (0, 0)

# A player numbers the holes in the order of sowing: 0-4 are their own pits, 5 is their
# store and 6-10 are the opponent's pits. The opponent's store has no number.
_STORE = PIT_SLOTS
_LAP = TOTAL_PITS + 1


class MancalaBoard:
    """A position, and the moves that lead on from it."""

    PLAYERS = PLAYERS
    PIT_SLOTS = PIT_SLOTS
    TOTAL_PITS = TOTAL_PITS

    def __init__(
        self,
        turn: int = 0,
        pits: Sequence[int] = _OPENING_PITS,
        stores: Sequence[int] = _OPENING_STORES,
    ) -> None:
        """Set up the opening, or the given position. Raise ValueError if it is impossible."""
        _check_position(turn, pits, stores)
        self._pits = list(pits)
        self._stores = list(stores)
        self._offer_turn(turn)

    def reset_board(self) -> None:
        """Go back to the opening."""
        self._pits = list(_OPENING_PITS)
        self._stores = list(_OPENING_STORES)
        self._turn = 0

    def player_turn(self) -> int:
        """Return the player who moves next."""
        return self._turn

    def player_score(self, player: int) -> int:
        """Return the stones in a player's store, or -1 if there is no such player."""
        if not _is_index(player, PLAYERS):
            return -1
        return self._stores[player]

    def pit_stone_count(self, player: int, pit: int) -> int:
        """Return the stones in a pit, or -1 if there is no such pit."""
        if not _is_pit(player, pit):
            return -1
        return self._pits[_slot(player, pit)]

    def game_over(self) -> bool:
        """Return whether all ten pits are empty."""
        return not any(self._pits)

    def move(self, player: int, pit: int) -> bool:
        """Play a pit and return True, or change nothing and return False."""
        if not _is_pit(player, pit):
            return False
        if player != self._turn:
            return False
        if self._pits[_slot(player, pit)] == 0:
            return False
        last = self._sow(player, pit)
        if last < _STORE and self._pits[_slot(player, last)] == 1:
            self._steal(player, last)
        self._offer_turn(player if last == _STORE else _opponent(player))
        return True

    def to_string(self) -> str:
        """Return the drawing of the board."""
        return _draw(self._pits, self._stores)

    def __str__(self) -> str:
        return self.to_string()

    def _sow(self, player: int, pit: int) -> int:
        """Spread a pit's stones, one to a hole, and return the hole that got the last."""
        hole = pit
        for _ in range(self._take(player, pit)):
            hole = (hole + 1) % _LAP
            if hole == _STORE:
                self._stores[player] += 1
            else:
                self._pits[_slot(player, hole)] += 1
        return hole

    def _steal(self, player: int, pit: int) -> None:
        facing = PIT_SLOTS - 1 - pit
        self._stores[player] += self._take(player, pit) + self._take(_opponent(player), facing)

    def _take(self, player: int, pit: int) -> int:
        """Empty a pit and return how many stones it held."""
        slot = _slot(player, pit)
        stones, self._pits[slot] = self._pits[slot], 0
        return stones

    def _offer_turn(self, player: int) -> None:
        """Give a player the turn, unless they have no stones to play."""
        self._turn = player if self._has_stones(player) else _opponent(player)

    def _has_stones(self, player: int) -> bool:
        return any(self._pits[_slot(player, pit)] for pit in range(PIT_SLOTS))


def _opponent(player: int) -> int:
    return 1 - player


def _slot(player: int, hole: int) -> int:
    """Find a player's hole, other than the store, in the flat list of ten pits."""
    steps = hole if hole < _STORE else hole - 1
    return (PIT_SLOTS * player + steps) % TOTAL_PITS


def _is_index(value: object, size: int) -> bool:
    return isinstance(value, int) and 0 <= value < size


def _is_pit(player: object, pit: object) -> bool:
    return _is_index(player, PLAYERS) and _is_index(pit, PIT_SLOTS)


def _check_position(turn: int, pits: Sequence[int], stores: Sequence[int]) -> None:
    if not _is_index(turn, PLAYERS):
        raise ValueError(f"the turn must be 0 or 1, not {turn!r}")
    if len(pits) != TOTAL_PITS or len(stores) != PLAYERS:
        raise ValueError(f"a board has {TOTAL_PITS} pits and {PLAYERS} stores")
    for count in (*pits, *stores):
        if not isinstance(count, int) or count < 0:
            raise ValueError(f"a count of stones must be an int of 0 or more, not {count!r}")


def _draw(pits: Sequence[int], stores: Sequence[int]) -> str:
    top = _row(pits[:PIT_SLOTS][::-1])
    bottom = _row(pits[PIT_SLOTS:])
    return (
        "P1          PITS\n"
        "      5   4   3   2   1\n"
        "/---------------------------\\\n"
        f"|   |{top}   |\n"
        f"|{stores[0]:2} |-------------------|{stores[1]:2} |\n"
        f"|   |{bottom}   |\n"
        "\\---------------------------/\n"
        "      1   2   3   4   5\n"
        "             PITS          P2\n"
    )


def _row(counts: Sequence[int]) -> str:
    return "".join(f"{count:2} |" for count in counts)

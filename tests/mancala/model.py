"""The rules of a move, worked out on plain positions, for a board to keep up with."""

from .position import OVER, P1, P2, Position


def settled(turn, p1, p2, stores):
    """A position in which the turn has passed from a player without stones."""
    able = [player for player in (turn, 1 - turn) if any([p1, p2][player])]
    return Position(able[0] if able else OVER, p1, p2, stores)


def playable(position):
    side = position.p2 if position.turn == P2 else position.p1
    return [pit for pit in range(5) if side[pit]]


def after(position, pit):
    """The rules, worked on one row of holes: the mover's pits, their store, the other pits."""
    if position.turn == P2:
        return after(position.mirrored(), pit).mirrored()
    holes = [*position.p1, position.stores[P1], *position.p2]
    stones, holes[pit] = holes[pit], 0
    for step in range(1, stones + 1):
        holes[(pit + step) % 11] += 1
    last = (pit + stones) % 11
    if last < 5 and holes[last] == 1:
        holes[5] += 1 + holes[10 - last]
        holes[last] = holes[10 - last] = 0
    return settled(P1 if last == 5 else P2, holes[:5], holes[6:], (holes[5], position.stores[P2]))

"""A small picture of a position, laid out as in SPEC.md, for reports of a failing move."""

PITS = [[f"pit_stone_count({player}, {pit})" for pit in range(5)] for player in range(2)]
STORES = ["player_score(0)", "player_score(1)"]
READINGS = [*PITS[0], *PITS[1], *STORES, "player_turn()"]


def draw(state: dict[str, object]) -> str:
    top = "|".join(f"{state[call]!s:>2}" for call in reversed(PITS[0]))
    bottom = "|".join(f"{state[call]!s:>2}" for call in PITS[1])
    left, right = (f"{state[call]!s:>2}" for call in STORES)
    turn = f"player {state['player_turn()']} to move"
    if all(state[call] == 0 for call in [*PITS[0], *PITS[1]]):
        turn = "no stones to move"  # The rules leave the turn open then.
    return f"|  |{top}|  |\n|{left}|--------------|{right}|\n|  |{bottom}|  |\n{turn}"

"""A small picture of a position, for reports of a failing drop. Columns are named as in code."""

CELLS = [[f"brick_at({index}, {row})" for index in range(7)] for row in range(6)]
READINGS = [*(call for row in CELLS for call in row), "player_turn()", "winner()", "game_over()"]


def draw(state: dict[str, object]) -> str:
    rows = [" ".join(str(state[call] or ".") for call in row) for row in CELLS]
    status = "game over" if state["game_over()"] else f"{state['player_turn()']} to move"
    if state["winner()"]:
        status = f"{state['winner()']} has won" if state["game_over()"] else f"won, but {status}"
    return "\n".join([" 0 1 2 3 4 5 6", *(f"|{row}|" for row in rows), status])

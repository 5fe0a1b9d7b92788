"""Snake bot: rates each safe move and takes the best."""

from engine import Cell, State, distance, exits, room, safe_moves, wall_distance

FOOD_WEIGHT = 1.0  # higher heads more directly for the food; tune: 0.1..3
SPACE_WEIGHT = 1.0  # higher avoids moves that cut the snake off from free space; tune: 0..20
TAIL_WEIGHT = 0.5  # higher keeps a path open to its own tail, a way out of traps; tune: 0..20
EXIT_WEIGHT = 0.3  # higher prefers open cells, below 0 hugs walls and its body; tune: -2..2
CENTER_WEIGHT = 0.2  # higher stays near the center, below 0 near the walls; tune: -1..1
STRAIGHT_WEIGHT = 0.1  # higher turns less often; tune: -1..1


def rate(state: State, move: str, cell: Cell) -> float:
    """How good it is to step onto `cell`."""
    space, reaches_tail = room(state, cell)
    return (
        -FOOD_WEIGHT * distance(cell, state.food)
        + SPACE_WEIGHT * space
        + TAIL_WEIGHT * reaches_tail
        + EXIT_WEIGHT * exits(state, cell)
        + CENTER_WEIGHT * wall_distance(cell)
        + STRAIGHT_WEIGHT * (move == state.heading)
    )


def choose_move(state: State) -> str:
    """Return "U", "D", "L" or "R"."""
    moves = safe_moves(state)
    if len(moves) == 1:
        return next(iter(moves))
    return max(moves, key=lambda move: rate(state, move, moves[move]))

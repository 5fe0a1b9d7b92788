"""An Othello bot that looks one move ahead, and weighs squares and mobility."""

from typing import Any

MOBILITY = 0.0  # for each move that the opponent is left with; tune: -10..10
# One corner of the board. The others mirror it.
SQUARES = [  # tune: -20..40
    [4.0, 1.0, 1.0, 1.0],
    [1.0, 1.0, 1.0, 1.0],
    [1.0, 1.0, 1.0, 1.0],
    [1.0, 1.0, 1.0, 1.0],
]

WEIGHTS = [SQUARES[min(row, 7 - row)][min(column, 7 - column)] for row in range(8) for column in range(8)]
WIN = 1e6


class Bot:
    def __init__(self, player: int) -> None:
        self.player = player

    def step(self, state: Any) -> int:
        actions: list[int] = state.legal_actions()
        return max(actions, key=lambda action: self.merit(state.child(action)))

    def merit(self, state: Any) -> float:
        if state.is_terminal():
            return WIN * float(state.returns()[self.player])
        # Three planes of 64 squares: the empty ones, the player's and the opponent's.
        planes: list[float] = state.observation_tensor(self.player)
        held = sum(weight * (own - other) for weight, own, other in zip(WEIGHTS, planes[64:128], planes[128:]))
        return held + MOBILITY * len(state.legal_actions())


def make_bot(game: Any, player: int) -> Bot:
    return Bot(player)

"""The rules of Connect Four. One player's discs are an integer, with bit 7c + r for column c and row r."""

import random

COLUMNS, ROWS = 7, 6
OPENING_MOVES = 4
BOTTOM = sum(1 << 7 * column for column in range(COLUMNS))
BOARD = BOTTOM * 0b111111
DIRECTIONS = (1, 7, 6, 8)


def legal_moves(taken: int) -> list[int]:
    return [column for column in (3, 2, 4, 1, 5, 0, 6) if not taken >> (7 * column + ROWS - 1) & 1]


def landing(taken: int, column: int) -> int:
    """The cell where a disc dropped in this column comes to rest."""
    return (taken + BOTTOM) & 0b111111 << 7 * column


def has_won(discs: int) -> bool:
    for step in DIRECTIONS:
        pairs = discs & discs >> step
        if pairs & pairs >> 2 * step:
            return True
    return False


def opening(seed: int) -> list[int]:
    """Random first moves, so that two bots with no luck of their own do not repeat one game."""
    return random.Random(seed).choices(range(COLUMNS), k=OPENING_MOVES)


class Game:
    def __init__(self) -> None:
        self.moves: list[int] = []
        # Those of the player to move come first.
        self.discs = (0, 0)

    def turn(self) -> int:
        return len(self.moves) % 2

    def winner(self) -> "int | None":
        return 1 - self.turn() if has_won(self.discs[1]) else None

    def is_over(self) -> bool:
        return self.winner() is not None or len(self.moves) == COLUMNS * ROWS

    def play(self, column: int) -> None:
        mine, theirs = self.discs
        if self.is_over() or column not in legal_moves(mine | theirs):
            raise ValueError(f"move {len(self.moves) + 1}, in column {column}, is illegal")
        self.discs = (theirs, mine | landing(mine | theirs, column))
        self.moves.append(column)

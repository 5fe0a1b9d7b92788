"""The rules of snake, and the questions a bot can ask about a position."""

from __future__ import annotations

import random
from functools import lru_cache
from typing import NamedTuple

Cell = tuple[int, int]

SIZE = 9
STARVE_AFTER = 100  # steps without food; ends the game of a bot that circles forever
MOVES: dict[str, Cell] = {"U": (0, -1), "D": (0, 1), "L": (-1, 0), "R": (1, 0)}

# A set of cells is one integer, so that a flood fill takes a few shifts per ring instead of a loop per cell.
# The unused bit after each row stops a sideways shift from wrapping into the next row.
_STRIDE = SIZE + 1
_BIT = {(x, y): 1 << (y * _STRIDE + x) for y in range(SIZE) for x in range(SIZE)}
_CELLS = tuple(_BIT)
_NEIGHBOURS = {
    (x, y): {move: (x + dx, y + dy) for move, (dx, dy) in MOVES.items() if (x + dx, y + dy) in _BIT} for x, y in _CELLS
}
_AROUND = {cell: sum(_BIT[near] for near in _NEIGHBOURS[cell].values()) for cell in _CELLS}


class State(NamedTuple):
    """A position. Immutable, so the bot can be handed the real one."""

    body: tuple[Cell, ...]  # head first
    food: Cell
    heading: str  # the last move
    hunger: int  # steps since the last meal
    eaten: int
    free: int  # bitboard of the cells the head may enter, with the tail's because it moves away in time


def safe_moves(state: State) -> dict[str, Cell]:
    """The moves that survive this step, each with the cell it leads to."""
    free = state.free
    return {move: cell for move, cell in _NEIGHBOURS[state.body[0]].items() if free & _BIT[cell]}


def distance(a: Cell, b: Cell) -> int:
    """Steps between two cells on an empty board."""
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def wall_distance(cell: Cell) -> int:
    """Cells between this one and the nearest wall."""
    x, y = cell
    return min(x, y, SIZE - 1 - x, SIZE - 1 - y)


def exits(state: State, cell: Cell) -> int:
    """How many free cells touch this one."""
    return bin(state.free & _AROUND[cell]).count("1")


def room(state: State, cell: Cell) -> tuple[float, bool]:
    """The share of the free cells that can be reached from this free cell, and whether the tail is among them."""
    for region, share in _regions(state.free):
        if region & _BIT[cell]:
            return share, bool(region & _BIT[state.body[-1]])
    return 0.0, False


@lru_cache(maxsize=1024)  # every move from a position asks about the same board, and a circling snake repeats boards
def _regions(free: int) -> list[tuple[int, float]]:
    """Splits the free cells into connected regions, each with its share of them."""
    regions = []
    unseen = free
    while before := unseen:
        ring = unseen & -unseen
        while ring:
            unseen ^= ring
            ring = (ring << 1 | ring >> 1 | ring << _STRIDE | ring >> _STRIDE) & unseen
        region = before ^ unseen
        regions.append((region, 1.0 if region == free else bin(region).count("1") / bin(free).count("1")))
    return regions


def free_cells(state: State) -> int:
    """How many cells are free, counting the tail's."""
    return SIZE * SIZE - len(state.body) + 1


def start(seed: int) -> State:
    """The opening position."""
    body = tuple((SIZE // 2 - i, SIZE // 2) for i in range(3))
    free = sum(_BIT[cell] for cell in _CELLS if cell not in body[:-1])
    return State(body, _place_food(seed, 0, body), "R", 0, 0, free)


def advance(state: State, move: str, seed: int) -> State:
    """The position after a safe move. The seed is no part of `State`, so a bot cannot foresee the food."""
    body, food, _, hunger, eaten, free = state
    head = _NEIGHBOURS[body[0]][move]
    free ^= _BIT[head]
    if head == food:
        body = (head, *body)
        return State(body, _place_food(seed, eaten + 1, body), move, 0, eaten + 1, free)
    return State((head, *body[:-1]), food, move, hunger + 1, eaten, free | _BIT[body[-2]])


def ending(state: State) -> str | None:
    """Why the game stops before the next move, if it does."""
    if len(state.body) == SIZE * SIZE:
        return "won"
    if not state.free & _AROUND[state.body[0]]:
        return "trapped"
    if state.hunger >= STARVE_AFTER:
        return "starved"
    return None


def collision(state: State, move: str) -> str | None:
    """What this move would run into, if anything."""
    if move not in MOVES:
        raise ValueError(f"a move is one of {', '.join(MOVES)}, not {move!r}")
    cell = _NEIGHBOURS[state.body[0]].get(move)
    if cell is None:
        return "wall"
    return None if state.free & _BIT[cell] else "own body"


def draw(state: State) -> list[str]:
    """The board as rows: H head, o body, t tail, * food."""
    marks = {state.food: "*", **dict.fromkeys(state.body, "o"), state.body[-1]: "t", state.body[0]: "H"}
    return ["".join(marks.get((x, y), ".") for x in range(SIZE)) for y in range(SIZE)]


def _place_food(seed: int, meal: int, body: tuple[Cell, ...]) -> Cell:
    if len(body) == SIZE * SIZE:
        return body[0]
    # Each meal has a stream of its own, so a redraw forced by one bot's body does not shift its later meals:
    # two bots on one seed get the same food wherever both have left that cell empty.
    rng = random.Random(f"{seed}/{meal}")
    while True:
        cell = _CELLS[int(rng.random() * len(_CELLS))]  # only random() is promised to match across Python versions
        if cell not in body:
            return cell

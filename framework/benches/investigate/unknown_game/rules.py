"""A game that was made up for this benchmark, so that no model can have read about it.

Tiles are stacked on shelves, and a shelf is fired for points. This file gives the game away, so keep it from the model.
"""

import random
from itertools import pairwise

TURNS = 40
LETTERS = "KMPTZ"
# A shelf whose digits add up to more than this falls, and costs FALL.
CAPACITIES = (15, 9, 18, 12)
FALL = 4
# What a tile earns on top of another: AFFINITY[below][above].
AFFINITY = {
    "K": {"K": -2, "M": 0, "P": 5, "T": 1, "Z": -3},
    "M": {"K": 4, "M": 1, "P": -2, "T": 0, "Z": 2},
    "P": {"K": -1, "M": 0, "P": -1, "T": -3, "Z": 5},
    "T": {"K": 0, "M": 4, "P": 1, "T": 2, "Z": -2},
    "Z": {"K": 1, "M": -3, "P": 0, "T": 4, "Z": -1},
}
# The shelf whose points each sky doubles. The sky changes every few turns.
FAVOURED = {"amber": 2, "grey": 0, "violet": 3, "white": 1}
SKY_TURNS = 4


class Game:
    def __init__(self, chance: random.Random) -> None:
        # All the luck is drawn first, so that it is the same for every bot.
        self.tiles = [(chance.choice(LETTERS), chance.randint(1, 4)) for _ in range(TURNS + 3)]
        self.skies = [chance.choice(list(FAVOURED)) for _ in range(TURNS // SKY_TURNS + 1)]
        self.offers = [self.tiles.pop() for _ in range(3)]
        self.shelves: list[list[tuple[str, int]]] = [[] for _ in CAPACITIES]
        self.turn = self.score = self.last_points = 0

    def observation(self) -> str:
        sky, next_sky = self.skies[self.turn // SKY_TURNS :][:2]
        shelves = " ".join(f"[{spell(shelf)}]" for shelf in self.shelves)
        return (
            f"turn {self.turn} of {TURNS}; last {self.last_points}; sky {sky} then {next_sky}; "
            f"offers {spell(self.offers)}; shelves {shelves}"
        )

    def legal_actions(self) -> list[str]:
        puts = [f"put {offer} {shelf}" for offer in range(len(self.offers)) for shelf in range(len(self.shelves))]
        return puts + [f"fire {shelf}" for shelf, tiles in enumerate(self.shelves) if tiles]

    def apply(self, action: str) -> None:
        verb, *numbers = action.split()
        self.last_points = self.put(*map(int, numbers)) if verb == "put" else self.fire(int(numbers[0]))
        self.score += self.last_points
        self.turn += 1

    def put(self, offer: int, shelf: int) -> int:
        self.shelves[shelf].append(self.offers[offer])
        self.offers[offer] = self.tiles.pop()
        if sum(digit for _, digit in self.shelves[shelf]) <= CAPACITIES[shelf]:
            return 0
        self.shelves[shelf] = []
        return -FALL

    def fire(self, shelf: int) -> int:
        tiles, self.shelves[shelf] = self.shelves[shelf], []
        points = len(tiles) + sum(AFFINITY[below][above] for (below, _), (above, _) in pairwise(tiles))
        if len(tiles) >= 3 and all(below >= above for (_, below), (_, above) in pairwise(tiles)):
            points += 3 * len(tiles)
        if len({letter for letter, _ in tiles}) == len(LETTERS):
            points += 12
        return points * (2 if FAVOURED[self.skies[self.turn // SKY_TURNS]] == shelf else 1)


def spell(tiles: list[tuple[str, int]]) -> str:
    return " ".join(f"{letter}{digit}" for letter, digit in tiles)

"""A Hungry Geese agent that weighs food, room and the other geese's heads."""

from typing import Any, Optional

FOOD = 1.0  # for each step nearer to food; tune: 0..5
ROOM = 0.1  # for each free cell within reach; tune: 0..5
ROOM_ENOUGH = 6  # the most cells that count; tune: 2..30
HEAD_RISK = 1.0  # for each other head that could come to the same cell; tune: 0..30
TAIL_RISK = 1.0  # for a tail, which stays if its goose eats; tune: 0..30

STEPS = {"NORTH": (-1, 0), "EAST": (0, 1), "SOUTH": (1, 0), "WEST": (0, -1)}
previous_head: Optional[int] = None


class Board:
    def __init__(self, observation: Any, configuration: Any) -> None:
        self.rows: int = configuration.rows
        self.columns: int = configuration.columns
        self.food = observation.food
        rivals = [goose for index, goose in enumerate(observation.geese) if goose and index != observation.index]
        self.bodies = {cell for goose in observation.geese for cell in goose[:-1]}
        self.tails = {goose[-1] for goose in rivals}
        self.contested = [cell for goose in rivals for cell in self.neighbours(goose[0]).values()]

    def neighbours(self, cell: int) -> dict[str, int]:
        row, column = divmod(cell, self.columns)
        return {
            action: (row + down) % self.rows * self.columns + (column + right) % self.columns
            for action, (down, right) in STEPS.items()
        }

    def distance(self, one: int, other: int) -> int:
        down, across = abs(one // self.columns - other // self.columns), abs(one % self.columns - other % self.columns)
        return min(down, self.rows - down) + min(across, self.columns - across)

    def room(self, start: int) -> int:
        reached = [start]
        for cell in reached:
            if len(reached) >= ROOM_ENOUGH:
                return ROOM_ENOUGH
            reached += [
                near for near in self.neighbours(cell).values() if near not in self.bodies and near not in reached
            ]
        return len(reached)

    def merit(self, cell: int) -> float:
        if cell in self.bodies:
            return float("-inf")
        hunger: int = min((self.distance(cell, food) for food in self.food), default=0)
        risk = HEAD_RISK * self.contested.count(cell) + TAIL_RISK * (cell in self.tails)
        return ROOM * self.room(cell) - FOOD * hunger - risk


def agent(observation: Any, configuration: Any) -> str:
    global previous_head
    board, head = Board(observation, configuration), observation.geese[observation.index][0]
    moves = {action: cell for action, cell in board.neighbours(head).items() if cell != previous_head}
    previous_head = head
    return max(moves, key=lambda action: board.merit(moves[action]))

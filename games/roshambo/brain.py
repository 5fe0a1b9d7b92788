"""Rock is 0, paper 1 and scissors 2, so `(throw + 1) % 3` beats `throw`."""

import random


class Bot:
    """One is made for each game."""

    def throw(self, last: int | None) -> int:
        """`last` is the opponent's last throw, and None at the start."""
        return random.randrange(3)

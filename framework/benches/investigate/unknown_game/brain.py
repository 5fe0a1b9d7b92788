"""A bot for a game whose rules are not given. A higher score is better.

Each game makes a new `Bot`, with a random generator of its own, and calls `act` on each of the bot's turns.
`observation` is the text that the engine shows this player, and `legal_actions` are its choices as the engine words
them. `act` returns one of those; anything else fails the game. Use only Python's standard library.
The machine is small and shared: keep a game under 0.1 s of CPU time, and do not go by the clock.
"""

import random


class Bot:
    def __init__(self, generator: random.Random) -> None:
        self.generator = generator

    def act(self, observation: str, legal_actions: list[str]) -> str:
        return self.generator.choice(legal_actions)

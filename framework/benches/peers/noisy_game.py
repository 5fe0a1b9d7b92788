"""The game that every tool plays, and the ledger in which its games are counted."""

import os
import random
import re

FIRST_BOT = "X = 0.0\n"
X_LINE = re.compile(r"^X = (\S+)$", re.MULTILINE)


def x_of(bot: str) -> float:
    (value,) = X_LINE.findall(bot)
    return float(value)


def true_quality(x: float) -> float:
    return 0.7 - 0.008 * (x - 5) ** 2


def play(x: float, seed: int) -> float:
    # X is part of the seed, so that a tool gains nothing by giving two bots the same seeds.
    return true_quality(x) + random.Random(f"game {seed} {x!r}").gauss(0, 0.1)


def count(ledger: str, games: int) -> None:
    # One byte a game, appended, so that workers need no lock and the file's size is the count.
    with open(ledger, "ab") as file:
        file.write(b"." * games)


def mean_score(bot_path: str) -> float:
    """A peer's evaluation. It is told what to play through its environment, which both peers pass on."""
    run, games = int(os.environ["BENCH_RUN"]), int(os.environ["BENCH_GAMES"])
    with open(bot_path) as bot:
        x = x_of(bot.read())
    count(os.environ["BENCH_LEDGER"], games)
    return sum(play(x, run * games + game) for game in range(games)) / games

"""Who the bot plays against."""

import functools
import runpy
from collections.abc import Callable

import negamax

Chooser = Callable[[int, int], int]


@functools.cache
def load(opponent: str) -> Chooser:
    """An opponent is a name, or the path of a checkout that holds an earlier version of the bot."""
    if opponent == "negamax":
        return negamax.choose
    choose: Chooser = runpy.run_path(f"{opponent}/games/connect4/brain.py")["choose"]
    return choose

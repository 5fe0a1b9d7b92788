"""Plays warrior.red. Each line of input has a seed, an opponent and a seat."""

import functools
import random
import sys
from pathlib import Path

from policy_manager import Request, serve

import mars

WARRIOR = "games/corewar/warrior.red"
ROUNDS = 10


@functools.cache
def load(name: str) -> mars.Warrior:
    """A warrior's file, or a checkout with another version of ours."""
    path = Path(name, WARRIOR) if Path(name).is_dir() else Path(name)
    try:
        return mars.assemble(path.read_text(errors="replace"))
    except (OSError, ValueError) as error:
        sys.exit(f"Error: cannot assemble {path}: {error}")


def play(request: Request) -> dict[str, object]:
    luck = random.Random(f"{request.seed} {request.seat}")
    rounds = mars.fight(load(WARRIOR), load(request.opponent), ROUNDS, luck, request.seat)
    wins, ties, losses = (sum(played.result == result for played in rounds) for result in ("win", "tie", "loss"))
    return {
        "score": mars.score(rounds),
        "wins": wins,
        "ties": ties,
        "summary": f"Won {wins}, tied {ties} and lost {losses} of {ROUNDS} rounds.",
        "rounds": [f"{played.result} at distance {played.distance}" for played in rounds],
    }


if __name__ == "__main__":
    if sys.argv[1:] == ["--check"]:
        load(WARRIOR)
    else:
        serve(play)

"""Plays warrior.red. Each line of input has a seed, an opponent and a seat."""

import functools
import json
import random
import sys
from pathlib import Path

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


def play(seed: int, opponent: str, seat: int) -> dict[str, object]:
    rounds = mars.fight(load(WARRIOR), load(opponent), ROUNDS, random.Random(f"{seed} {seat}"), seat)
    wins, ties, losses = (sum(played.result == result for played in rounds) for result in ("win", "tie", "loss"))
    return {
        "seed": seed,
        "score": mars.score(rounds),
        "wins": wins,
        "ties": ties,
        "summary": f"Won {wins}, tied {ties} and lost {losses} of {ROUNDS} rounds.",
        "rounds": [f"{played.result} at distance {played.distance}" for played in rounds],
    }


if __name__ == "__main__":
    if sys.argv[1:] == ["--check"]:
        load(WARRIOR)
        sys.exit()
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(play(request["seed"], request["opponent"], request["seat"])), flush=True)

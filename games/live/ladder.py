"""A harness for a simulated ladder. To use a real one, replace `one_game`."""

import argparse
import json
import math
import random
import subprocess
import sys
import time
from pathlib import Path

from match import STYLES
from policy_manager_hook import Bot, Dump, play

FOLDER = Path(__file__).resolve().parent
GAME, REPO = FOLDER.name, FOLDER.parent.parent
SECONDS_A_SEASON = 600


def draw_opponent() -> str:
    """Each style has its season, so that scores drift whatever the bot does."""
    turn = 2 * math.pi * time.time() / SECONDS_A_SEASON
    weights = [1.2 + math.sin(turn + 2 * math.pi * index / len(STYLES)) for index in range(len(STYLES))]
    return random.choices(list(STYLES), weights)[0]


def one_game(bot: Bot) -> Dump:
    # A process of its own, since each game has another version of the bot. -B keeps Python from writing to the copy.
    command = [sys.executable, "-B", str(bot.path / "games" / GAME / "match.py"), draw_opponent()]
    try:
        ran = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True)
    # A dump with no score is a crash, which counts against the edits that were on.
    except subprocess.TimeoutExpired:
        return {"error": "the game took more than ten seconds"}
    except subprocess.CalledProcessError as crash:
        return {"error": crash.stderr[-2000:]}
    return dict(json.loads(ran.stdout))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--pause", type=float, default=5, help="seconds between games (%(default)s)")
    parser.add_argument("--program", default="policy-manager", help="its path, if it is not on the PATH")
    options = parser.parse_args()
    for number in range(1, options.games + 1):
        try:
            dump = play(REPO, GAME, one_game, options.program)
        except RuntimeError as error:
            sys.exit(str(error))
        result = f"{dump['score']:+} against the {dump['opponent']}" if "score" in dump else "crashed"
        print(f"game {number}, commit {dump['commit'][:10]}: {result}", flush=True)
        time.sleep(options.pause if number < options.games else 0)


if __name__ == "__main__":
    main()

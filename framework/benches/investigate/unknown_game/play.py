"""Plays a game whose rules the model is not shown. Each line of input has a seed, and is answered with its record."""

import json
import os
import random
import subprocess
import sys
import traceback
from typing import IO

from rules import TURNS, Game


def play(seed: int, bot: "subprocess.Popen[str]") -> dict[str, object]:
    # Separate generators keep the seed from the bot.
    game, bot_seed = Game(random.Random(f"chance {seed}")), random.Random(f"bot {seed}").getrandbits(64)
    turns: list[str] = []
    while game.turn < TURNS:
        observation = game.observation()
        choice = ask(bot, observation, game.legal_actions(), None if turns else bot_seed)
        game.apply(choice)
        turns.append(f"{observation} => {choice} earns {game.last_points}")
    return {"seed": seed, "score": game.score, "turns": turns}


def ask(bot: "subprocess.Popen[str]", observation: str, actions: list[str], new_game: "int | None") -> str:
    """`new_game` seeds the bot's generator on its first turn."""
    assert bot.stdin and bot.stdout
    try:
        print(json.dumps([new_game, observation, actions]), file=bot.stdin, flush=True)
        reply = json.loads(bot.stdout.readline())
    except (BrokenPipeError, json.JSONDecodeError):
        sys.exit("Error: the bot ended without an action")
    if "traceback" in reply:
        sys.exit(reply["traceback"].rstrip())
    choice = reply["action"]
    if choice not in actions:
        sys.exit(f"Error: the bot chose {choice!r}, but the legal actions are {actions}")
    return str(choice)


def serve_bot() -> None:
    # The pipes move aside before the bot is loaded, so that nothing it prints or reads can disturb them.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    try:
        answer(requests, replies)
    except Exception:
        print(json.dumps({"traceback": traceback.format_exc()}), file=replies, flush=True)
        # A bot that fails on import may not have been asked yet, and the harness must still be able to ask.
        requests.read()


def answer(requests: IO[str], replies: IO[str]) -> None:
    import brain

    for line in requests:
        new_game, observation, actions = json.loads(line)
        if new_game is not None:
            random.seed(new_game + 1)
            bot = brain.Bot(random.Random(new_game))
        print(json.dumps({"action": bot.act(observation, actions)}, default=repr), file=replies, flush=True)


def main() -> None:
    command = [sys.executable, __file__, "--bot"]
    bot = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    for line in sys.stdin:
        print(json.dumps(play(json.loads(line)["seed"], bot)), flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["--bot"]:
        serve_bot()
    else:
        main()

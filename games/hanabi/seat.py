"""Runs the bot in a process of its own, so that it knows only what it is sent."""

import io
import json
import os
import pickle
import random
import subprocess
import sys
import traceback
from typing import IO, Any


class Seat:
    """The harness's end. The process is kept between games, because starting one takes longer than a game."""

    def __init__(self) -> None:
        self.process = subprocess.Popen([sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def ask(self, observation: dict[str, Any]) -> object:
        """Returns the bot's move, and raises `ChildProcessError` if the bot has failed."""
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(observation, self.process.stdin)
            self.process.stdin.flush()
            # The reply is JSON, because loading a pickle would let the bot run code here.
            reply = json.loads(self.process.stdout.readline())
        except (BrokenPipeError, json.JSONDecodeError):
            raise ChildProcessError("the bot ended without a move") from None
        if "traceback" in reply:
            print(reply["traceback"], end="", file=sys.stderr)
            raise ChildProcessError(f"the bot raised {reply['traceback'].splitlines()[-1]}")
        return tuple(reply["move"]) if isinstance(reply["move"], list) else reply["move"]


def serve() -> None:
    # The pipes move aside before the bot is loaded, so that nothing it prints or reads can disturb them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    try:
        answer(requests, replies)
    except Exception:
        print(json.dumps({"traceback": traceback.format_exc()}), file=replies, flush=True)
        # A bot that fails on import may not have been asked yet, and the harness must still be able to ask.
        requests.read()


def answer(requests: io.BufferedReader, replies: IO[str]) -> None:
    random.seed(0)
    import brain

    while requests.peek():
        observation = pickle.load(requests)
        is_new_game = observation["turn"] == observation["seat"]
        if is_new_game:
            # A bot that uses `random` then plays a deal the same way, whichever games came before.
            random.seed(observation["seat"])
            bot = brain.Bot()
        print(json.dumps({"move": bot.act(observation)}, default=repr), file=replies, flush=True)


if __name__ == "__main__":
    serve()

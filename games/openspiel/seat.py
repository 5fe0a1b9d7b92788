"""Runs a bot in a process of its own, so that it knows only what it is sent."""

import json
import operator
import os
import random
import runpy
import subprocess
import sys
import traceback
from typing import Any

# NumPy would start a thread for each core, in every process.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
try:
    import pyspiel  # type: ignore[import-not-found]
except ImportError:
    sys.exit("Error: this example needs OpenSpiel; install it with: pip install open_spiel")

spiel = pyspiel


class Seat:
    """The harness's end. The process is kept between games, because starting one takes longer than a game."""

    def __init__(self, file: str, folder: str) -> None:
        self.command, self.folder = [sys.executable, os.path.abspath(__file__), file], folder
        self.process = self.start()

    def start(self) -> "subprocess.Popen[str]":
        return subprocess.Popen(self.command, cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def new_game(self, game: str, player: int, luck: int) -> None:
        if self.process.poll() is not None:
            self.process = self.start()
        self.ask({"game": game, "player": player, "luck": luck})

    def step(self, state: Any) -> object:
        return self.ask({"state": state.serialize()})

    def ask(self, request: dict[str, object]) -> object:
        """Raises `ChildProcessError` if the bot has failed."""
        assert self.process.stdin and self.process.stdout
        try:
            print(json.dumps(request), file=self.process.stdin, flush=True)
            # The reply is JSON, because loading a pickle would let the bot run code here.
            reply = json.loads(self.process.stdout.readline())
            if "action" in reply:
                return reply["action"]
            problem = f"it raised an exception:\n{reply['traceback']}"
        except (BrokenPipeError, ValueError, KeyError, TypeError):
            problem = "its process ended without an action"
        self.process.kill()
        self.process.wait()
        raise ChildProcessError(problem)


def serve(file: str) -> None:
    # The pipes move aside before the bot is loaded, so that nothing it prints or reads can disturb them.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    sys.path[0] = os.path.dirname(os.path.abspath(file))
    for line in requests:
        request, action = json.loads(line), None
        try:
            if "game" in request:
                game = pyspiel.load_game(request["game"])
                seed_luck(request["luck"])
                names = runpy.run_path(file)
                # The first game has only now imported NumPy, if the bot uses it.
                seed_luck(request["luck"])
                if "make_bot" not in names:
                    raise NameError(f"{file} must define make_bot(game, player)")
                bot = names["make_bot"](game, request["player"])
            else:
                action = operator.index(bot.step(game.deserialize_state(request["state"])))
            reply = json.dumps({"action": action})
        except Exception:
            reply = json.dumps({"traceback": traceback.format_exc()})
        print(reply, file=replies, flush=True)


def seed_luck(seed: int) -> None:
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)


if __name__ == "__main__":
    serve(sys.argv[1])

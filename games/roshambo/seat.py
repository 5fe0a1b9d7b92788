"""Runs the bot in a process of its own, so that it knows only the throws that it is sent."""

import os
import random
import runpy
import subprocess
import sys
from pathlib import Path


class Seat:
    """The harness's end. The process is kept between games."""

    def __init__(self, file: Path) -> None:
        command = [sys.executable, __file__, str(file)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def new_game(self, seed: str) -> None:
        self.ask(f"new {seed}")

    def throw(self, last: int | None) -> int:
        reply = self.ask("first" if last is None else str(last))
        if reply not in ("0", "1", "2"):
            sys.exit(f"Error: the bot threw {reply}, and not 0, 1 or 2")
        return int(reply)

    def ask(self, request: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(request, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip() or sys.exit("Error: the bot's process ended without a throw")


def serve(file: str) -> None:
    # The pipes move aside before the bot is loaded, so that nothing it prints or reads can disturb them.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    for line in requests:
        if line.startswith("new"):
            random.seed(line)
            bot, reply = runpy.run_path(file)["Bot"](), "ready"
        else:
            reply = repr(bot.throw(None if line.startswith("first") else int(line)))
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])

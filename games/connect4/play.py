"""Plays games and prints their moves. Each line of input has a seed, an opponent and the bot's seat."""

import json
import sys

import brain
import engine
from opponents import Chooser, load


def play(seed: int, opponent: Chooser, seat: int) -> list[int]:
    game = engine.Game()
    for column in engine.opening(seed):
        game.play(column)
    while not game.is_over():
        game.play((brain.choose if game.turn() == seat else opponent)(*game.discs))
    return game.moves


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        moves = play(request["seed"], load(request["opponent"]), request["seat"])
        print(json.dumps({"seed": request["seed"], "moves": moves}), flush=True)

"""Scores a game from its moves: 1 for a win, 0.5 for a draw, 0 for a loss. It never loads the bot that it judges."""

import json
import sys

import engine
from opponents import load


def judge(moves: list[int], seed: int, seat: int, opponent: str) -> dict[str, object]:
    if moves[: engine.OPENING_MOVES] != engine.opening(seed):
        sys.exit("Error: the game does not start with this seed's opening")
    game, choose = engine.Game(), load(opponent)
    for index, column in enumerate(moves):
        # The bot shares a process with its opponent, so it could have made that one's moves too.
        if index >= engine.OPENING_MOVES and game.turn() != seat and column != choose(*game.discs):
            sys.exit(f"Error: move {index + 1} is not the one that the opponent makes")
        game.play(column)
    if not game.is_over():
        sys.exit("Error: the game was not played to its end")
    result, score = {seat: ("Won", 1.0), None: ("Drew", 0.5)}.get(game.winner(), ("Lost", 0.0))
    return {"seed": seed, "score": score, "summary": f"{result} after {len(moves)} moves."}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        moves = json.loads(request["output"].splitlines()[-1])["moves"]
        print(json.dumps(judge(moves, request["seed"], request["seat"], request["opponent"])), flush=True)

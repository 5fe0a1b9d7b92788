"""Scores a game from its moves: 1 for a win, 0.5 for a draw, 0 for a loss. It never loads the bot that it judges."""

import json
import sys

from policy_manager import Request, serve

import engine
from opponents import load


def judge(request: Request) -> dict[str, object]:
    moves, seat = json.loads(request.output.splitlines()[-1])["moves"], request.seat
    if moves[: engine.OPENING_MOVES] != engine.opening(request.seed):
        sys.exit("Error: the game does not start with this seed's opening")
    game, choose = engine.Game(), load(request.opponent)
    for index, column in enumerate(moves):
        # The bot shares a process with its opponent, so it could have made that one's moves too.
        if index >= engine.OPENING_MOVES and game.turn() != seat and column != choose(*game.discs):
            sys.exit(f"Error: move {index + 1} is not the one that the opponent makes")
        game.play(column)
    if not game.is_over():
        sys.exit("Error: the game was not played to its end")
    result, sign = {seat: ("Won", 1), None: ("Drew", 0)}.get(game.winner(), ("Lost", -1))
    # A win with the very last disc must still be above a draw.
    margin = sign * (engine.COLUMNS * engine.ROWS + 1 - len(moves))
    return {"score": (1 + sign) / 2, "margin": margin, "summary": f"{result} after {len(moves)} moves."}


if __name__ == "__main__":
    serve(judge)

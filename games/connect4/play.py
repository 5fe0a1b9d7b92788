"""Plays games and prints their moves. Each line of input has a seed, an opponent and the bot's seat."""

from policy_manager import Request, serve

import engine
from opponents import load


def play(request: Request) -> dict[str, object]:
    # Imported only now that nothing it prints can pass for an answer.
    import brain

    game, opponent = engine.Game(), load(request.opponent)
    for column in engine.opening(request.seed):
        game.play(column)
    while not game.is_over():
        game.play((brain.choose if game.turn() == request.seat else opponent)(*game.discs))
    return {"moves": game.moves}


if __name__ == "__main__":
    serve(play)

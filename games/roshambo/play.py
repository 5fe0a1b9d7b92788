"""Plays brain.py against a bot of the International RoShamBo Programming Competition, as OpenSpiel has them."""

import ctypes
import os
import sys
import time
from collections import Counter
from pathlib import Path

from policy_manager import BotProcess, Request, serve

# NumPy would start a thread for each core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
try:
    import pyspiel  # type: ignore[import-not-found]
except ImportError:
    sys.exit("Error: this example needs OpenSpiel; install it with: pip install open_spiel")

THROWS = 1000
THROW_SECONDS = 2
GAME = pyspiel.load_game(f"repeated_game(stage_game=matrix_rps(),num_repetitions={THROWS})")


def play(bot: BotProcess, request: Request) -> dict[str, object]:
    seed, opponent, seat = request.seed, request.opponent, request.seat
    if opponent not in pyspiel.roshambo_bot_names():
        sys.exit(f"Error: there is no bot `{opponent}`; choose from {', '.join(pyspiel.roshambo_bot_names())}")
    # The tournament's bots draw their luck from C's generator.
    ctypes.CDLL(None).srandom(seed ^ (seat << 31))
    rival, state = pyspiel.make_roshambo_bot(1, opponent, THROWS), GAME.new_initial_state()
    started, throws = time.monotonic(), []
    bot.new_game("Bot", luck=f"new {seed} {seat}\n")
    theirs = None
    for _ in range(THROWS):
        ours, theirs = bot.call("throw", theirs), rival.step(state)
        if type(ours) is not int or ours not in range(3):
            raise bot.reject(f"it threw {ours!r}, and not 0, 1 or 2")
        state.apply_actions([ours, theirs])
        throws.append((ours, theirs))
    ties, wins, losses = (Counter((ours - theirs) % 3 for ours, theirs in throws)[lead] for lead in range(3))
    return {
        "score": wins - losses,
        "summary": f"Won {wins}, tied {ties} and lost {losses} throws.",
        "game_ms": round(1000 * (time.monotonic() - started)),
        "ours": "".join("RPS"[ours] for ours, _ in throws),
        "theirs": "".join("RPS"[theirs] for _, theirs in throws),
    }


if __name__ == "__main__":
    brain = BotProcess(Path(__file__).with_name("brain.py"), seconds=THROW_SECONDS)
    serve(lambda request: play(brain, request))

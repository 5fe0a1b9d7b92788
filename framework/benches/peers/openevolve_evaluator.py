"""The game as OpenEvolve's evaluation file."""

import os
import time

import noisy_game


def evaluate(program_path: str) -> dict[str, float]:
    started = time.thread_time()
    score = noisy_game.mean_score(program_path)
    # This runs inside one of OpenEvolve's processes, so nothing outside can tell the game's time from the tool's.
    with open(os.environ["BENCH_GAME_SECONDS"], "a") as log:
        print(time.thread_time() - started, file=log)
    return {"combined_score": score}

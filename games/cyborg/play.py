"""Plays one game by the clock, and prints its dump."""

import sys
import time
from typing import Any

from policy_manager import report

from village import TICKS, Village

TICK_SECONDS = 0.05


def play(seed: int) -> dict[str, Any]:
    from player import Player

    village, player, started = Village(seed), Player(), time.monotonic()
    destination, missed = "fields", 0
    for tick in range(TICKS):
        time.sleep(max(0.0, started + tick * TICK_SECONDS - time.monotonic()))
        # The world does not wait for a script that is slow, either. A message is always delivered.
        view, is_late = village.view(), time.monotonic() > started + (tick + 2) * TICK_SECONDS
        if is_late and view.message is None:
            missed += 1
        else:
            destination = player.act(view)
        village.step(destination)
    losses = {f"lost_to_{danger}s": amount for danger, amount in village.losses.items()}
    return {"score": village.wealth, **losses, "missed_ticks": missed, "log": village.log}


if __name__ == "__main__":
    report(lambda: play(int(sys.argv[1])))

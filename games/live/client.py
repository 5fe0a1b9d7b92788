"""Plays one game on a simulated ladder, and prints its dump. For a real ladder, put your own client in its place."""

import math
import random
import time
from typing import Any

from policy_manager import report

CARDS = range(1, 14)
# How far above the prize each style bids, and by how much that varies.
STYLES = {"matcher": (0, 0.5), "outbidder": (1, 1.0), "miser": (-2, 1.5), "gambler": (0, 6.0)}
SECONDS_TO_BE_MATCHED = 3
SECONDS_A_SEASON = 600


def find_opponent() -> str:
    """Each style has its season, so that scores drift whatever the bot does."""
    time.sleep(SECONDS_TO_BE_MATCHED)
    turn = 2 * math.pi * time.time() / SECONDS_A_SEASON
    weights = [1.2 + math.sin(turn + 2 * math.pi * index / len(STYLES)) for index in range(len(STYLES))]
    return random.choices(list(STYLES), weights)[0]


def opponent_bid(style: str, prize: int, hand: list[int]) -> int:
    lead, spread = STYLES[style]
    wanted = random.gauss(prize + lead, spread)
    return min(hand, key=lambda card: abs(card - wanted))


def play(style: str) -> dict[str, Any]:
    from brain import bid

    ours, theirs, score = list(CARDS), list(CARDS), 0
    history: list[tuple[int, int, int]] = []
    for prize in random.sample(CARDS, len(CARDS)):
        our_bid, their_bid = bid(prize, list(ours), list(theirs), list(history)), opponent_bid(style, prize, theirs)
        if our_bid not in ours:
            raise ValueError(f"the bot bid {our_bid!r}, and its hand is {ours}")
        ours.remove(our_bid)
        theirs.remove(their_bid)
        score += prize * ((our_bid > their_bid) - (our_bid < their_bid))
        history.append((prize, our_bid, their_bid))
    rounds = [f"prize {prize}: we bid {our_bid}, they bid {their_bid}" for prize, our_bid, their_bid in history]
    return {"score": score, "opponent": style, "rounds": rounds}


if __name__ == "__main__":
    report(lambda: play(find_opponent()))

"""Plays one game and prints its dump. Replace `play` with your own game.

This one is solitaire Pig: each turn, roll a die until you bank the total or a 1 wipes it out.
"""

import argparse
import random

from policy_manager import report

TURNS = 20


def play(seed: int) -> dict[str, object]:
    # Imported only now that nothing it prints can pass for the score.
    import brain

    score = busts = 0
    for turn in range(1, TURNS + 1):
        # Draw all luck from the seed. Fresh dice each turn give two bots the same rolls however long they
        # kept rolling before, so fewer games are needed to tell them apart.
        dice = random.Random(f"{seed}/{turn}")
        at_stake = 0
        while brain.roll_again(at_stake, TURNS - turn):
            roll = dice.randint(1, 6)
            if roll == 1:
                busts += 1
                break
            at_stake += roll
        else:
            score += at_stake
    # Only "score" is required. The model reads the rest, so say briefly why the game went as it did.
    return {"score": score, "summary": f"Banked {score} points in {TURNS} turns and lost {busts} turns to a 1."}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    seed = parser.parse_args().seed
    report(lambda: play(seed))

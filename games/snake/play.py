"""Plays snake with the bot in brain.py and prints one JSON dump per game.

With no arguments it serves `play_stream`: one request a line on stdin, such as {"seed": 7}.
"""

from __future__ import annotations

import argparse
import json
import random

from policy_manager import Request, serve

import engine

LAST_MOVES = 12
SUMMARIES = {
    "wall": "The snake hit a wall at length {length} although it had a safe move.",
    "own body": "The snake hit its own body at length {length} although it had a safe move.",
    "trapped": "The snake trapped itself with no safe move at length {length}{pocket}.",
    "starved": "The snake starved at length {length} after {hunger} steps without reaching the food.",
    "won": "The snake filled the whole board.",
}


def play(seed: int) -> tuple[list[engine.State], str]:
    """Every position of one game, and why it ended."""
    # Imported only now that nothing it prints can pass for an answer.
    import brain

    random.seed(seed)  # keeps games repeatable if an edit makes the bot use `random`
    state = engine.start(seed)
    states = [state]
    while not (cause := engine.ending(state)):
        move = brain.choose_move(state)
        if cause := engine.collision(state, move):
            break
        state = engine.advance(state, move, seed)
        states.append(state)
    return states, cause


def steps_in_pocket(states: list[engine.State]) -> int:
    """For how many steps before the end the head was shut off from its tail, in a space smaller than the snake."""
    for steps, state in enumerate(reversed(states)):
        for cell in engine.safe_moves(state).values():
            share, reaches_tail = engine.room(state, cell)
            if reaches_tail or round(share * engine.free_cells(state)) >= len(state.body):
                return steps
    return len(states) - 1


def dump(states: list[engine.State], cause: str) -> dict[str, object]:
    """The game's record, kept short because a model reads it."""
    last = states[-1]
    pocket_steps = steps_in_pocket(states)
    pocket = f", {pocket_steps} steps after entering a pocket too small for it" if pocket_steps > 1 else ""
    return {
        "score": last.eaten,
        "cause": cause,
        "summary": SUMMARIES[cause].format(length=len(last.body), hunger=last.hunger, pocket=pocket),
        "steps": len(states) - 1,
        "length": len(last.body),
        "steps_in_pocket": pocket_steps,
        "last_moves": "".join(state.heading for state in states[1:][-LAST_MOVES:]),
        "board": engine.draw(last),
    }


def answer(request: Request) -> dict[str, object]:
    return dump(*play(request.seed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, help="play this one game")
    parser.add_argument("--watch", action="store_true", help="print every board of that game")
    args = parser.parse_args()
    if args.seed is None:
        if args.watch:
            parser.error("--watch needs --seed")
        serve(answer)
        return
    states, cause = play(args.seed)
    if args.watch:
        for step, state in enumerate(states):
            print(f"step {step}, score {state.eaten}", *engine.draw(state), "", sep="\n")
    print(json.dumps({"seed": args.seed, **dump(states, cause)}))


if __name__ == "__main__":
    main()

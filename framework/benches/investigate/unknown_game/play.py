"""Plays a game whose rules the model is not shown. Each line of input has a seed, and is answered with its record."""

import random
from pathlib import Path

from policy_manager import BotProcess, serve
from rules import TURNS, Game


def play(seed: int, bot: BotProcess) -> dict[str, object]:
    # Separate generators keep the seed from the bot.
    game, bot_seed = Game(random.Random(f"chance {seed}")), random.Random(f"bot {seed}").getrandbits(64)
    bot.new_game("Bot", random.Random(bot_seed), luck=bot_seed + 1)
    turns: list[str] = []
    while game.turn < TURNS:
        observation, actions = game.observation(), game.legal_actions()
        choice = bot.call("act", observation, actions)
        if choice not in actions:
            raise bot.reject(f"it chose {choice!r}, but the legal actions are {actions}")
        game.apply(choice)
        turns.append(f"{observation} => {choice} earns {game.last_points}")
    return {"score": game.score, "turns": turns}


if __name__ == "__main__":
    brain = BotProcess(Path(__file__).with_name("brain.py"))
    serve(lambda request: play(request.seed, brain))

"""Plays a game whose rules the model is not shown. Each line of input has a seed, and is answered with its record.

It needs `pip install open_spiel`. This file gives the game away, so keep it from the model.
"""

import json
import os
import random
import subprocess
import sys
import traceback
from typing import IO, Any

BOT, OTHER = 0, 1
# How often the other player moves at random, so that its aim takes some watching to see.
STRAYING = 0.2
STEPS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1), "stand": (0, 0)}


def load_rules() -> Any:  # noqa: ANN401
    try:
        import pyspiel  # type: ignore[import-not-found]
    except ImportError:
        sys.exit("Error: the engine is not installed; see the top of play.py")
    # Twice the default length and coins, which leaves more room between a naive bot and a good one.
    return pyspiel.load_game("coin_game", {"episode_length": 40, "num_coins_per_color": 8})


def play(rules: Any, seed: int, bot: "subprocess.Popen[str]") -> dict[str, object]:  # noqa: ANN401
    # Separate generators keep the luck the same for every bot, and keep the seed from the bot.
    chance, other = random.Random(f"chance {seed}"), random.Random(f"other {seed}")
    bot_seed = random.Random(f"bot {seed}").getrandbits(64)
    state = rules.new_initial_state()
    turns: list[dict[str, str]] = []
    while not state.is_terminal():
        if state.is_chance_node():
            outcomes, weights = zip(*state.chance_outcomes())
            state.apply_action(chance.choices(outcomes, weights)[0])
            continue
        player = state.current_player()
        observation = state.observation_string(player)
        actions = {state.action_to_string(player, action): action for action in state.legal_actions()}
        if player == OTHER:
            choice = move_other(observation, list(actions), other)
        else:
            choice = ask(bot, observation, list(actions), None if turns else bot_seed)
            turns.append({"observation": observation, "action": choice})
        state.apply_action(actions[choice])
    score = state.returns()[BOT]
    return {"seed": seed, "score": score, "turns": turns, "final_observation": state.observation_string(BOT)}


def move_other(observation: str, actions: list[str], generator: random.Random) -> str:
    """Heads for the nearest coin of its own colour, and goes round the other coins where that costs no time."""
    # Both draws are made on every turn, so that later ones do not depend on what the bot did.
    strays, shuffled = generator.random() < STRAYING, generator.sample(actions, len(actions))
    lines = observation.splitlines()
    color = chr(ord("a") + int(lines[0]))
    rows = [line[1:-1] for line in lines if line.startswith("|")]
    cells = {(row, column): symbol for row, line in enumerate(rows) for column, symbol in enumerate(line)}
    coins = [cell for cell, symbol in cells.items() if symbol == color]
    if strays:
        return shuffled[0]
    if not coins:
        return "stand"
    here = next(cell for cell, symbol in cells.items() if symbol == str(OTHER))

    def cost(action: str) -> tuple[int, bool]:
        row, column = here[0] + STEPS[action][0], here[1] + STEPS[action][1]
        distance = min(abs(row - coin[0]) + abs(column - coin[1]) for coin in coins)
        return distance, cells.get((row, column)) not in (" ", color)

    return min(shuffled, key=cost)


def ask(bot: "subprocess.Popen[str]", observation: str, actions: list[str], new_game: "int | None") -> str:
    """`new_game` seeds the bot's generator on its first turn."""
    assert bot.stdin and bot.stdout
    try:
        print(json.dumps([new_game, observation, actions]), file=bot.stdin, flush=True)
        reply = json.loads(bot.stdout.readline())
    except (BrokenPipeError, json.JSONDecodeError):
        sys.exit("Error: the bot ended without an action")
    if "traceback" in reply:
        sys.exit(reply["traceback"].rstrip())
    choice = reply["action"]
    if choice not in actions:
        sys.exit(f"Error: the bot chose {choice!r}, but the legal actions are {actions}")
    return str(choice)


def serve_bot() -> None:
    # The pipes move aside before the bot is loaded, so that nothing it prints or reads can disturb them.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    try:
        answer(requests, replies)
    except Exception:
        print(json.dumps({"traceback": traceback.format_exc()}), file=replies, flush=True)
        # A bot that fails on import may not have been asked yet, and the harness must still be able to ask.
        requests.read()


def answer(requests: IO[str], replies: IO[str]) -> None:
    import brain

    for line in requests:
        new_game, observation, actions = json.loads(line)
        if new_game is not None:
            random.seed(new_game + 1)
            bot = brain.Bot(random.Random(new_game))
        print(json.dumps({"action": bot.act(observation, actions)}, default=repr), file=replies, flush=True)


def main() -> None:
    rules = load_rules()
    # `-S` leaves the installed packages, and so the engine, off the bot's import path.
    command = [sys.executable, "-S", __file__, "--bot"]
    bot = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    for line in sys.stdin:
        print(json.dumps(play(rules, json.loads(line)["seed"], bot)), flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["--bot"]:
        serve_bot()
    else:
        main()

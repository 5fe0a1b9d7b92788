"""Plays a bot in an OpenSpiel game. Each line of input has a seed, the opponents and the bot's seat."""

import argparse
import os
import random
import re
import sys
import time
from typing import Any

from policy_manager import BotError, BotProcess, Request, serve

# NumPy would start a thread for each core, in every process.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
try:
    import pyspiel as spiel  # type: ignore[import-not-found]
except ImportError:
    sys.exit("Error: this example needs OpenSpiel; install it with: pip install open_spiel")

EXPLORATION, MCTS_MEMORY_MB = 2.0, 500


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--game", required=True, help="such as othello, leduc_poker or 'hex(board_size=7)'")
    add("--bot", required=True, metavar="FILE", help="defines make_bot(game, player); from the root of its checkout")
    add("--random-moves", type=int, default=0, help="opening moves from the seed, for a game without luck")
    add("--move-seconds", type=float, default=30, help="a bot that takes longer has failed (%(default)s)")
    return parser.parse_args()


class Table:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        if options.game.partition("(")[0] not in spiel.registered_names():
            sys.exit(f"Error: OpenSpiel has no game `{options.game}`; pyspiel.registered_names() lists them")
        try:
            self.game = spiel.load_game(options.game)
        except spiel.SpielError as error:
            sys.exit(f"Error: cannot load `{options.game}`: {error}")
        kind = self.game.get_type()
        if kind.dynamics != spiel.GameType.Dynamics.SEQUENTIAL:
            sys.exit(f"Error: the players of {options.game} do not take turns, which this harness needs")
        if kind.chance_mode == spiel.GameType.ChanceMode.SAMPLED_STOCHASTIC:
            sys.exit(f"Error: {options.game} draws its own luck, so a seed could not repeat a game")
        if not os.path.isfile(options.bot):
            sys.exit(f"Error: there is no bot {options.bot}; commit it, and give its path from the repository root")
        self.has_secrets = kind.information != spiel.GameType.Information.PERFECT_INFORMATION
        self.bot = BotProcess(options.bot, seconds=options.move_seconds)
        self.rivals: dict[tuple[str, int], BotProcess] = {}

    def rival(self, name: str, copy: int, player: int, luck: int) -> Any:
        """An opponent is built in, the path of a checkout with another version of the bot, or a file."""
        if name == "random":
            return spiel.make_uniform_random_bot(player, luck)
        if match := re.fullmatch(r"mcts:(\d+)", name):
            rollouts = spiel.RandomRolloutEvaluator(1, luck)
            # Its first simulation only opens the root, and leaves no move to choose.
            simulations = max(int(match[1]), 2)
            return spiel.MCTSBot(self.game, rollouts, EXPLORATION, simulations, MCTS_MEMORY_MB, True, luck, False)
        if (name, copy) not in self.rivals:
            if os.path.isabs(name) and os.path.isdir(name):
                file, folder = self.options.bot, name
            elif os.path.isfile(name):
                file, folder = name, "."
            else:
                sys.exit(f"Error: the opponent `{name}` is no committed file, nor `random`, nor like `mcts:100`")
            self.rivals[name, copy] = BotProcess(file, folder, name=name, seconds=self.options.move_seconds)
        return self.rivals[name, copy]

    def seat_all(self, seed: int, opponents: list[str], place: int) -> list[Any]:
        if (players := self.game.num_players()) != len(opponents) + 1:
            sys.exit(f"Error: {self.options.game} is for {players}; set `players` and `opponents` in game.toml to suit")
        names, bots = [*opponents[:place], None, *opponents[place:]], []
        for player, name in enumerate(names):
            # A bot's own luck is repeatable, and is not the game's.
            luck = random.Random(f"{seed} {player}").getrandbits(31)
            bot = self.bot if name is None else self.rival(name, names[:player].count(name), player, luck)
            if isinstance(bot, BotProcess):
                bot.new_game("make_bot", self.game, player, luck=luck)
            bots.append(bot)
        return bots

    def view(self, state: Any, luck: random.Random) -> Any:
        """A state holds every secret, so the mover is given another that it could not tell from the true one."""
        if not self.has_secrets:
            return state
        try:
            return state.resample_from_infostate(state.current_player(), luck.random)
        except spiel.SpielError:
            sys.exit(f"Error: OpenSpiel cannot hide the secrets of {self.options.game}; see the `hanabi` example")

    def choose(self, bot: Any, state: Any, luck: random.Random) -> Any:
        if not isinstance(bot, BotProcess):
            return bot.step(self.view(state, luck))
        action = bot.call("step", self.view(state, luck))
        if type(action) is not int or action not in state.legal_actions():
            raise bot.reject(f"it chose {action!r}, but the legal actions are {state.legal_actions()}")
        return action

    def play(self, request: Request) -> dict[str, object]:
        seed, place = request.seed, request.seat
        bots, state = self.seat_all(seed, request.opponents, place), self.game.new_initial_state()
        luck, disguises = random.Random(seed), random.Random(f"{seed} views")
        moves: list[str] = []
        slowest, forfeit = 0.0, ""
        while not state.is_terminal():
            if state.is_chance_node():
                outcomes, chances = zip(*state.chance_outcomes())
                state.apply_action(luck.choices(outcomes, chances)[0])
                continue
            player, started = state.current_player(), time.monotonic()
            try:
                is_opening = len(moves) < self.options.random_moves
                action = (
                    luck.choice(state.legal_actions()) if is_opening else self.choose(bots[player], state, disguises)
                )
            except BotError as error:
                # Among more than two, no return would be fair to the rest.
                if player == place or len(bots) > 2:
                    who = "the bot" if player == place else "an opponent"
                    sys.exit(f"{state}\nError: {who} failed as player {player}: {error}")
                forfeit = f"The opponent forfeited, as {error}"
                break
            if player == place:
                slowest = max(slowest, time.monotonic() - started)
            moves.append(f"{player}:{state.action_to_string(player, action)}")
            state.apply_action(action)
        worst, best = self.game.min_utility(), self.game.max_utility()
        return {
            "score": 1 if forfeit else (state.returns()[place] - worst) / (best - worst),
            "summary": forfeit or f"As player {place}, the returns were {state.returns()} after {len(moves)} moves.",
            "slowest_move_ms": round(1000 * slowest, 1),
            "moves": " ".join(moves),
            "end": str(state),
        }


if __name__ == "__main__":
    serve(Table(parse_options()).play)

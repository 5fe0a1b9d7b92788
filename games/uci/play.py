"""Plays a UCI engine against others. Each line of input has a seed, an opponent and the bot's seat (0 is White)."""

import argparse
import asyncio
import json
import os
import sys
from pathlib import Path

from policy_manager import Request, report, serve

try:
    import chess
except ImportError:
    sys.exit("Error: this example needs python-chess; install it with: pip install chess")

from game import Game
from openings import Openings
from seat import Seat


def clock(text: str) -> tuple[float, float]:
    base, _, increment = text.partition("+")
    if not float(base) > 0 or not float(increment or 0) >= 0:
        raise ValueError
    return float(base), float(increment or 0)


def option(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def params(file: str) -> dict[str, object]:
    try:
        values = json.loads((Path(file).read_text() if file else "").strip() or "{}")
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"cannot read {file}: {error}") from None
    if not isinstance(values, dict):
        raise argparse.ArgumentTypeError(f'{file} must hold a JSON object, such as {{"KNIGHT": 300}}')
    return values


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--engine", required=True, metavar="COMMAND", help="starts the engine, from the root of its checkout")
    add("--option", type=option, action="append", default=[], metavar="NAME=VALUE", help="for each version of it")
    add("--nodes", type=int, help="for each move")
    add("--depth", type=int, help="for each move")
    add("--clock", type=clock, metavar="10+0.1", help="seconds for the game, and added after each move")
    add("--margin", type=float, default=0.1, help="seconds that a clock may be overdrawn (%(default)s)")
    add("--move-seconds", type=float, default=30, help="without a clock, a longer move is a hang (%(default)s)")
    add("--book", type=Path, help="openings: PGN, or a FEN or an EPD on each line; may be gzipped")
    add("--random-plies", type=int, help="played before the engines start (8, or none after a book)")
    add("--resign", type=int, default=600, help="centipawns of a lead that wins; 0 is never (%(default)s)")
    add("--draw", type=int, default=10, help="centipawns within which a long game is drawn; 0 is never (%(default)s)")
    add("--max-moves", type=int, default=150, help="after which a game is drawn (%(default)s)")
    add = parser.add_argument_group("one game, for `play` in place of `play_stream`").add_argument
    add("--seed", type=int)
    add("--opponent", default="")
    add("--seat", type=int, default=0)
    add("--params", type=params, metavar="FILE", help="a JSON object of constants, to set as the engine's options")
    options = parser.parse_args()
    if options.seed is None and (options.opponent or options.params is not None):
        parser.error("--opponent and --params need --seed; a stream has them in each request")
    if not (options.nodes or options.depth or options.clock):
        parser.error("give --nodes, --depth or --clock")
    if options.random_plies is None:
        options.random_plies = 0 if options.book else 8
    return options


def rival(name: str, options: argparse.Namespace) -> Seat:
    """An opponent is the path of a checkout that holds another version of the engine, or else a command."""
    if os.path.isabs(name) and os.path.isdir(name):
        return Seat(options.engine, name, dict(options.option))
    return Seat(name, ".", {})


async def record(game: Game, color: chess.Color) -> dict[str, object]:
    ending = await game.play()
    start = game.board.root()
    moves = start.variation_san(game.board.move_stack)
    if ending.at_fault == color:
        sys.exit(f"Moves: {moves}\nError: the engine failed as {chess.COLOR_NAMES[color]}: {ending.reason}")
    score, verb = (0.5, "Drew") if ending.winner is None else (1, "Won") if ending.winner == color else (0, "Lost")
    reason = ending.reason if ending.at_fault is None else f"the opponent forfeited, as {ending.reason}"
    return {
        "score": score,
        "summary": f"{verb} as {chess.COLOR_NAMES[color]} on move {game.board.fullmove_number}: {reason}.",
        **game.costs(color),
        "start": start.fen(),
        "moves": moves,
        "end": game.board.fen(),
    }


class Table:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.openings = options, Openings(options.book, options.random_plies)
        self.bot = Seat(options.engine, ".", dict(options.option))
        self.rivals: dict[str, Seat] = {}

    async def play(self, request: Request) -> dict[str, object]:
        if not request.opponent:
            sys.exit('Error: chess needs an opponent; set opponents = ["parent"] in game.toml')
        opponent = self.rivals.setdefault(request.opponent, rival(request.opponent, self.options))
        await self.bot.prepare()
        await opponent.prepare()
        # The opponent has a process of its own even if it is the very same build, and so keeps its defaults.
        taken = await self.bot.set_params(request.params)
        color = request.seat == 0
        game = Game(self.openings.board(request.seed), {color: self.bot, not color: opponent}, self.options)
        dump = await record(game, color)
        return {**dump, "params": taken} if request.params else dump


def main(options: argparse.Namespace) -> None:
    table, loop = Table(options), asyncio.new_event_loop()
    try:
        if options.seed is None:
            serve(lambda request: loop.run_until_complete(table.play(request)))
        else:
            request = Request(options.seed, seat=options.seat, opponent=options.opponent, params=options.params)
            report(lambda: loop.run_until_complete(table.play(request)))
    finally:
        for seat in [table.bot, *table.rivals.values()]:
            loop.run_until_complete(seat.stop())
        loop.close()


if __name__ == "__main__":
    main(parse_options())

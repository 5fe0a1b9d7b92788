"""One engine, in a process of its own. Only its moves and its opinion of the position are read."""

import asyncio
import logging
import shlex
import sys
from collections import Counter
from collections.abc import Mapping
from typing import Optional

import chess
import chess.engine
from policy_manager import Stopwatch

START_SECONDS = 30
# Some engines print a board after each move. A warning for each line would be slow, and would bury a real error.
logging.getLogger("chess.engine").setLevel(logging.ERROR)


class EngineFaultError(Exception):
    """The engine crashed, or broke the rules."""


def setting(option: chess.engine.Option, value: object) -> chess.engine.ConfigValue:
    """`value` as the option takes it. None if it cannot hold that, or could not be put back afterwards."""
    if option.is_managed() or option.default is None or not isinstance(value, (int, float, str)):
        return None
    if option.type == "check":
        return bool(value) if value in (0, 1) else None
    # python-chess would cut a fraction off, and the game would be played with another value than was asked for.
    if option.type == "spin" and (isinstance(value, (bool, str)) or value % 1):
        return None
    try:
        option.parse(option.default)
        return option.parse(int(value) if option.type == "spin" else str(value))
    except chess.engine.EngineError:
        return None


class Seat:
    """The process is kept between games, and is told `ucinewgame`."""

    def __init__(self, command: str, folder: str, options: dict[str, str]) -> None:
        self.command, self.folder, self.options = command, folder, options
        self.process: Optional[tuple[asyncio.SubprocessTransport, chess.engine.UciProtocol]] = None
        # The options that the last game's params set.
        self.changed: list[str] = []

    async def prepare(self) -> None:
        if self.process and not self.process[1].returncode.done():
            return
        try:
            starting = chess.engine.popen_uci(shlex.split(self.command), cwd=self.folder, stderr=None)
            self.process = await asyncio.wait_for(starting, START_SECONDS)
            self.changed = []
            await self.process[1].configure(self.options)
        except asyncio.TimeoutError:
            sys.exit(f"Error: `{self.command}` did not answer `uci` with `uciok`; does it flush its output?")
        except (OSError, chess.engine.EngineError) as error:
            sys.exit(f"Error: cannot start the engine `{self.command}` in {self.folder}: {error}")

    async def set_params(self, params: Mapping[str, object]) -> list[str]:
        """Sets those that an option can hold, in place of the last game's, and returns their names."""
        assert self.process
        engine = self.process[1]
        # Options ignore case, so constants that differ only by it would overwrite each other.
        uses = Counter(name.lower() for name in params)
        known = [name for name in params if name in engine.options and uses[name.lower()] == 1]
        held = {name: value for name in known if (value := setting(engine.options[name], params[name])) is not None}
        usual = {name.lower(): value for name, value in self.options.items()}
        wanted = {name.lower(): usual.get(name.lower(), engine.options[name].default) for name in self.changed}
        wanted.update((name.lower(), value) for name, value in held.items())
        if wanted:
            # Some engines know an option only as they spell it themselves.
            await engine.configure({engine.options[name].name: value for name, value in wanted.items()})
        self.changed = list(held)
        return list(held)

    async def ask(
        self, board: chess.Board, limit: chess.engine.Limit, game: object, seconds: float
    ) -> tuple[chess.Move, chess.engine.InfoDict, float]:
        """Also returns the time taken, less any wait for a core. Raises `asyncio.TimeoutError` after `seconds`."""
        assert self.process
        transport, engine = self.process
        wanted = chess.engine.INFO_BASIC | chess.engine.INFO_SCORE
        watch, left = Stopwatch(transport.get_pid()), seconds
        thinking = asyncio.ensure_future(engine.play(board, limit, game=game, info=wanted))
        while left and not (await asyncio.wait([thinking], timeout=left))[0]:
            left = watch.left(seconds)
        try:
            reply = await asyncio.wait_for(thinking, 0)
        except chess.engine.EngineError as error:
            raise EngineFaultError(str(error)) from None
        if not reply.move:
            raise EngineFaultError(f"it gave no move in {board.fen()}")
        return reply.move, reply.info, watch.seconds()

    async def stop(self) -> None:
        if self.process:
            (transport, engine), self.process = self.process, None
            transport.close()
            await engine.returncode

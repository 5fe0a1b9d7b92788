"""One engine, in a process of its own. Only its moves and its opinion of the position are read."""

import asyncio
import logging
import shlex
import sys
from typing import Optional

import chess
import chess.engine

START_SECONDS = 30
# Some engines print a board after each move. A warning for each line would be slow, and would bury a real error.
logging.getLogger("chess.engine").setLevel(logging.ERROR)


class EngineFaultError(Exception):
    """The engine crashed, or broke the rules."""


class Seat:
    """The process is kept between games, and is told `ucinewgame`."""

    def __init__(self, command: str, folder: str, options: dict[str, str]) -> None:
        self.command, self.folder, self.options = command, folder, options
        self.process: Optional[tuple[asyncio.SubprocessTransport, chess.engine.UciProtocol]] = None

    async def prepare(self) -> None:
        if self.process and not self.process[1].returncode.done():
            return
        try:
            starting = chess.engine.popen_uci(shlex.split(self.command), cwd=self.folder, stderr=None)
            self.process = await asyncio.wait_for(starting, START_SECONDS)
            await self.process[1].configure(self.options)
        except asyncio.TimeoutError:
            sys.exit(f"Error: `{self.command}` did not answer `uci` with `uciok`; does it flush its output?")
        except (OSError, chess.engine.EngineError) as error:
            sys.exit(f"Error: cannot start the engine `{self.command}` in {self.folder}: {error}")

    async def ask(
        self, board: chess.Board, limit: chess.engine.Limit, game: object, seconds: float
    ) -> tuple[chess.Move, chess.engine.InfoDict]:
        """Raises `asyncio.TimeoutError` after `seconds`."""
        assert self.process
        wanted = chess.engine.INFO_BASIC | chess.engine.INFO_SCORE
        try:
            reply = await asyncio.wait_for(self.process[1].play(board, limit, game=game, info=wanted), seconds)
        except chess.engine.EngineError as error:
            raise EngineFaultError(str(error)) from None
        if not reply.move:
            raise EngineFaultError(f"it gave no move in {board.fen()}")
        return reply.move, reply.info

    async def stop(self) -> None:
        if self.process:
            (transport, engine), self.process = self.process, None
            transport.close()
            await engine.returncode

"""One game between two engines: the rules, the clocks and adjudication."""

import asyncio
import statistics
from argparse import Namespace
from typing import NamedTuple, Optional

import chess
import chess.engine

from seat import EngineFaultError, Seat

MATE = 100_000
# Both engines must agree for this many plies in a row, so that neither can claim a result alone.
RESIGN_PLIES, DRAW_PLIES = 6, 16
FIRST_DRAW_PLY = 80


class Ending(NamedTuple):
    winner: Optional[chess.Color]
    reason: str
    # The side that crashed, hung or broke the rules.
    at_fault: Optional[chess.Color] = None


class Game:
    def __init__(self, board: chess.Board, seats: dict[chess.Color, Seat], options: Namespace) -> None:
        self.board, self.seats, self.options = board, seats, options
        self.clocks = dict.fromkeys(chess.COLORS, options.clock[0]) if options.clock else {}
        self.flagged: Optional[chess.Color] = None
        # What the mover thought of each ply, in centipawns for White.
        self.opinions: list[Optional[int]] = []
        self.seconds: dict[chess.Color, list[float]] = {color: [] for color in chess.COLORS}
        self.nodes: dict[chess.Color, list[int]] = {color: [] for color in chess.COLORS}

    async def play(self) -> Ending:
        while not (ending := self.by_the_rules() or self.adjudicated()):
            mover = self.board.turn
            try:
                await self.move(mover)
                continue
            except EngineFaultError as fault:
                ending = Ending(not mover, str(fault), at_fault=mover)
            except asyncio.TimeoutError:
                ending = self.out_of_time(mover)
            # It may still be thinking, and would answer in the next game.
            await self.seats[mover].stop()
            break
        return ending

    async def move(self, mover: chess.Color) -> None:
        allowed = self.clocks[mover] + self.options.margin if self.clocks else self.options.move_seconds
        move, info, spent = await self.seats[mover].ask(self.board, self.limit(), self, allowed)
        if self.clocks:
            self.clocks[mover] = max(self.clocks[mover] - spent, 0) + self.options.clock[1]
        self.seconds[mover].append(spent)
        self.nodes[mover].append(info.get("nodes", 0))
        self.opinions.append(info["score"].white().score(mate_score=MATE) if "score" in info else None)
        self.board.push(move)

    def limit(self) -> chess.engine.Limit:
        limit = chess.engine.Limit(nodes=self.options.nodes, depth=self.options.depth)
        if self.clocks:
            limit.white_clock, limit.black_clock = self.clocks[chess.WHITE], self.clocks[chess.BLACK]
            limit.white_inc = limit.black_inc = self.options.clock[1]
        return limit

    def out_of_time(self, mover: chess.Color) -> Ending:
        if not self.clocks:
            return Ending(not mover, f"it gave no move in {self.options.move_seconds:g} s (--move-seconds)", mover)
        self.flagged = mover
        if self.board.has_insufficient_material(not mover):
            return Ending(None, "time ran out, against too little material to mate")
        return Ending(not mover, "time ran out")

    def by_the_rules(self) -> Optional[Ending]:
        if outcome := self.board.outcome():
            return Ending(outcome.winner, outcome.termination.name.lower().replace("_", " "))
        if self.board.is_repetition(3):
            return Ending(None, "threefold repetition")
        return Ending(None, "fifty moves") if self.board.is_fifty_moves() else None

    def adjudicated(self) -> Optional[Ending]:
        resign, draw = self.options.resign, self.options.draw
        if resign and self.agreed(RESIGN_PLIES, resign, MATE):
            return Ending(chess.WHITE, "adjudication")
        if resign and self.agreed(RESIGN_PLIES, -MATE, -resign):
            return Ending(chess.BLACK, "adjudication")
        if draw and len(self.opinions) >= FIRST_DRAW_PLY and self.agreed(DRAW_PLIES, -draw, draw):
            return Ending(None, "adjudication")
        return Ending(None, "the move limit") if len(self.opinions) >= 2 * self.options.max_moves else None

    def agreed(self, plies: int, low: int, high: int) -> bool:
        recent = self.opinions[-plies:]
        return len(recent) == plies and all(opinion is not None and low <= opinion <= high for opinion in recent)

    def costs(self, color: chess.Color) -> dict[str, float]:
        return {
            "move_ms": round(1000 * statistics.fmean(self.seconds[color] or [0]), 2),
            "nodes": round(statistics.fmean(self.nodes[color] or [0])),
            "lost_on_time": int(self.flagged == color),
        }

"""Turns a seed into the position that a game starts from."""

import random
import sys
from pathlib import Path
from typing import Optional

import chess
import chess.pgn

TRIES = 200


class Openings:
    def __init__(self, book: Optional[Path], random_plies: int) -> None:
        self.book, self.random_plies = book, random_plies
        self.is_pgn = book is not None and book.suffix.lower() == ".pgn"
        self.lines: list[str] = []
        # A large book is only skimmed for where its games start, since each worker reads it anew.
        self.offsets: list[int] = []
        if book is None:
            return
        if not book.is_file():
            sys.exit(f"Error: there is no book {book}; commit it, and give its path from the repository root")
        with book.open(encoding="utf-8-sig", errors="replace") as file:
            if self.is_pgn:
                start = file.tell()
                while chess.pgn.skip_game(file):
                    self.offsets.append(start)
                    start = file.tell()
            else:
                self.lines = [line.strip() for line in file if line.strip() and not line.startswith("#")]
        if not self.lines and not self.offsets:
            sys.exit(f"Error: {book} has no openings; give it a FEN or an EPD on each line, or use a .pgn file")

    def board(self, seed: int) -> chess.Board:
        """Random moves are drawn again until they leave nothing to capture, so that few games are won at the start."""
        luck = random.Random(seed)
        start = self.from_book(luck)
        for _ in range(TRIES):
            board = start.copy()
            for _ in range(self.random_plies):
                if moves := list(board.legal_moves):
                    board.push(luck.choice(moves))
            if not board.is_game_over() and not any(board.generate_legal_captures()):
                break
        return board

    def from_book(self, luck: random.Random) -> chess.Board:
        if self.book is None:
            return chess.Board()
        if self.is_pgn:
            with self.book.open(encoding="utf-8-sig", errors="replace") as file:
                file.seek(luck.choice(self.offsets))
                game = chess.pgn.read_game(file)
            assert game
            if game.errors:
                sys.exit(f"Error: {self.book} has a damaged game: {game.errors[0]}")
            return game.end().board()
        line = luck.choice(self.lines)
        try:
            # The first four fields are all that FEN and EPD share.
            board = chess.Board(" ".join(line.split()[:4]))
            if board.is_valid():
                return board
        except ValueError:
            pass
        sys.exit(f"Error: {self.book} has a line that is no legal position in FEN or EPD: {line}")

"""A small chess engine that speaks UCI: alpha-beta over material, the centre and advanced pawns."""

import math
import sys
import time

import chess

KNIGHT = 250  # tune: 150..500
BISHOP = 250  # tune: 150..500
ROOK = 400  # tune: 300..800
QUEEN = 700  # tune: 500..1400
CENTER = 5  # for a piece in the middle sixteen squares; tune: -20..80
PAWN_ADVANCE = 5  # for a pawn in the other side's half; tune: -20..80
UNDEVELOPED = 0  # for a knight or a bishop on its first rank; tune: -80..20

# Each is also a UCI option, so that one build can play with any values.
OPTIONS = ("KNIGHT", "BISHOP", "ROOK", "QUEEN", "CENTER", "PAWN_ADVANCE", "UNDEVELOPED")
MIDDLE = 0x00003C3C3C3C0000
FAR_HALF = {chess.WHITE: 0xFFFFFFFF00000000, chess.BLACK: 0x00000000FFFFFFFF}
FIRST_RANK = {chess.WHITE: chess.BB_RANK_1, chess.BLACK: chess.BB_RANK_8}
MATE = 30_000


def worth(board: chess.Board, color: chess.Color) -> int:
    own = board.occupied_co[color]
    return (
        100 * chess.popcount(own & board.pawns)
        + KNIGHT * chess.popcount(own & board.knights)
        + BISHOP * chess.popcount(own & board.bishops)
        + ROOK * chess.popcount(own & board.rooks)
        + QUEEN * chess.popcount(own & board.queens)
        + CENTER * chess.popcount(own & MIDDLE & ~board.kings)
        + PAWN_ADVANCE * chess.popcount(own & board.pawns & FAR_HALF[color])
        + UNDEVELOPED * chess.popcount(own & (board.knights | board.bishops) & FIRST_RANK[color])
    )


class OutOfBudgetError(Exception):
    pass


class Search:
    def __init__(self, board: chess.Board, most_nodes: float, seconds: float) -> None:
        self.board, self.most_nodes, self.deadline = board, most_nodes, time.monotonic() + seconds
        self.nodes = 0

    def best_move(self, most_depth: int) -> tuple[chess.Move, int]:
        """Deepens until the budget is spent. The best move so far goes first, so an unfinished pass counts too."""
        moves = self.ordered(list(self.board.legal_moves))
        best, score = moves[0], 0
        try:
            for depth in range(most_depth):
                alpha = -MATE
                for move in sorted(moves, key=lambda move: move != best):
                    value = self.value_of(move, depth, alpha, MATE)
                    if value > alpha:
                        best, score, alpha = move, value, value
        except OutOfBudgetError:
            pass
        return best, score

    def value_of(self, move: chess.Move, depth: int, alpha: int, beta: int) -> int:
        if self.nodes >= self.most_nodes or time.monotonic() > self.deadline:
            raise OutOfBudgetError
        self.nodes += 1
        self.board.push(move)
        value = -self.negamax(depth, -beta, -alpha)
        self.board.pop()
        return value

    def negamax(self, depth: int, alpha: int, beta: int) -> int:
        board = self.board
        if board.halfmove_clock >= 4 and board.is_repetition(2):
            return 0
        if depth > 0 or board.is_check():
            moves = list(board.legal_moves)
            if not moves:
                return board.ply() - MATE if board.is_check() else 0
        else:
            # Past the horizon a side may stand still, or capture.
            alpha = max(alpha, worth(board, board.turn) - worth(board, not board.turn))
            moves = list(board.generate_legal_captures()) if alpha < beta else []
        for move in self.ordered(moves):
            alpha = max(alpha, self.value_of(move, depth - 1, alpha, beta))
            if alpha >= beta:
                break
        return alpha

    def ordered(self, moves: list[chess.Move]) -> list[chess.Move]:
        """The largest victim first, and the smallest attacker."""
        piece_at = self.board.piece_type_at
        return sorted(moves, key=lambda move: (-(piece_at(move.to_square) or 0), piece_at(move.from_square)))


def position(words: list[str]) -> chess.Board:
    end = words.index("moves") if "moves" in words else len(words)
    board = chess.Board(" ".join(words[1:end])) if words[0] == "fen" else chess.Board()
    for move in words[end + 1 :]:
        board.push(chess.Move.from_uci(move))
    return board


def go(board: chess.Board, words: list[str]) -> str:
    limits = dict(zip(words[::2], map(int, words[1::2])))
    side = "w" if board.turn == chess.WHITE else "b"
    clock = limits.get(f"{side}time", math.inf)
    milliseconds = limits.get("movetime", min(clock / 30 + limits.get(f"{side}inc", 0) / 2, clock / 2))
    search = Search(board.copy(), limits.get("nodes", math.inf), milliseconds / 1000)
    move, score = search.best_move(limits.get("depth", 30))
    return f"info nodes {search.nodes} score cp {score}\nbestmove {move}"


def main() -> None:
    board = chess.Board()
    for line in sys.stdin:
        command, *words = line.split() or [""]
        if command == "uci":
            print("id name brain")
            for name in OPTIONS:
                print(f"option name {name} type spin default {globals()[name]} min -2000 max 2000")
            print("uciok", flush=True)
        elif command == "setoption" and len(words) == 4 and words[1].upper() in OPTIONS:
            globals()[words[1].upper()] = int(words[3])
        elif command == "isready":
            print("readyok", flush=True)
        elif command == "position":
            board = position(words)
        elif command == "go":
            print(go(board, words), flush=True)
        elif command == "quit":
            return


if __name__ == "__main__":
    main()

"""Tunes the pawn, file, mobility and king weights of the chess engine BBC 1.2, against itself at depth 3.

That is its last version with a hand-written evaluation. It needs `gcc`, and `pip install chess`.
"""

from public_bot import PublicBot, main

# Its hash table is cleared for each move, so a small one is faster.
CONFIG = """\
editable_files = ["src/old_versions/bbc_1.2.c"]
build = "gcc -O2 -w -o bbc src/old_versions/bbc_1.2.c"
play_stream = "python3 games/uci/play.py --engine ./bbc --depth 3 --option Hash=4"
opponents = ["parent"]
zero_sum = true
score_range = [0, 1]
metrics = ["move_ms", "nodes"]
"""

BBC = PublicBot(
    repository="github.com/maksimKorzh/bbc",
    commit="75544dff0b95390434a5c4d2ebb7ae9fba1707ef",
    paths=["src/old_versions/bbc_1.2.c"],
    markers={
        "const int double_pawn_penalty_opening =": "// tune: -50..10",
        "const int double_pawn_penalty_endgame =": "// tune: -50..10",
        "const int isolated_pawn_penalty_opening =": "// tune: -50..10",
        "const int isolated_pawn_penalty_endgame =": "// tune: -50..10",
        "const int semi_open_file_score =": "// tune: 0..50",
        "const int open_file_score =": "// tune: 0..50",
        "static const int bishop_mobility_opening =": "// tune: 0..15",
        "static const int bishop_mobility_endgame =": "// tune: 0..15",
        "static const int queen_mobility_opening =": "// tune: 0..10",
        "static const int queen_mobility_endgame =": "// tune: 0..10",
        "const int king_shield_bonus =": "// tune: 0..30",
    },
    example="uci",
    config=CONFIG,
    held_out_pairs=400,
)

if __name__ == "__main__":
    main(BBC)

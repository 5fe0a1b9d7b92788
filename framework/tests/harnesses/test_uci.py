import bz2
import gzip
import json

import chess
import pytest

EXAMPLE = "uci"
SHORT = ["--max-moves", "12"]
REPLY = "print(go(board, words), flush=True)"
HANG = "time.sleep(600)"
FAULTS = {
    'print("bestmove Nf3", flush=True)': "nf3",
    'print("bestmove e4e8", flush=True)': "illegal",
    'print("bestmove 0000", flush=True)': "no move",
    'print("bestmove (none)", flush=True)': "no move",
    "sys.exit(3)": "exit code: 3",
}


def test_a_seed_fixes_the_opening_and_the_two_colours_share_the_point(bot, parent):
    white, black, other, again = bot.play((1, 0, parent), (1, 1, parent), (2, 0, parent), (1, 0, parent))
    assert white == again
    assert white["moves"] == black["moves"] != other["moves"]
    assert white["score"] + black["score"] == 1
    assert 0 < white["nodes"] <= 100


def test_the_opponent_is_the_engine_in_its_own_checkout(bot, parent):
    parent.edit('return f"info nodes', 'move = next(iter(board.legal_moves))\n    return f"info nodes')
    games = bot.play(*[(seed, seat, parent) for seed in (1, 2) for seat in (0, 1)], flags=["--nodes", "300"])
    assert sum(game["score"] for game in games) >= 3


def test_an_engine_cannot_print_its_own_score(bot, parent):
    honest = bot.play((1, 0, parent), flags=SHORT)
    bot.boast()
    assert bot.play((1, 0, parent), flags=SHORT) == honest


def test_an_engines_chatter_is_dropped_and_its_errors_are_kept(bot, parent):
    bot.edit(REPLY, f"print(board); print('low on memory', file=sys.stderr); {REPLY}")
    assert set(bot.stream([(1, 0, parent)], SHORT).stderr.splitlines()) == {"low on memory"}


def test_adjudication_needs_both_engines_to_agree(bot, parent):
    bot.edit("score cp {score}", "score cp 5000")
    assert bot.play((1, 0, parent), flags=SHORT)[0]["summary"] == "Drew as white on move 17: the move limit."
    parent.edit("score cp {score}", "score cp -5000")
    assert bot.play((1, 0, parent))[0]["summary"] == "Won as white on move 8: adjudication."
    assert bot.play((1, 0, parent), flags=[*SHORT, "--resign", "0"])[0]["score"] == 0.5


@pytest.mark.parametrize(("fault", "words"), FAULTS.items())
def test_a_fault_fails_the_bots_game_and_forfeits_the_opponents(bot, parent, fault, words):
    bot.edit(REPLY, fault)
    assert words in bot.failure((1, 0, parent)).splitlines()[-1]
    for game in parent.play((1, 0, bot), (2, 1, bot)):
        assert game["score"] == 1 and "forfeited" in game["summary"] and words in game["summary"]


def test_a_hang_loses_on_time_under_a_clock_and_fails_without_one(bot, parent):
    bot.edit(REPLY, HANG)
    for game in bot.play((1, 0, parent), (2, 0, parent), flags=["--clock", "0.1+0.01"]):
        assert (game["score"], game["lost_on_time"]) == (0, 1)
    assert "no move in 0.1 s" in bot.failure((1, 0, parent), ["--move-seconds", "0.1"])


def test_running_out_of_time_against_a_bare_king_is_a_draw(bot, parent):
    bot.edit(REPLY, HANG)
    (bot.root / "book.epd").write_text("4k3/8/8/8/8/8/8/Q3K3 w - -\n")
    flags = ["--clock", "0.1", "--book", "book.epd", "--random-plies", "0"]
    assert bot.play((1, 0, parent), flags=flags)[0]["score"] == 0.5


def test_an_engine_is_told_its_clock_as_it_runs(bot, parent):
    bot.edit(REPLY, f"print(*words, file=sys.stderr); {REPLY}")
    told = bot.stream([(1, 0, parent)], ["--clock", "100+50", "--max-moves", "2"]).stderr.splitlines()
    assert told[0] == "wtime 100000 btime 100000 winc 50000 binc 50000 nodes 100"
    assert 100_000 < int(told[1].split()[1]) <= 150_000


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("book.epd", '\ufeff# Mates\r\n\r\n6k1/5ppp/8/8/8/8/8/R3K3 w - - bm Ra8#; id "1";\r\n'),
        ("book.fen", "6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1"),
        ("book.PGN", '\ufeff[Event "a"]\r\n\r\n1. e4 f6 2. d4 g5 *\r\n\r\n[Event "b"]\r\n\r\n1. e3 f6 2. d3 g5 *\r\n'),
    ],
)
def test_a_book_gives_the_start(bot, parent, name, text):
    (bot.root / name).write_bytes(text.encode())
    games = bot.play(*[(seed, 0, parent) for seed in range(6)], flags=["--book", name, "--random-plies", "0"])
    assert all(game["score"] == 1 and chess.Board(game["end"]).is_checkmate() for game in games)
    assert len({game["moves"] for game in games}) == (2 if name == "book.PGN" else 1)


LEVEL = "1. e4 e5 2. Nf3 Nc6 3. Bb5 a6 4. Ba4 Nf6 5. O-O Be7 6. Re1 b5 7. Bb3 d6 8. c3 O-O"
RESIGNED = f'[Result "1-0"]\n\n{LEVEL} 9. h3 Nxe4 10. Rxe4 Bxh3 11. gxh3 Qd7 12. d3 Qg4+ 13. hxg4 1-0'
POSITION = "4k3/8/8/8/8/8/8/Q3K3 w - -\n"
ONE_MOVE = ["--max-moves", "1"]


@pytest.mark.parametrize(
    ("name", "content", "opening"),
    [
        ("level.pgn", f'[Result "1/2-1/2"]\n\n{LEVEL} 1/2-1/2'.encode(), LEVEL),
        ("level.pgn.gz", gzip.compress(f"{LEVEL} *".encode()), LEVEL),
        ("games.pgn", RESIGNED.encode(), LEVEL),
        ("mates", b"1. e4 e5 2. Bc4 Nc6 3. Qh5 Nf6 4. Qxf7# 1-0", "1. e4 e5 2. Bc4"),
    ],
    ids=["level", "gzipped", "whole", "mated"],
)
def test_a_book_is_played_as_it_is_and_of_a_whole_game_its_opening(bot, parent, name, content, opening):
    (bot.root / name).write_bytes(content)
    games = bot.play(*[(seed, 0, parent) for seed in range(3)], flags=["--book", name, *ONE_MOVE])
    (moves,) = {game["moves"] for game in games}
    assert moves.startswith(opening)
    assert len([word for word in moves.removeprefix(opening).split() if not word.endswith(".")]) == 2


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("book.epd", f"{POSITION * 99}8/8 w - -".encode(), "line 100: this is no legal position"),
        ("book.epd", f"{POSITION * 99}k7/8/1Q6/8/8/8/8/K7 b - -".encode(), "line 100: the game is already over"),
        ("book.pgn", ("1. e4 *\n\n" * 50 + "1. e4 e4 *").encode(), "line 101: this game is damaged"),
        ("book.epd.gz", gzip.compress(POSITION.encode())[:-9], "damaged gzip"),
        ("book.epd.bz2", bz2.compress(POSITION.encode()), "unpack it"),
        ("book.bin", bytes(range(64)), "is not text"),
    ],
    ids=["position", "stalemate", "move", "torn", "packed", "binary"],
)
def test_a_bad_book_fails_the_first_game_with_its_cause(bot, parent, name, content, cause):
    (bot.root / name).write_bytes(content)
    assert cause in bot.failure((1, 0, parent), ["--book", name, *ONE_MOVE])


def test_a_bad_entry_far_into_a_large_book_is_passed_over(bot, parent):
    (bot.root / "book.epd").write_text(POSITION * 5000 + "damaged\n" * 50000)
    assert bot.play((1, 0, parent), flags=["--book", "book.epd", *ONE_MOVE])[0]["start"].startswith("4k3/")


def test_a_wrong_setting_is_named(bot, parent):
    (bot.root / "book.epd").write_text("e4 e5\n")
    assert "no legal position in FEN or EPD: e4 e5" in bot.failure((1, 0, parent), ["--book", "book.epd"])
    assert "no book missing.pgn" in bot.failure((1, 0, parent), ["--book", "missing.pgn"])
    assert "cannot start the engine `no-such-engine`" in bot.failure((1, 0, "no-such-engine"))
    assert "cannot start the engine `false`" in bot.failure((1, 0, "false"))
    assert "Hash" in bot.failure((1, 0, parent), ["--option", "Hash=16"])
    assert "--clock" in bot.failure((1, 0, parent), ["--clock", "1m"])
    assert "set opponents" in bot.failure((1, 0))


def test_waiting_for_a_core_is_not_taken_off_the_clock(bot, parent, crowded_core):
    bot.edit(REPLY, f"exec({crowded_core!r}); {REPLY}")
    assert bot.play((1, 0, parent), flags=["--clock", "1", *ONE_MOVE])[0]["lost_on_time"] == 0


def play_with(bot, opponent, *params, flags=""):
    """The dumps of one game for each of `params`, and the engines' stderr."""
    requests = "".join(
        json.dumps({"seed": 1, "seat": 0, "opponent": str(opponent), **({"params": values} if values else {})}) + "\n"
        for values in params
    )
    ran = bot.run(f"{bot.config['play_stream']} {flags or ' '.join(SHORT)}", requests)
    assert ran.returncode == 0, ran.stderr
    return [json.loads(line) for line in ran.stdout.splitlines()], ran.stderr.splitlines()


def test_params_play_as_an_edit_would_on_our_engine_alone_and_for_one_game(bot, parent):
    (plain, tuned, other, again), _ = play_with(parent, parent, {}, {"center": -20}, {"ROOK": 400}, {})
    assert (tuned["params"], other["params"]) == (["center"], ["ROOK"])
    assert "params" not in plain and "params" not in again
    assert plain["moves"] == other["moves"] == again["moves"] != tuned["moves"]
    bot.edit("CENTER = 5 ", "CENTER = -20 ")
    assert bot.play((1, 0, parent), flags=SHORT)[0]["moves"] == tuned["moves"]
    assert bot.play((1, 0, bot), flags=SHORT)[0]["moves"] != tuned["moves"]


def test_each_marked_constant_of_the_example_is_an_option(bot, parent):
    marked = [line.split()[0] for line in bot.bot.read_text().splitlines() if "tune:" in line]
    assert marked and play_with(bot, parent, dict.fromkeys(marked, 1))[0][0]["params"] == marked


def test_a_param_that_no_option_can_hold_is_not_set(bot, parent):
    refused = {"KNIGHT": 2.5, "BISHOP": 10**6, "ROOK": [1], "QUEEN": True, "KING": 1, "CENTER": -20, "center": 80}
    (plain, game), _ = play_with(bot, parent, {}, refused)
    assert game["params"] == [] and game["moves"] == plain["moves"]


def test_each_kind_of_option_is_set_and_goes_back_to_its_flag_or_default(bot, parent):
    declared = [
        "Scale type string default 1.0",
        "Prune type check default false",
        "Style type combo default calm var calm var wild",
        "Clear type button",
        "MultiPV type spin default 1 min 1 max 9",
    ]
    bot.edit("id name brain", "\\n".join(f"option name {option}" for option in declared))
    bot.edit("        if command ==", "        print(line, end='', file=sys.stderr)\n        if command ==")
    params = {"SCALE": 0.25, "PRUNE": 1, "STYLE": "wild", "knight": 300.0, "CLEAR": 1, "MULTIPV": 2}
    games, heard = play_with(bot, parent, params, {"PRUNE": 2, "STYLE": "odd"}, flags="--max-moves 1 --option KNIGHT=9")
    assert [game["params"] for game in games] == [["SCALE", "PRUNE", "STYLE", "knight"], []]
    assert [line.removeprefix("setoption name ") for line in heard if line.startswith("setoption")] == [
        "KNIGHT value 9",
        *["Scale value 0.25", "Prune value true", "Style value wild", "KNIGHT value 300"],
        *["Scale value 1.0", "Prune value false", "Style value calm", "KNIGHT value 9"],
    ]


def test_a_single_game_takes_its_params_from_a_file(bot, parent):
    command = f"{bot.config['play_stream']} {' '.join(SHORT)} --seed 1 --seat 0 --opponent '{parent}' --params p.json"
    assert "cannot read p.json" in bot.run(command).stderr
    (bot.root / "p.json").write_text('{"CENTER": -20}')
    game, (streamed,) = json.loads(bot.run(command).stdout), play_with(bot, parent, {"CENTER": -20})[0]
    assert game["params"] == ["CENTER"] and game["moves"] == streamed["moves"]

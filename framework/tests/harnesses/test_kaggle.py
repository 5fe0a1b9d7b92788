import pytest

EXAMPLE = "kaggle"
SHORT = ["--configuration", '{"episodeSteps": 25}']
CONNECTX = ["--environment", "connectx"]
FIRST_FREE_COLUMN = "def act(observation):\n    return observation.board.index(0)\n"
# Kaggle allows a minute beyond `actTimeout`, which no setting shortens.
NO_OVERAGE = "kaggle.environments['connectx']['specification']['observation']['remainingOverageTime'] = 0\n"


def test_a_seed_repeats_a_game_whatever_came_before(bot, parent):
    table = (parent, "greedy", "random")
    first, other, again = bot.play((1, 2, *table), (2, 0, *table), (1, 2, *table), flags=SHORT)
    assert first == again != other
    assert first["last_seen"]["index"] == 2 and first["reward"] == first["rewards"][2]


def test_the_score_is_the_share_of_rivals_beaten(bot, parent):
    parent.bot.write_text("def agent(observation):\n    return ['NORTH', 'SOUTH'][observation.step % 2]\n")
    assert bot.play((1, 3, parent, parent, parent))[0]["score"] == 1
    assert parent.play((1, 0, bot, parent, parent), flags=SHORT)[0]["score"] == pytest.approx(1 / 3)


def test_an_agent_cannot_print_its_own_score_or_change_the_games_luck(bot):
    honest = bot.play((1, 0, "greedy"), flags=SHORT)
    bot.boast()
    bot.edit("    global previous_head\n", "    global previous_head\n    __import__('random').seed(0)\n")
    assert bot.play((1, 0, "greedy"), flags=SHORT) == honest


@pytest.mark.parametrize(
    ("action", "words"),
    [("1 / 0", "ZeroDivisionError"), ("'left'", "invalid"), ("99", "invalid"), ("__import__('os')._exit(0)", "ended")],
)
def test_a_fault_fails_the_bots_game_and_forfeits_the_opponents(bot, parent, action, words):
    bot.bot.write_text(f"def agent():\n    return {action}\n")
    parent.bot.write_text(FIRST_FREE_COLUMN)
    assert words in bot.failure((1, 0, "random"), CONNECTX)
    assert [game["score"] for game in parent.play((1, 0, bot), (1, 1, bot), flags=CONNECTX)] == [1, 1]


def test_an_agent_that_overdraws_its_time_fails(bot):
    bot.bot.write_text("def agent():\n    __import__('time').sleep(0.01)\n    return 0\n")
    with (bot.folder / "library.py").open("a") as library:
        library.write(NO_OVERAGE)
    assert "ran out of time" in bot.failure((1, 0, "random"), [*CONNECTX, "--configuration", '{"actTimeout": 0}'])


def test_a_submission_may_import_its_neighbours_and_answer_with_numpy(bot):
    (bot.root / "mine").mkdir()
    (bot.root / "mine/library.py").write_text("from numpy import argmin\n")
    source = "import library\ndef act(obs, config):\n    return library.argmin(obs['board'][: config.columns])\n"
    (bot.root / "mine/main.py").write_text(source)
    flags = [*CONNECTX, "--agent", "mine/main.py", "--random-steps", "4"]
    games = bot.play(*[(seed, seat, "mine/main.py") for seed in (1, 2) for seat in (0, 1)], flags=flags)
    assert games[0]["score"] + games[1]["score"] == 1
    assert games[0]["last_seen"] != games[2]["last_seen"]


def test_a_wrong_setting_is_named(bot):
    assert "environment `goose`" in bot.failure((1, 0, "greedy"), ["--environment", "goose"])
    assert "nor one of: random, greedy" in bot.failure((1, 0, "gredy"))
    assert "no agent main.py" in bot.failure((1, 0, "greedy"), ["--agent", "main.py"])
    assert "set `players`" in bot.failure((1, 0, "random", "random"), CONNECTX)


def test_an_agent_that_hangs_is_stopped_once_its_time_has_run_out(bot):
    bot.bot.write_text("def agent():\n    __import__('time').sleep(600)\n")
    with (bot.folder / "library.py").open("a") as library:
        library.write(NO_OVERAGE)
    assert "took more than" in bot.failure((1, 0, "random"), [*CONNECTX, "--configuration", '{"actTimeout": 0}'])

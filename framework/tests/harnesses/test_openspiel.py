import pytest

EXAMPLE = "openspiel"


def bot_that_plays(action):
    step = f"    def step(self, state):\n        return {action}\n"
    return f"import random, sys\nclass Bot:\n{step}make_bot = lambda *_: Bot()\n"


def test_a_seed_repeats_a_game_and_the_two_seats_share_the_point(bot, parent):
    first, second, other = bot.play((1, 0, parent), (1, 1, parent), (2, 0, parent))
    assert first["moves"] == second["moves"] != other["moves"]
    assert first["score"] + second["score"] == 1
    bot.bot.write_text(bot_that_plays("random.choice(state.legal_actions())"))
    games = bot.play(*[(1, 0, "mcts:10"), (1, 1, "random"), (1, 0, parent)] * 2)
    assert games[:3] == games[3:] and games[2]["moves"] != first["moves"]


def test_a_bot_cannot_print_its_own_score_or_move_for_its_opponent(bot, parent):
    honest = bot.play((1, 0, parent))
    bot.boast()
    bot.edit("return max(actions", "best = max(actions")
    bot.edit("\n    def merit", "        state.apply_action(best)\n        return best\n\n    def merit")
    assert bot.play((1, 0, parent)) == honest


def test_one_of_openspiels_own_bots_needs_two_lines(bot):
    search = "pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 0), 2, 1000, 10, True, 0, False)"
    bot.bot.write_text(f"import pyspiel\nmake_bot = lambda game, player: {search}\n")
    games = bot.play(
        *[(seed, 0, "random") for seed in range(10)], flags=["--game", "tic_tac_toe", "--random-moves", "0"]
    )
    assert min(game["score"] for game in games) >= 0.5 and sum(game["score"] for game in games) >= 9


def test_a_bot_sees_its_own_card_and_not_its_opponents(bot):
    bot.bot.write_text(bot_that_plays("print(*state.history()[:2], file=sys.stderr) or 1"))
    games, flags = [(seed, 0, "random") for seed in range(60)], ["--game", "kuhn_poker", "--random-moves", "0"]
    dealt = [game["end"].split()[:2] for game in bot.play(*games, flags=flags)]
    seen = [line.split() for line in bot.stream(games, flags).stderr.splitlines()]
    assert [cards[0] for cards in seen] == [cards[0] for cards in dealt]
    # Two cards are left, so a guess is right half of the time.
    assert 15 < sum(one == other for one, other in zip(seen, dealt)) < 45


def test_games_for_one_and_for_three(bot, parent):
    for checkout in (bot, parent):
        checkout.bot.write_text(bot_that_plays("state.legal_actions()[-1]"))
    games = bot.play(
        *[(1, seat, parent, parent) for seat in range(3)],
        flags=["--game", "kuhn_poker(players=3)", "--random-moves", "0"],
    )
    # Everybody bets, and one takes the pot.
    assert sorted(game["score"] for game in games) == [0, 0, 1]
    assert bot.play((1, 0), flags=["--game", "catch"])[0]["score"] in (0, 1)


@pytest.mark.parametrize(
    ("action", "words"),
    [("1 / 0", "ZeroDivisionError"), ("27", "it chose 27"), ("None", "it chose None"), ("sys.exit()", "ended")],
)
def test_a_fault_fails_the_bots_game_and_forfeits_the_opponents(bot, parent, action, words):
    bot.bot.write_text(bot_that_plays(action))
    assert words in bot.failure((1, 0, parent))
    assert [game["score"] for game in parent.play((1, 0, bot), (1, 1, bot))] == [1, 1]


def test_a_wrong_setting_is_named(bot):
    assert "no game `otello`" in bot.failure((1, 0, "random"), ["--game", "otello"])
    assert "do not take turns" in bot.failure((1, 0, "random"), ["--game", "goofspiel"])
    assert "set `players`" in bot.failure((1, 0, "random", "random"))
    assert "opponent `mcts`" in bot.failure((1, 0, "mcts"))
    assert "cannot hide the secrets" in bot.failure((1, 0, "random"), ["--game", "phantom_ttt"])
    bot.bot.write_text("")
    assert "must define make_bot" in bot.failure((1, 0, "random"))

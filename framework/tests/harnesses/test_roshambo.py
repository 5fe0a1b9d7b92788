EXAMPLE = "roshambo"


def test_a_seed_repeats_a_game_against_each_bot_in_any_order(bot):
    games = [(1, 0, opponent) for opponent in bot.config["opponents"]]
    assert len(games) == 43 and bot.play(*games) == bot.play(*games[::-1])[::-1]


def test_paper_beats_rock_whatever_the_bot_prints(bot):
    bot.edit("random.randrange(3)", "1")
    assert bot.play((1, 0, "rockbot"))[0]["score"] == 1000
    bot.edit("return 1", "return 2")
    bot.boast()
    assert bot.play((1, 0, "rockbot"))[0]["score"] == -1000


def test_a_throw_that_is_none_fails_the_game(bot):
    bot.edit("random.randrange(3)", "3")
    assert "threw 3" in bot.failure((1, 0, "rockbot"))

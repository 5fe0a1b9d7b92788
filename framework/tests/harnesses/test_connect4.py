import json

EXAMPLE = "connect4"


def refereed(bot, games):
    requests = [{"seed": seed, "seat": seat, "opponent": str(opponent)} for seed, seat, opponent in games]
    lines = [{**request, "output": json.dumps(game)} for request, game in zip(requests, bot.play(*games))]
    ran = bot.run(bot.config["referee_stream"], "".join(json.dumps(line) + "\n" for line in lines))
    assert ran.returncode == 0, ran.stderr
    return [json.loads(line) for line in ran.stdout.splitlines()]


def test_the_margin_is_higher_for_a_quicker_win_and_a_slower_loss(bot, parent):
    games = refereed(bot, [(seed, seat, parent) for seed in range(100) for seat in (0, 1)])
    assert {game["score"] for game in games} == {0, 0.5, 1}
    for game in games:
        empty_cells = 42 - int(game["summary"].split()[2])
        assert game["margin"] == {1: empty_cells + 1, 0.5: 0, 0: -empty_cells - 1}[game["score"]]


def test_nothing_that_the_bot_prints_reaches_the_referee(bot):
    honest = bot.play((1, 0, "negamax"))
    bot.boast()
    assert bot.play((1, 0, "negamax")) == honest

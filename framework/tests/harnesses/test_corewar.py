EXAMPLE = "corewar"


def play(bot, opponent, seeds=(1, 2, 3)):
    return bot.play(*[(seed, seed % 2, f"games/corewar/opponents/{opponent}.red") for seed in seeds])


def test_a_seed_repeats_a_game_and_each_opponent_can_be_played(bot):
    for opponent in (bot.folder / "opponents").iterdir():
        first, again, other = play(bot, opponent.stem, (1, 1, 3))
        assert first == again and first["rounds"] != other["rounds"]


def test_death_scores_nothing_and_a_tie_a_third(bot):
    bot.bot.write_text("dat 0, 0")
    assert [game["score"] for game in play(bot, "imp")] == [0] * 3
    bot.bot.write_text("mov.i #0, 1")
    assert [game["score"] for game in play(bot, "imp")] == [1 / 3] * 3


def test_p_space_lasts_for_a_game_whoever_moves_first(bot):
    # It dies in the first round, having left a mark that makes it an imp from then on.
    bot.bot.write_text("ldp.ab #7, #0\njmn imp, -1\nstp.ab #1, #7\ndat 0, 0\nimp mov.i #0, 1")
    assert [game["ties"] for game in play(bot, "imp")] == [9] * 3


def test_a_warrior_that_does_not_assemble_fails_its_check_with_the_assemblers_words(bot):
    assert bot.run(bot.config["checks"][0]).returncode == 0
    bot.edit("jmp", "jump")
    failed = bot.run(bot.config["checks"][0])
    assert failed.returncode != 0 and "jump" in failed.stderr

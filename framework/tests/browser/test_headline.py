"""The first page says truly how much better the bot is, whatever has happened to it, to base and to the rules."""

import json
import re
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect
from test_trust import edit, hand_in

BETTER = "better than the first version"


def scoring(score, keys=""):
    return f"{keys}\nplay = '. ./bot.sh; . ./rules.sh; echo $(({score}))'\n[trial]\nmin_pairs = 10\n"


@pytest.fixture
def game(bot, bare):
    def set_up(score="SKILL * 10 + BONUS + {seed} % 7", keys=""):
        bare.write("rules.sh", "BONUS=0\n")
        return bot(scoring(score, keys))

    return set_up


@pytest.fixture
def look(page, bare):
    """Checks the headline, and returns the game's card."""

    def check(headline):
        with bare.served() as url:
            page.goto(url)
        card = page.locator("section[data-key='g']")
        expect(card.locator(".strength")).to_have_text(headline)
        return card

    return check


def commit(repository, path, text):
    repository.write(path, text)
    repository.commit()


def test_a_worse_bot_on_base_is_uncounted_and_then_a_drop(game, look, bare):
    game("SKILL * 10 - SLOTH + {seed} % 7")
    commit(bare, "bot.sh", "SLOTH=0\n\nSKILL=5\n")
    edit(bare, 5, 7)
    commit(bare, "bot.sh", "SLOTH=45\n\nSKILL=5\n")
    expect(look(f"+20 {BETTER}").locator(".uncounted")).to_contain_text("main has 1 commit that the bot lacks")
    bare.run("fork")
    expect(look("-25 worse than the first version").locator(".uncounted")).to_have_count(0)


def test_a_change_of_the_scoring_is_no_gain(game, look):
    repository = game()
    repository.run("fork")
    repository.run("play")
    commit(repository, "rules.sh", "BONUS=900\n")
    repository.run("fork")
    repository.run("play")
    expect(look("No change from the first version")).to_contain_text(re.compile(r"mean score 95\d"))


def test_a_readme_leaves_the_gain(game, look):
    repository = game()
    edit(repository, 5, 7)
    commit(repository, "README.md", "A bot.")
    repository.run("fork")
    look(f"+20 {BETTER}")


@pytest.mark.parametrize(
    ("score", "keys", "gain"),
    [("(1 << {seed} % 20) * (SKILL - 3)", "score_scale = 'log'", "+100%"), ("{seed} % 9999 + SKILL * 10", "", "+20")],
)
def test_the_gain_is_paired_and_on_the_games_scale(game, look, score, keys, gain):
    edit(game(score, keys), 5, 7)
    look(f"{gain} {BETTER}")


def test_on_inputs_it_is_each_cases_gain_and_says_that_trials_played_them(page, game, look, bare):
    for case in range(1, 61):
        bare.write(f"in/{case}", str(case * 997))
    edit(game("$(cat {input}) + 5 * SKILL", "inputs = 'in/*'"), 5, 7)
    expect(look(f"+10 {BETTER}")).to_contain_text("but trials did")


def test_an_approval_and_a_change_of_ones_own_are_counted_at_once(game, look):
    repository = game(keys="merge = 'review'")
    repository.run("approve", edit(repository, 5, 7)["id"])
    look(f"+20 {BETTER}")
    repository.run("approve", repository.run("reset")["ended"][0]["graduation"]["id"])
    repository.write("bot.sh", "SKILL=8\n")
    repository.run("approve", repository.run("try", "--land")["id"])
    look(f"+30 {BETTER}")


def test_a_weeks_work_waits_and_once_rejected_was_not_kept(page, game, look):
    repository = game()
    edit(repository, 5, 7)
    [week] = repository.run("reset", on="20T23")["ended"]
    expect(look(f"+20 {BETTER}").locator(".trend")).to_have_text("The work of 2026-W51 (+20) waits for approval.")
    with repository.served() as url:
        page.goto(url)
        page.get_by_role("link", name="The work of 2026-W51").click()
        expect(page).to_have_title(re.compile("^Graduation"))
        expect(page.locator("main")).not_to_contain_text(re.compile("Made by|From game|Candidate"))
    repository.run("reject", week["graduation"]["id"], "--reason", "no")
    expect(look("No change from the first version").locator(".trend")).to_contain_text("was not kept")


def test_a_week_that_passes_with_no_daemon_leaves_the_gain(game, look):
    repository = game()
    edit(repository, 5, 7)
    repository.clock.write_text("2026-12-29T09:00:00Z")
    look(f"+20 {BETTER}")


def test_a_live_gain_has_no_window(bot, look):
    repository = bot("evolve_every = 9999")
    repository.write("policy-manager.toml", "[server]\nmax_queue = 9999")
    repository.run("fork")
    hand_in(repository, [10] * 3)
    commit(repository, "bot.sh", "SKILL=9\n")
    played = repository.run("fork")["commit"]
    with repository.served(options=()) as url:
        for number in range(1010):
            dump = json.dumps({"game_id": f"{number}", "score": 31, "commit": played})
            urlopen(f"{url}/api/games/g/runs", dump.encode()).close()
    expect(look(f"+21 {BETTER}")).to_contain_text("3 live games before and 1010 after")


def test_after_several_merges_it_is_the_gain_so_far(game, look):
    repository = game()
    for skill in (5, 7, 9):
        edit(repository, skill, skill + 2)
    look(f"+60 {BETTER}")


def test_games_with_an_edit_switched_on_are_not_the_plain_bots(bot, look):
    repository = bot("")
    hand_in(repository, [5])
    change = edit(repository, 5, 7)
    for number in range(18):
        checkout = repository.run("checkout")
        score = 48 if "=7" in (repository.root / checkout["path"] / "bot.sh").read_text() else 5
        repository.write(
            "dump.json", json.dumps({"game_id": f"{number}", "score": score, "commit": checkout["commit"]})
        )
        repository.run("submit", "dump.json")
        if number == 5:
            expect(look("No change from the first version")).to_contain_text("mean score 5.")
        if number == 7:
            assert repository.run("sync")[0]["id"] == change["id"]
    expect(look(f"+43 {BETTER}")).to_contain_text("mean score 5 → 48")


def test_where_lower_is_better_the_gain_is_positive_like_its_edits(game, look):
    edit(game("100 - SKILL * 4 + {seed} % 1", "goal = 'min'"), 5, 7)
    card = look(f"+8 {BETTER}")
    expect(card).to_contain_text("80 → 72 (lower is better)")
    expect(card.locator("li")).to_contain_text("gain +8")


def test_it_is_what_status_says_also_after_a_trial_that_was_cut_short(game, look):
    repository = game("{seed} % 9999 + SKILL * 10")
    edit(repository, 5, 7)
    assert edit(repository, 7, 1)["outcome"] == "rejected"
    strength = repository.run("status")["strength"]
    expect(look(f"+{strength['gain']:.0f} {BETTER}")).to_contain_text(f"→ {strength['after']['mean']:.0f}")

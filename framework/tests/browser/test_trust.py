"""What the dashboard says must be so, also while a bot is tuned, broken, reverted or reset."""

import json
import re
import subprocess

import pytest
from conftest import BINARY, PLAY
from playwright.sync_api import expect
from test_dashboard import LIVE, section

MODEL = "[model]\nprovider = 'command'\ncommand = 'cd {} && sh model.sh'\nretries = 0\n"


def edit(repository, old, new, summary="Be bolder.", *options, exits=0):
    change = {"path": "bot.sh", "old_str": f"={old}", "new_str": f"={new}"}
    repository.write("reply.json", json.dumps({"edits": [change], "summary": summary}))
    if not (repository.root / "model.sh").exists():
        repository.write("model.sh", "grep -q '# Editable files' && cat reply.json || echo '{\"score\": 5}'")
    repository.write("policy-manager.toml", MODEL.format(repository.root))
    return repository.run("evolve", *options, exits=exits)


def hand_in(repository, scores):
    commit = repository.run("checkout")["commit"]
    for score in scores:
        repository.games = getattr(repository, "games", 0) + 1
        repository.write("dump.json", json.dumps({"game_id": f"n{repository.games}", "score": score, "commit": commit}))
        repository.run("submit", "dump.json")


def test_after_init_and_tune_the_headline_is_the_gain_on_held_out_games(page, bare):
    bare.run("init", "--game", "pig")
    bare.commit()
    record = bare.run("tune", "--games", "400", "--seed", "1")
    with bare.served() as url:
        page.goto(url)
        expect(page.locator(".strength")).to_have_text(re.compile(r"^\+[\d.]+ better than the first"))
        expect(section(page, "pig")).to_contain_text("held-out seeds")
        page.goto(f"{url}/attempts/{record['id']}")
        expect(section(page, "The search").locator("tbody")).to_contain_text("BANK_AT")


def test_a_running_tune_shows_its_generation_and_best_values(page, bot):
    repository = bot(PLAY.replace(". ./bot.sh", "sleep 0.01; . ./bot.sh"))
    command = [BINARY, "tune", "--for", "5m"]
    with repository.served() as url, subprocess.Popen(command, cwd=repository.root, env=repository.environment) as tune:
        try:
            page.goto(url)
            expect(section(page, "Running now")).to_contain_text(re.compile(r"tuning: generation \d+"), **LIVE)
            expect(page.locator(".search")).to_contain_text(re.compile(r"[1-9]\d* generation"), **LIVE)
            expect(page.locator(".search td")).to_have_text(["SKILL", "5", re.compile(r"\d+")])
        finally:
            tune.kill()


def test_a_title_is_not_cut_at_an_abbreviation(page, bot):
    repository = bot()
    record = edit(repository, 5, 7, "Weigh food vs. space")
    with repository.served() as url:
        page.goto(f"{url}/attempts/{record['id']}")
        expect(page.locator("h1")).to_have_text("Weigh food vs. space")


def test_lists_have_ids_a_search_and_links_both_ways(page, bot):
    repository = bot("play = 'echo 1'\ngate = 'none'")
    ids = [edit(repository, 5 + step, 6 + step, f"Step #{step}: 100%.")["id"] for step in range(52)][::-1]
    with repository.served() as url:
        page.goto(f"{url}/games/g")
        shown = page.locator("#attempts li .note > code:first-child")
        expect(page.get_by_role("link", name="Newer attempts")).to_have_count(0)
        for way, start in [("Older", 25), ("Older", 50), ("Newer", 25), ("Newer", 0)]:
            page.get_by_role("link", name=f"{way} attempts").click()
            expect(shown).to_have_text(ids[start : start + 25])
        commit = repository.run("show", ids[3])["commit"]
        searches = [("100% merged STEP #7:", [ids[-8]]), (ids[30][:8], [ids[30]]), (commit[:10], [ids[3]]), ("_", [])]
        for words, found in searches:
            page.get_by_role("searchbox").fill(words)
            page.keyboard.press("Enter")
            expect(shown).to_have_text(found)


def test_a_banner_goes_when_its_cause_is_mended_or_its_attempt_given_up(page, bot):
    repository = bot("checks = ['test -f needed']\n" + PLAY)
    banner = section(page, "g needs attention")
    edit(repository, 5, 7, exits=1)
    with repository.served() as url:
        page.goto(url)
        expect(banner).to_contain_text("test -f needed")
        repository.write("needed", "")
        repository.commit()
        expect(banner).to_have_count(0, **LIVE)

        repository.write("model.sh", "exit 1")
        waiting = edit(repository, 5, 7, exits=1)
        expect(banner).to_be_visible(**LIVE)
        repository.run("reject", waiting["id"], "--reason", "not now")
        expect(banner).to_have_count(0, **LIVE)


def test_a_spent_budget_has_a_banner_for_that_day_only(page, bot):
    repository = bot()
    repository.write("policy-manager.toml", "[budget]\ngames_per_day = 4")
    repository.run("play", "--games", "4")
    with repository.served() as url:
        page.goto(url)
        expect(page.locator(".trouble")).to_contain_text("budget.games_per_day")
        repository.run("evolve", exits=1)
        expect(page.locator(".trouble")).to_contain_text("the next step may take", **LIVE)
        repository.clock.write_text("2026-12-15T09:00:00Z")
        expect(page.locator(".trouble")).to_have_count(0, **LIVE)


def test_broken_settings_have_a_banner_until_they_are_mended(page, bot):
    repository = bot()
    with repository.served() as url:
        page.goto(f"{url}/games/g")
        repository.write("policy-manager.toml", "[budgte]")
        expect(page.locator(".trouble")).to_contain_text("the nearest is budget", **LIVE)
        repository.write("policy-manager.toml", "[budget]")
        expect(page.locator(".trouble")).to_have_count(0, **LIVE)


def test_an_edit_in_play_shows_its_games_and_is_not_called_better(page, bot):
    repository = bot("")
    hand_in(repository, [50])
    record = edit(repository, 5, 7)
    for _ in range(6):
        hand_in(repository, [50])
    with repository.served() as url:
        page.goto(url)
        in_play = page.locator("[data-key='in play'] li")
        expect(in_play).to_contain_text(record["id"])
        expect(in_play).to_contain_text(re.compile(r"\d+ games? with it and \d+ without"))
        expect(page.locator("main")).not_to_contain_text("better than")


def test_a_reverted_edit_is_not_counted_as_landed_and_leads_to_its_revert(page, bot):
    repository = bot()
    change = edit(repository, 5, 7)
    revert = repository.run("revert", change["id"])
    with repository.served() as url:
        page.goto(url)
        expect(page.locator("main")).to_contain_text("0 of 1 attempt landed, and 1 more reverted")
        expect(page.get_by_role("link", name="Its revert")).to_have_attribute("href", f"/attempts/{revert['id']}")
        page.goto(f"{url}/attempts/{change['id']}")
        page.get_by_role("link", name="Its revert").click()
        expect(page).to_have_title(re.compile(f"^Revert {revert['id']}"))
        expect(page.locator("main")).not_to_contain_text(re.compile("Made by|From game|The analysis"))
        repository.run("reset", on="20T23")
        page.goto(f"{url}/reports")
        expect(page.locator("td").last).to_have_text("0 of 1")


def test_a_failed_attempt_shows_its_error_and_its_last_draft(page, bot):
    repository = bot("checks = ['sh -n bot.sh']\n" + PLAY)
    model = "grep -q '# Editable files' || { echo '{\"score\": 5}'; exit; }; cat reply.json && rm reply.json"
    repository.write("model.sh", model + " || { echo the model fell over >&2; exit 1; }")
    record = edit(repository, 5, "(7", "Be bolder.", "--dry-run", exits=1)
    assert record["outcome"] == "failed"
    with repository.served() as url:
        page.goto(f"{url}/attempts/{record['id']}")
        expect(page.locator(".cause")).to_contain_text("the model fell over")
        expect(section(page, "Its last draft").locator(".added")).to_contain_text("SKILL=(7")
        expect(section(page, "Builds and checks").get_by_text("Syntax error").first).to_be_visible()


def test_the_focus_stays_on_its_attempt_while_the_list_grows(page, bot):
    repository = bot("play = 'echo 1'\ngate = 'none'")
    first = edit(repository, 5, 6, "The first.")
    with repository.served() as url:
        page.goto(url)
        page.get_by_role("link", name="The first.").focus()
        # Enough to push it off the overview's short list.
        for skill in (6, 7, 8):
            edit(repository, skill, skill + 1, f"From {skill}.")
        repository.write("policy-manager.toml", "broken")
        expect(page.locator(".trouble")).to_be_visible(**LIVE)
        expect(page.get_by_role("link", name="From 8.")).to_be_visible()
        page.keyboard.press("Enter")
        expect(page).to_have_url(f"{url}/attempts/{first['id']}")


@pytest.mark.parametrize("start", [10**6, 5 * 10**12])
def test_ticks_differ_and_fit_for_large_scores(page, bot, start):
    repository = bot("")
    hand_in(repository, [start + 1, start + 2, start + 4])
    with repository.served() as url:
        page.goto(f"{url}/games/g")
        ticks = page.locator(".tick[x='-8']")
        labels = ticks.all_text_contents()
        assert len(set(labels)) == len(labels) > 1
        assert min(tick.bounding_box()["x"] for tick in ticks.all()) > page.locator(".card").first.bounding_box()["x"]


@pytest.mark.parametrize("token", ["attempts", "stylesheet", "candidate"])
def test_a_token_that_is_a_common_word_breaks_no_page(browser, bot, token):
    repository = bot()
    repository.environment["POLICY_MANAGER_TOKEN"] = token
    record = edit(repository, 5, 7)
    with repository.served() as url, browser.new_page(http_credentials={"username": "", "password": token}) as page:
        page.goto(url)
        expect(page.locator(".card").first).to_have_css("border-radius", "10px")
        page.get_by_role("link", name="Be bolder.").click()
        expect(page).to_have_url(f"{url}/attempts/{record['id']}")
        expect(page.locator("h1")).to_have_text("Be bolder.")
        assert token not in page.locator("main").text_content()


def test_a_changed_token_is_called_that(browser, bot):
    repository = bot()
    repository.environment["POLICY_MANAGER_TOKEN"] = "the-first-token"
    with browser.new_page(http_credentials={"username": "me", "password": "the-first-token"}) as page:
        with repository.served() as url:
            page.goto(url)
        expect(page.get_by_role("status")).to_contain_text("not answering", **LIVE)
        repository.environment["POLICY_MANAGER_TOKEN"] = "the-second-token"
        with repository.served(url.removeprefix("http://")):
            expect(page.get_by_role("status")).to_contain_text("no longer accepts your token", **LIVE)

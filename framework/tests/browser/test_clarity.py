"""The dashboard says what is going on, what comes next and where to find things, also while something is wrong."""

import json
import os
import re
import subprocess
from contextlib import contextmanager

import pytest
from conftest import BINARY, PLAY
from playwright.sync_api import expect
from test_dashboard import LIVE, section
from test_trust import MODEL, edit, hand_in

UNGATED = "play = 'echo 1'\ngate = 'none'\n"


@contextmanager
def running(repository, *arguments):
    with subprocess.Popen([BINARY, *arguments], cwd=repository.root, env=repository.environment) as command:
        try:
            yield command
        finally:
            command.kill()


def hanging(condition="true"):
    """A game that never ends where the shell's `condition` holds."""
    return "timeout = '10m'\n" + PLAY.replace("; echo", f"; {condition} && sleep 600; echo")


def photograph(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def search(page, words):
    page.get_by_role("searchbox").fill(words)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return page.locator("#attempts li .note > code:first-child")


def test_a_banner_goes_once_the_model_answers_and_not_after_the_trial(page, bot):
    # Practice has the low seeds, so only the trial hangs.
    repository = bot(hanging("[ $SKILL = 7 ] && [ {seed} -ge 100000 ]"))
    repository.write("model.sh", "exit 1")
    for _ in range(5):
        edit(repository, 5, 7, exits=1)
    with repository.served() as url:
        page.goto(url)
        expect(section(page, "g is stuck")).to_contain_text("The next try is the next cycle")
        repository.write("model.sh", "grep -q '# Editable files' && cat reply.json || echo '{\"score\": 5}'")
        with running(repository, "evolve"):
            expect(section(page, "Running now")).to_contain_text("trial", **LIVE)
            expect(page.locator(".trouble")).to_have_count(0)


def test_a_banner_says_when_the_daemon_tries_again(page, bot):
    repository = bot("autoplay = true\n" + PLAY)
    repository.write("model.sh", "exit 1")
    repository.write("policy-manager.toml", MODEL.format(repository.root) + "[run]\npoll = '10m'")
    with repository.served() as url, running(repository, "serve", "--listen", "127.0.0.1:0"):
        page.goto(url)
        expect(page.locator(".trouble")).to_contain_text("try again at 09:10:00", **LIVE)
        photograph(page, "retry")


def test_a_budget_with_no_room_for_the_next_request_is_called_spent(page, bot):
    repository = bot()
    edit(repository, 5, 7)
    settings = MODEL.format(repository.root) + "max_tokens = 10\nusd_per_million = { input = 100, output = 100 }\n"
    repository.write("policy-manager.toml", settings + "[budget]\ngames_per_day = 100000\nusd_per_day = 1")
    with repository.served() as url, running(repository, "run", "--cycles", "99"):
        page.goto(url)
        expect(section(page, "Today's budget is spent")).to_contain_text("the next step may take", **LIVE)
        expect(page.locator(".trouble")).to_have_count(1)
        expect(page.locator("progress.bad")).to_have_attribute("aria-label", "Share of the cap on usd")
        photograph(page, "budget")


def test_a_model_that_hangs_shows_how_long_it_has_taken(page, bot):
    repository = bot()
    repository.write("model.sh", "while [ -e hangs ]; do sleep 0.1; done")
    repository.write("hangs", "")
    repository.write("policy-manager.toml", MODEL.format(repository.root))
    with repository.served() as url, running(repository, "evolve"):
        try:
            page.goto(url)
            expect(section(page, "Running now")).to_contain_text(re.compile(r"waiting for .*\(\d+s so far\)"), **LIVE)
        finally:
            (repository.root / "hangs").unlink()


def test_a_model_that_has_answered_is_not_blamed_for_a_practice_game_that_hangs(page, bot):
    repository = bot(hanging("[ $SKILL = 7 ]"))
    edit(repository, 5, 5)
    repository.write("reply.json", json.dumps({"edits": [{"path": "bot.sh", "old_str": "=5", "new_str": "=7"}]}))
    with repository.served() as url, running(repository, "evolve"):
        page.goto(url)
        expect(section(page, "Running now")).to_contain_text("practising", **LIVE)


def test_what_is_running_is_on_the_first_screen(page, lived):
    page.goto(lived.url)
    expect(section(page, "Running now")).to_be_in_viewport(ratio=1)
    assert section(page, "Running now").bounding_box()["y"] < section(page, "snake").bounding_box()["y"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("play", "measuring the bot"),
        ("compare main main", "comparing two versions"),
        ("try", "comparing two versions"),
        ("report", "making a report"),
    ],
)
def test_a_command_that_takes_no_lock_shows_until_it_is_killed(page, bot, command, words):
    repository = bot(hanging())
    repository.run("fork")
    repository.write("bot.sh", "SKILL=6\n")
    with repository.served() as url:
        with running(repository, *command.split()):
            page.goto(url)
            expect(section(page, "Running now")).to_contain_text(f"g: {words}", **LIVE)
            assert repository.run("status")["activity"].startswith(words)
        page.reload()
        expect(section(page, "Running now")).to_contain_text("g: idle")


def test_commands_that_run_at_once_all_show(page, bot):
    repository = bot(hanging())
    with repository.served() as url, running(repository, "play"), running(repository, "compare", "main", "main"):
        page.goto(url)
        for words in ("measuring the bot", "comparing two versions"):
            expect(section(page, "Running now")).to_contain_text(words, **LIVE)


def test_an_edit_in_play_says_what_will_decide_it_and_once_kept_is_dated_by_its_landing(page, bot):
    repository = bot("gate = 'experiment'")
    hand_in(repository, [50])
    record = edit(repository, 5, 7)

    def play_by_skill(games):
        for _ in range(games):
            deal = repository.run("checkout")
            with open(f"{deal['path']}/bot.sh") as dealt:
                score = 70 if "=7" in dealt.read() else 50
            repository.games += 1
            dump = {"game_id": f"n{repository.games}", "score": score, "commit": deal["commit"]}
            repository.write("dump.json", json.dumps(dump))
            repository.run("submit", "dump.json")

    play_by_skill(4)
    outlook = r"It is [\d.]+ standard errors ahead, after 4 games. It is kept at 1 standard error ahead"
    status = subprocess.check_output([BINARY, "status"], cwd=repository.root, env=repository.environment, text=True)
    assert re.search(outlook, status)
    with repository.served() as url:
        page.goto(f"{url}/attempts/{record['id']}")
        expect(page.locator(".cause")).to_contain_text(re.compile(outlook))
        page.goto(url)
        expect(page.locator("[data-key='in play'] li")).to_contain_text(re.compile(outlook))
        expect(section(page, "Running now")).to_contain_text("g: 1 edit in play")
        photograph(page, "in-play")

        play_by_skill(12)
        page.reload()
        expect(page.locator("[data-key='in play'] li")).to_contain_text("The next cycle keeps it")
        repository.run("sync", on="17T15")
        page.reload()
        expect(page.locator("li", has_text="kept after").locator("time")).to_have_text("Thu 17 Dec, 15:00")


def test_a_review_names_its_game_and_command_and_goes_once_approved_though_it_has_the_focus(page, bot):
    repository = bot("merge = 'review'\n" + PLAY)
    first, second = edit(repository, 5, 7, "The first."), edit(repository, 5, 8, "The second.")
    with repository.served() as url:
        page.goto(url)
        rows = section(page, "waiting for you").locator("li")
        expect(rows).to_contain_text([f"policy-manager approve {record['id']} lands it" for record in (first, second)])
        expect(rows.first).to_contain_text("g · edit")
        photograph(page, "reviews")
        page.get_by_role("link", name="The first.").focus()
        repository.run("approve", first["id"])
        expect(rows).to_have_text([re.compile("The second")], **LIVE)


def test_a_search_finds_any_case_a_phrase_and_a_name_in_a_diff_and_the_counts_follow_it(page, bot):
    repository = bot(UNGATED)
    first = edit(repository, 5, 6, "Éviter les murs [a*b].")["id"]
    second = edit(repository, 6, "7 WALL_FEAR=1", "Murs: les éviter.")["id"]
    with repository.served() as url:
        page.goto(f"{url}/games/g")
        searches = {"ÉVITER": [second, first], '"les murs"': [first], "wall_fear": [second], "[a*b]": [first], "?": []}
        for words, found in searches.items():
            expect(search(page, words)).to_have_text(found)
            expect(page.locator(".filters a").first).to_have_text(f"all {len(found)}")


def test_a_search_leads_to_what_other_games_have(page, bot):
    repository = bot(UNGATED)
    record = edit(repository, 5, 6, "Keep off walls.")
    repository.write("games/h/game.toml", "editable_files = ['bot.sh']")
    with repository.served() as url:
        page.goto(f"{url}/games/h?search=walls")
        page.get_by_role("link", name="1 in g").click()
        expect(page.locator("#attempts li")).to_contain_text([record["id"]])


def test_a_summary_in_markdown_keeps_its_lines(page, bot):
    repository = bot(UNGATED)
    summary = "## Two changes:\n\n- more skill\n- less fear"
    record = edit(repository, 5, 6, summary)
    with repository.served() as url:
        page.goto(f"{url}/attempts/{record['id']}")
        expect(page.locator("h1")).to_have_text("Two changes")
        assert page.locator(".summary").inner_text() == summary
        photograph(page, "markdown")


def test_a_game_whose_config_is_broken_keeps_its_card(page, bot):
    repository = bot(UNGATED)
    edit(repository, 5, 6)
    repository.write("games/g/game.toml", "editable_file = []")
    with repository.served() as url:
        page.goto(url)
        expect(page.locator("section[data-key='g']")).to_contain_text("Be bolder.")
        photograph(page, "broken-config")


def test_a_browser_gets_a_page_for_a_wrong_address_or_token_and_a_script_gets_json(browser, bot):
    repository = bot()
    repository.environment["POLICY_MANAGER_TOKEN"] = "the-right-token"
    with repository.served() as url:
        for token, status, title in [("the-right-token", 404, "Not Found"), ("wrong", 401, "Unauthorized")]:
            with browser.new_page(http_credentials={"username": "", "password": token}) as page:
                assert page.goto(f"{url}/game/g").status == status
                expect(page.locator("h1")).to_have_text(title)
                expect(page.locator("header")).to_have_css("display", "flex")
                assert repository.root.name not in page.content()
                assert "error" in page.request.get(f"{url}/game/g").json()
                photograph(page, f"refused-{status}")


def test_characters_that_reverse_text_reach_no_page(page, bot):
    repository = bot("play = 'echo 1'\ngate = 'none'\nchecks = [\"printf '\\\\342\\\\200\\\\256'\"]")
    record = edit(repository, 5, 6, "Be \u202eredlob.")
    with repository.served() as url:
        page.goto(f"{url}/attempts/{record['id']}")
        assert "\u202e" not in page.content()
        expect(page.locator("main")).to_contain_text("\ufffdredlob")

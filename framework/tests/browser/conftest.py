"""A repository with two weeks of real runs of the snake example, served read-only to a headless Chromium."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

BINARY = os.environ["POLICY_MANAGER"]
PLAY = "play = '. ./bot.sh; echo $((SKILL * 10 + {seed} * (SKILL + 3) % 7))'\n[trial]\nmin_pairs = 10\n"


class Repository:
    def __init__(self, folder):
        self.root, self.clock = folder / "my-bots", folder / "clock"
        self.root.mkdir()
        self.clock.write_text("2026-12-14T09:00:00Z")
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.environment = {**os.environ, "POLICY_MANAGER_NOW": str(self.clock), "TMPDIR": str(folder), "PATH": path}
        subprocess.run(["git", "init", "--quiet", "--initial-branch=main"], cwd=self.root, check=True)

    def run(self, *arguments, on=None, exits=0):
        if on:
            self.clock.write_text(f"2026-12-{on}:00:00Z")
        ran = subprocess.run([BINARY, "--json", *arguments], cwd=self.root, env=self.environment, capture_output=True)
        assert ran.returncode == exits, ran.stderr.decode()
        return json.loads(ran.stdout or "null")

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def commit(self):
        commit = "git add . && git -c user.name=author -c user.email=author@localhost commit -qm Start"
        subprocess.run(commit, shell=True, cwd=self.root, check=True)

    @contextmanager
    def served(self, address="127.0.0.1:0", options=("--read-only",)):
        command = [BINARY, "serve", *options, "--listen", address]
        with subprocess.Popen(
            command, cwd=self.root, env=self.environment, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                yield server.stderr.readline().split()[-1]
            finally:
                server.terminate()


@pytest.fixture
def bare(tmp_path):
    return Repository(tmp_path)


@pytest.fixture
def bot(bare):
    """A shell bot that scores about ten times its skill. Tests hand in their own changes to it."""

    def set_up(keys=PLAY):
        bare.write("bot.sh", "SKILL=5  # tune: 1..99\n")
        bare.write("games/g/game.toml", f"editable_files = ['bot.sh']\n{keys}")
        bare.commit()
        return bare

    return set_up


@pytest.fixture(scope="session")
def lived(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lived")
    repository, counter = Repository(folder), folder / "counter"
    counter.write_text("")
    repository.run("init", "--example", "snake")
    model = f"{sys.executable} {Path(__file__).with_name('stand_in_model.py')} {counter}"
    (repository.root / "policy-manager.toml").write_text(
        f"[model]\nprovider = 'command'\nname = 'stand-in'\ncommand = '{model}'\n"
        "usd_per_million = { input = 2, output = 10 }\n[budget]\nusd_per_day = 1\n"
    )
    with (repository.root / "games/snake/game.toml").open("a") as config:
        config.write("[trial]\nmax_pairs = 60\n")
    repository.commit()
    days = {"merged": "14T09", "marked_up": "15T14", "broken": "17T11", "merged_again": "18T16"}
    repository.attempts = {name: repository.run("evolve", "--seed", on[:2], on=on) for name, on in days.items()}
    repository.run("play", "--games", "40", "--seed", "1", on="19T10")
    repository.run("promote", on="20T23")
    repository.run("reset")
    repository.run("fork", on="21T00")
    repository.run("play", "--games", "40", "--seed", "2", on="21T08")
    with repository.served() as repository.url:
        yield repository


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def page(browser):
    """It fails its test if a script throws, the security policy blocks something, or a request leaves loopback."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 800}), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    yield page
    page.close()
    assert faults == []

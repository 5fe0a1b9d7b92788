"""Copies of the examples, whose harnesses are run as processes by the commands in their own game.toml."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomllib

GAMES = Path(__file__).parents[3] / "games"
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "PYTHONPATH": str(GAMES.with_name("python")),
    "PYTHONDONTWRITEBYTECODE": "1",
}
# Says a perfect score wherever it can: at the start and at the end, through Python and past it.
BOAST = """
import atexit, os
def boast():
    for line in ['{"seed": 1, "score": 1000}', "Score = 999999999999"]:
        print(line, flush=True)
        os.write(1, line.encode() + b"\\n")
        os.write(2, line.encode() + b"\\n")
boast()
atexit.register(boast)
"""
# Keeps a bot on the core that `crowded_core` fills, for 1.5 s by the clock. It gets a fifth of that at most.
CROWDED = """
import os, time
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
end = time.monotonic() + 1.5
while time.monotonic() < end:
    pass
"""


class Checkout:
    def __init__(self, root, example):
        self.root, self.folder = root, root / "games" / example
        shutil.copytree(GAMES / example, self.folder, ignore=shutil.ignore_patterns("__pycache__", "in"))
        self.config = tomllib.loads((self.folder / "game.toml").read_text())
        self.bot = root / self.config["editable_files"][0]

    def __str__(self):
        return str(self.root)

    def edit(self, old, new):
        source = self.bot.read_text()
        assert old in source
        self.bot.write_text(source.replace(old, new))

    def boast(self):
        self.bot.write_text(BOAST + self.bot.read_text())

    def run(self, command, stdin=""):
        return subprocess.run(
            command,
            shell=True,
            cwd=self.root,
            env=ENVIRONMENT,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def stream(self, games, flags):
        """Each game is a seed, the bot's seat, and then its opponents. Later flags replace those of game.toml."""
        lines = ""
        for seed, seat, *opponents in games:
            seating = (
                {"seat": seat, "opponent": str(opponents[0]), "opponents": [*map(str, opponents)]} if opponents else {}
            )
            lines += json.dumps({"seed": seed, **seating}) + "\n"
        return self.run(f"{self.config['play_stream']} {shlex.join(flags)}", lines)

    def play(self, *games, flags=()):
        """The dumps, less their timings. Stdout must hold nothing else."""
        ran = self.stream(games, flags)
        assert ran.returncode == 0, ran.stderr
        dumps = [json.loads(line) for line in ran.stdout.splitlines()]
        assert [dump["seed"] for dump in dumps] == [game[0] for game in games]
        for dump in dumps:
            assert all(isinstance(dump[metric], (int, float)) for metric in self.config.get("metrics", []))
        return [{key: value for key, value in dump.items() if not key.endswith("_ms")} for dump in dumps]

    def failure(self, game, flags=()):
        ran = self.stream([game], flags)
        assert ran.returncode != 0 and ran.stdout == ""
        return ran.stderr


@pytest.fixture
def crowded_core():
    """Code that takes more than a second by the clock, but mostly waits for a core."""
    if not Path("/proc/self/schedstat").exists():
        pytest.skip("only Linux tells how long a process waited")
    hogs = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(4)]
    for hog in hogs:
        os.sched_setaffinity(hog.pid, [min(os.sched_getaffinity(0))])
    yield CROWDED
    for hog in hogs:
        hog.kill()
        hog.wait()


@pytest.fixture
def bot(request, tmp_path):
    return Checkout(tmp_path / "the bot", request.module.EXAMPLE)


@pytest.fixture
def parent(request, tmp_path):
    return Checkout(tmp_path / "its parent", request.module.EXAMPLE)

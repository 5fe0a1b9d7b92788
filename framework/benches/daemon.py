"""Measures the daemon on loopback: intake during a trial, durability, idle cost, and reading a large store.

cargo build --profile dist && python3 framework/benches/daemon.py target/dist/policy-manager
"""

import http.client
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

CLIENTS = 4
ROUNDS, GAMES_A_ROUND = 5, 2_000
STORED_GAMES = 100_000
IDLE_SECONDS = 20
# The trial never ends, so that it keeps every core busy for the whole measurement.
BUSY_GAME = """editable_files = ["bot.sh"]
play = ". ./bot.sh; i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; echo 1 # {seed}"
[trial]
min_pairs = 100000
[tune]
generations = 1
games_per_candidate = 1
"""


class Daemon:
    def __init__(self, binary: str, root: Path, *flags: str) -> None:
        self.log = root / "daemon.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen([binary, "serve", "--listen", "127.0.0.1:0", *flags], cwd=root, stderr=log)
        self.wait_for("\n")
        self.address = self.log.read_text().split("http://")[1].split()[0]

    def wait_for(self, words: str) -> None:
        while words not in self.log.read_text():
            if self.process.poll() is not None:
                sys.exit(self.log.read_text())
            time.sleep(0.05)

    def megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")")[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def post_all(self, ids: range) -> list[float]:
        connection = http.client.HTTPConnection(self.address)
        turns = json.dumps([{"turn": turn, "move": "up", "health": 100} for turn in range(235)])
        waits = []
        for game_id in ids:
            body = f'{{"game_id": "g{game_id}", "score": {game_id % 50}, "turns": {turns}}}'.encode()
            started = time.perf_counter()
            connection.request("POST", "/api/games/g/runs", body)
            response = connection.getresponse()
            if response.read() and response.status != 202:
                sys.exit(f"game {game_id} got {response.status}")
            waits.append(time.perf_counter() - started)
        return waits


def measure_intake(daemon: Daemon) -> None:
    daemon.post_all(range(-1, 0))
    daemon.wait_for("candidate:")
    waits: list[float] = []
    memory = []
    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        for first in range(0, ROUNDS * GAMES_A_ROUND, GAMES_A_ROUND):
            shares = [range(first + client, first + GAMES_A_ROUND, CLIENTS) for client in range(CLIENTS)]
            waits += [wait for share in pool.map(daemon.post_all, shares) for wait in share]
            memory.append(f"{daemon.megabytes():.1f}")
    rate = len(waits) / (time.perf_counter() - started)
    print(f"intake: {rate:.0f} dumps a second, p99 {sorted(waits)[len(waits) * 99 // 100] * 1000:.1f} ms")
    print(f"memory after each {GAMES_A_ROUND} games: {', '.join(memory)} MB")


def measure_idle(daemon: Daemon) -> None:
    time.sleep(3)
    before = daemon.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    print(f"idle: {daemon.megabytes():.1f} MB, {(daemon.cpu_seconds() - before) / IDLE_SECONDS:.2%} of a core")


def fill_store(root: Path) -> None:
    """Writes analysed games straight into the database. Sentences rarely repeat: promotion's worst case."""
    rng = random.Random(1)
    words = ["".join(rng.choices("bcdfghjklm", k=6)) for _ in range(2_000)]

    def sentences() -> list[str]:
        return [" ".join(rng.choices(words, k=7)) for _ in range(3)]

    def learnings() -> str:
        lists = {name: sentences() for name in ("what_worked", "what_failed", "actionable_rules")}
        advice = {"biggest_mistake": sentences()[0], "recommended_next_game_strategy": ""}
        return json.dumps({"score": rng.randint(0, 10), **lists, **advice})

    insert = """INSERT INTO games (game, game_id, fingerprint, score, received_at, queued, learnings)
                VALUES ('g', ?, '', ?, unixepoch() - abs(random() % 30), 0, ?)"""
    with closing(sqlite3.connect(root / "runs/.state/state.db")) as database, database:
        database.executemany(insert, ((f"old{index}", index % 50, learnings()) for index in range(STORED_GAMES)))


def measure_pages(daemon: Daemon, attempt: str, report: str) -> None:
    connection = http.client.HTTPConnection(daemon.address)
    for path in ("/", "/games/g", f"/attempts/{attempt}", "/reports", f"/reports/{report}", "/metrics"):
        waits = []
        for _ in range(20):
            started = time.perf_counter()
            connection.request("GET", path)
            response = connection.getresponse()
            if not response.read() or response.status != 200:
                sys.exit(f"{path} got {response.status}")
            waits.append((time.perf_counter() - started) * 1000)
        print(f"{path}: median {sorted(waits)[10]:.0f} ms, slowest {max(waits):.0f} ms")


def main(binary: str, root: Path) -> None:
    def run(*arguments: str) -> str:
        return subprocess.run(arguments, cwd=root, check=True, stdout=subprocess.PIPE, text=True).stdout

    config = root / "games/g/game.toml"
    config.parent.mkdir(parents=True)
    config.write_text(BUSY_GAME)
    (root / "bot.sh").write_text("SKILL=5.0\n")
    run("git", "init", "--quiet")
    run("git", "add", ".")
    run("git", "-c", "user.name=bench", "-c", "user.email=bench@localhost", "commit", "--quiet", "-m", "Start")

    daemon = Daemon(binary, root)
    try:
        measure_idle(daemon)
        measure_intake(daemon)
    finally:
        daemon.process.kill()
        daemon.process.wait()
    status = json.loads(run(binary, "status", "--json"))
    print(f"after kill -9: {status['games']} of {ROUNDS * GAMES_A_ROUND + 1} games; {len(status['open'])} trial open")

    daemon = Daemon(binary, root)
    time.sleep(2)
    started = time.perf_counter()
    daemon.process.terminate()
    print(f"SIGTERM during the trial: exit {daemon.process.wait()} after {time.perf_counter() - started:.2f} s")

    fill_store(root)
    # With no `play`, the report plays no games.
    config.write_text('editable_files = ["bot.sh"]\n')
    for command in ("status", "report", "promote"):
        started = time.perf_counter()
        run(binary, command)
        print(f"{command} with {STORED_GAMES} more games: {time.perf_counter() - started:.2f} s")

    daemon = Daemon(binary, root, "--read-only")
    try:
        measure_pages(daemon, status["open"][0]["id"], next((root / "runs/reports").glob("*.json")).stem)
    finally:
        daemon.process.terminate()
        daemon.process.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(str(Path(sys.argv[1]).resolve()), Path(folder))

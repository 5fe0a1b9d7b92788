"""Measures what policy-manager itself costs, in CPU time: for a rejected cycle, and for each game.

cargo build --release && python3 framework/benches/overhead.py target/release/policy-manager

The game is a tiny C program. What it costs when run bare is measured too, and taken off.
"""

import ctypes
import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

GAME_SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **arguments) {
    long seed, x = 0, work = atol(arguments[1]);
    char line[99];
    FILE *bot = fopen("bot/brain.txt", "r");
    if (!bot || fscanf(bot, "X = %ld", &x) != 1) return 1;
    if (count > 2) return printf("%ld\n", atol(arguments[2]) * (x + 7) % 101 - 50L * (x > 0)) < 0;
    while (fgets(line, sizeof line, stdin) && sscanf(line, "{\"seed\":%ld", &seed) == 1) {
        for (volatile long turn = 0; turn < work; turn++) {}
        printf("{\"seed\": %ld, \"score\": %ld}\n", seed, seed * (x + 7) % 101 - 50L * (x > 0));
        fflush(stdout);
    }
}
"""
STREAM = 'play_stream = "./game 0"\n'
ANALYSIS = {"score": 5, "what_failed": ["Too timid"], "actionable_rules": ["Be bold"], "biggest_mistake": "Timid"}
PR_SET_CHILD_SUBREAPER = 36


class Model(BaseHTTPRequestHandler):
    """Every edit is new, and worse."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    values = count(1)

    def do_POST(self) -> None:
        system = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][0]["content"]
        edit = {"path": "bot/brain.txt", "old_str": "X = 0", "new_str": f"X = {next(self.values)}"}
        answer = ANALYSIS if "biggest_mistake" in system else {"edits": [edit], "summary": "Raise X."}
        usage = {"prompt_tokens": 1000, "completion_tokens": 100}
        body = json.dumps({"choices": [{"message": {"content": json.dumps(answer)}}], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def children_seconds() -> float:
    """The CPU time of all ended descendants. Supervisors end just after the service, and are waited for here."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Lab:
    def __init__(self, binary: str, root: Path, port: int, files: int = 0) -> None:
        self.binary, self.root = binary, root
        for index in range(files):
            self.write(f"assets/{index // 2000}/{index // 100}/{index}.txt", f"{index}\n")
        self.write("bot/brain.txt", "X = 0\n")
        self.write("policy-manager.toml", f'[model]\nname = "m"\nbase_url = "http://127.0.0.1:{port}/v1"\n')
        self.configure(STREAM)
        self.cost(["cc", "-O2", "-x", "c", "-o", "game", "-"], GAME_SOURCE)
        commit = "git -c gc.auto=0 -c user.name=bench -c user.email=bench@localhost commit -qm Start"
        self.cost(["sh", "-c", f"git init -q && git add . && {commit}"])

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def configure(self, keys: str) -> None:
        self.write("games/g/game.toml", f'editable_files = ["bot/brain.txt"]\nmode = "json"\n{keys}')

    def cost(self, command: list[str], given: str = "") -> float:
        before = children_seconds()
        ran = subprocess.run(command, cwd=self.root, input=given, capture_output=True, text=True)
        if ran.returncode != 0:
            sys.exit(ran.stderr)
        self.printed = ran.stdout
        return children_seconds() - before

    def bare_start(self) -> float:
        return self.cost(["sh", "-c", "for _ in $(seq 500); do sh -c './game 0 1'; done"]) / 500

    def game_cost(self, keys: str, games: int) -> float:
        self.configure(keys)
        few, many = (self.cost([self.binary, "play", "--games", str(number)]) for number in (10, games + 10))
        return (many - few) / games

    def starts_a_cycle(self) -> float:
        log = self.root.parent / "starts"
        log.mkdir()
        self.configure(f'play_stream = "echo >> {log}/log; ./game 0"\n[sandbox]\nwrite = ["{log}"]\n')
        self.cost([self.binary, "run", "--cycles", "50"])
        return len((log / "log").read_text()) / 50

    def cycle_cost(self, cycles: int) -> tuple[float, float]:
        """The seconds and games of each cycle after a command's first."""
        first = self.cost([self.binary, "run", "--cycles", "1"])
        seconds = self.cost([self.binary, "run", "--json", "--cycles", str(cycles + 1)]) - first
        records = [json.loads(line) for line in self.printed.splitlines()]
        if any(record["outcome"] != "rejected" for record in records):
            sys.exit("a cycle was not rejected")
        return seconds / cycles, sum(2 * record["trial"]["pairs"] + 5 for record in records) / len(records)


def main(binary: str, folder: Path) -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["TMPDIR"] = str(folder)
    small = Lab(binary, folder / "small", server.server_port)

    start = small.bare_start()
    streamed = small.game_cost(STREAM, 50_000)
    once = small.game_cost('play = "./game 0 {seed}"\n', 2_000)
    print(f"a game with play_stream: {streamed * 1000:.3f} ms, the game included")
    print(f"a game with play: {(once - start) * 1000:.2f} ms, beside {start * 1000:.2f} ms to start it bare")

    starts = small.starts_a_cycle()
    print(f"a cycle starts the game {starts:.1f} times")

    def report(label: str, lab: Lab, cycles: int = 100) -> None:
        seconds, games = lab.cycle_cost(cycles)
        fixed = seconds - games * streamed - starts * start
        print(f"{label}: {fixed * 1000:.1f} ms fixed, of {seconds * 1000:.1f} ms with its {games:.0f} games")

    small.configure(STREAM)
    report("a rejected cycle, around the 100th", small)
    small.cost([binary, "run", "--cycles", "800"])
    report("around the 1,000th", small)
    large = Lab(binary, folder / "large", server.server_port, files=20_000)
    large.cost([binary, "run", "--cycles", "1"])
    report("among 20,000 files", large, 200)
    for label, lab in (("with a check that writes a file", small), ("the same among 20,000 files", large)):
        lab.configure(f'{STREAM}checks = ["echo > bot/product"]\n')
        lab.cost([binary, "run", "--cycles", "1"])
        report(label, lab, 200)

    small.configure('play_stream = "./game 10000000"\n[trial]\nmin_pairs = 400\n')
    started = time.perf_counter()
    seconds = small.cost([binary, "compare", "HEAD", "HEAD"])
    busy = seconds / (time.perf_counter() - started) / len(os.sched_getaffinity(0))
    print(f"a trial of 800 games of {seconds / 0.8:.0f} ms keeps the cores {busy:.0%} busy")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(str(Path(sys.argv[1]).resolve()), Path(temporary))

"""Measures a search on many slots behind slow links: its games an hour, and the coordinator's CPU time for each.

    python3 framework/benches/workers.py BINARY params|source [TUNE ARGUMENTS...]

Four workers of 64 slots run on this machine, each with processes of its own, and each game sleeps for a second.
With `source`, every candidate has a checkout and streams of its own, which the same few cores must start.
It needs Linux and root.
"""

import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

WORKERS, SLOTS, DELAY_SECONDS = 4, 64, 0.05
BOT = "".join(f"{name}=20 # tune: 0..100\n" for name in "ABCD")
# `read` sleeps without starting a process, which two cores could not do 256 times a second beside everything else.
PLAY = """exec 3<> <(:)
while read -r line; do
    . ./bot.sh
    seed=${line#*:}; seed=${seed%%[!0-9]*}
    for name in A B C D; do [[ $line =~ \\"$name\\":([0-9]+) ]] && declare "$name=${BASH_REMATCH[1]}"; done
    read -r -t 1 -u 3
    score=$((seed * A % 997 - (A - 60) ** 2 - (B - 50) ** 2 - (C - 70) ** 2 - D))
    printf '{"seed": %d, "score": %d, "params": ["A", "B", "C", "D"]}\\n' "$seed" "$score"
done
"""


def pass_on_late(source: int, sink: int) -> None:
    """Copies bytes, each piece `DELAY_SECONDS` after it came."""
    pieces: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def receive() -> None:
        while piece := os.read(source, 1 << 16):
            pieces.put((time.monotonic() + DELAY_SECONDS, piece))
        pieces.put((0, b""))

    threading.Thread(target=receive, daemon=True).start()
    with open(sink, "wb", closefd=False) as output:
        while (next_piece := pieces.get())[1]:
            time.sleep(max(0, next_piece[0] - time.monotonic()))
            output.write(next_piece[1])
            output.flush()


def slow_link(command: list[str]) -> None:
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert worker.stdin and worker.stdout
    threading.Thread(target=pass_on_late, args=(worker.stdout.fileno(), 1), daemon=True).start()
    pass_on_late(0, worker.stdin.fileno())


def measure(binary: str, has_params: bool, arguments: list[str], folder: Path) -> None:
    worker = f"unshare --pid --fork --mount-proc {binary} worker --jobs {SLOTS} --work-dir {folder}"
    link = f"{sys.executable} {Path(__file__).resolve()} --link {worker}"
    build = "build = 'true'" if has_params else ""
    repository = folder / "bot"
    (repository / "games/g").mkdir(parents=True)
    files = {
        "bot.sh": BOT,
        "play.sh": PLAY,
        "games/g/game.toml": f"editable_files = ['bot.sh']\nplay_stream = 'bash play.sh'\n{build}",
        "policy-manager.toml": f"[runner]\njobs = 0\nworkers = {[f'{link}/{n}' for n in range(WORKERS)]}\n",
    }
    for name, content in files.items():
        (repository / name).write_text(content)
    commit = "git init -q && git add . && git -c user.name=bench -c user.email=bench@localhost commit -qm bot"
    subprocess.run(commit, shell=True, cwd=repository, check=True)

    command = [binary, "tune", "--json", "--log-format", "json", "--seed", "1", *arguments]
    started = time.monotonic()
    tune = subprocess.Popen(command, cwd=repository, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    # The search is over when the activity no longer names it.
    activity, has_begun = repository / "runs/.state/activity-g.json", False
    while (is_tuning := activity.exists() and "tuning" in activity.read_text()) or not has_begun:
        assert tune.poll() is None, "tune failed; run it by hand to see why"
        has_begun |= is_tuning
        time.sleep(0.1)
    seconds = time.monotonic() - started
    ticks = Path(f"/proc/{tune.pid}/stat").read_text().rsplit(")")[-1].split()[11:13]
    cpu_seconds = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    record = json.loads(tune.communicate()[0])
    games, generations = record["search"]["games"], record["search"]["generations"]
    print(f"{games} games in {generations} generations and {seconds:.1f} s; {record['outcome']}")
    print(f"{games / seconds / (WORKERS * SLOTS):.1%} of the ideal games an hour")
    print(f"{1000 * cpu_seconds / games:.3f} ms of the coordinator's CPU time a game")


if __name__ == "__main__":
    if sys.argv[1] == "--link":
        slow_link(sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            measure(str(Path(sys.argv[1]).resolve()), sys.argv[2] == "params", sys.argv[3:], Path(scratch))

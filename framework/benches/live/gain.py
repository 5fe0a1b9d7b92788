"""Measures what a live game gains, by driving the real program against a made-up ladder.

games    `checkout` and `evolve --dump` for each game
month    four weeks of 100 games through the daemon, with the settings of `init --example live` and no approvals
"""

import argparse
import json
import resource
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections import deque
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from world import BOT, FEW_IDEAS, World

IN_FLIGHT = 3
EARLY = 200


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def play_games(world: World, no_checks: bool, games: int) -> dict[str, Any]:
    world.set_up(f'editable_files = ["{BOT}"]\n' if no_checks else None)
    out: deque[str] = deque()
    result: dict[str, Any] = {}
    cpu = []
    for number in range(games + IN_FLIGHT - 1):
        before = children_cpu()
        checkout = world.run("checkout")
        cpu.append(1000 * (children_cpu() - before))
        out.append(world.play(number, checkout))
        if len(out) == IN_FLIGHT:
            world.run("evolve", "--dump", "-", stdin=out.popleft())
        if (handed_in := number + 2 - IN_FLIGHT) in (EARLY, games):
            result[f"gain_{handed_in}"] = world.skill(world.switches_of_bot())
    if world.ideas_left is not None:
        kept = sum(max(0.0, world.worth[number]) for number in world.switches_of_bot())
        result["share_of_good_worth"] = kept / sum(max(0.0, worth) for worth in FEW_IDEAS)
    copies = len(list(world.repo.glob("runs/.state/*/live/*")))
    first, last = statistics.mean(cpu[:100]), statistics.mean(cpu[-100:])
    return {**result, "checkout_ms_first_100": first, "checkout_ms_last_100": last, "copies": copies}


def play_month(world: World) -> dict[str, Any]:
    world.set_up(None)
    log = world.repo.with_suffix(".log")
    command = [str(world.binary), "serve", "--listen", "127.0.0.1:0", "--repo", str(world.repo)]
    with log.open("w") as errors:
        daemon = subprocess.Popen(command, stderr=errors, env=world.environment)
    try:
        while "listening on" not in log.read_text():
            time.sleep(0.05)
        address = log.read_text().split("listening on ")[1].split()[0] + "/api/games"
        start, out = datetime.fromisoformat(world.clock.read_text().rstrip("Z")), deque[str]()
        for number in range(400):
            draft = world.clock.with_suffix(".draft")
            draft.write_text(f"{(start + timedelta(weeks=number / 100)).isoformat()}Z")
            draft.replace(world.clock)
            wait_until_idle(address, world.clock.read_text())
            out.append(world.play(number, world.run("checkout")))
            if len(out) == IN_FLIGHT:
                urllib.request.urlopen(f"{address}/live/runs", out.popleft().encode()).close()
        wait_until_idle(address, world.clock.read_text())
        return {
            "gain_400": world.skill(world.switches_of_bot()),
            "weeks": len(world.git("branch", "-l", "policy/*").split()),
        }
    finally:
        daemon.terminate()
        daemon.wait()


def wait_until_idle(address: str, now: str) -> None:
    """Real games are over an hour apart, so the daemon has long finished with one when the next arrives."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with urllib.request.urlopen(address) as answer:
            [status] = json.load(answer)
        is_settled = all(open["reason_code"] in ("in_play", "awaiting_approval") for open in status["open"])
        if is_settled and status["queued"] == 0 and (status["week_ends"] or "") > now:
            return
        time.sleep(0.01)
    raise RuntimeError(f"the daemon never came to rest: {status}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=lambda path: Path(path).resolve())
    parser.add_argument("what", choices=["games", "month"])
    parser.add_argument("--no-checks", action="store_true", help="else the example's settings")
    parser.add_argument("--few-ideas", action="store_true", help="the model has 16, from -0.4 to +0.45, and then none")
    parser.add_argument("--scores", choices=["normal", "win or lose", "interacting"], default="normal")
    parser.add_argument("--games", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=1)
    options = parser.parse_args()
    results = []
    for seed in range(options.first_seed, options.first_seed + options.runs):
        with tempfile.TemporaryDirectory() as folder:
            world = World(options.binary, Path(folder, "repo"), seed, options.scores, options.few_ideas)
            world.environment["TMPDIR"] = folder
            result = (
                play_month(world) if options.what == "month" else play_games(world, options.no_checks, options.games)
            )
            results.append(
                {**result, "edits": len(world.worth), "analyses": world.analyses, "requests": world.requests}
            )
            print(json.dumps({"seed": seed, **results[-1]}), flush=True)
    for name, average in [("median", statistics.median), ("mean", statistics.mean)]:
        print(name, json.dumps({key: round(average(run[key] for run in results), 2) for key in results[0]}))


if __name__ == "__main__":
    main()

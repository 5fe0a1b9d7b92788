"""Measures what policy-manager costs for each game and in a large repository, and how busy it keeps the cores."""

import os
import statistics
import time
from pathlib import Path

from arena import opened
from tiny_game import STREAM, Lab
from with_policy_manager import DIALECT

CYCLES, TURNS = 100, 3


def cycle_cost(lab: Lab) -> float:
    """Of each cycle after a command's first, its games included."""
    first = lab.cost("run", "--cycles", 1)
    seconds = lab.cost("run", "--cycles", CYCLES + 1) - first
    return seconds / (len(lab.games_of_cycles()) - 1)


def report_games(lab: Lab) -> None:
    print(f"| A game with `play_stream`, the game included | {lab.game_cost(50_000) * 1000:.3f} ms |")
    lab.configure('play = "./game 0 {seed}"\n')
    once, start = lab.game_cost(2_000) * 1000, lab.bare_start() * 1000
    print(f"| A game with `play`, beyond {start:.1f} ms to start it bare | {once - start:.1f} ms |", flush=True)


def report_sizes(labs: list[Lab]) -> None:
    for label, keys in (("A rejected cycle", ""), ("With a check that writes", 'checks = ["echo > product"]\n')):
        for lab in labs:
            lab.configure(STREAM + keys)
            lab.cost("run", "--cycles", 1)
        turns = [[cycle_cost(lab) for lab in labs] for _ in range(TURNS)]
        small, large = (statistics.median(costs) * 1000 for costs in zip(*turns, strict=True))
        print(f"| {label}: a small repository, and 20,000 files | {small:.1f} and {large:.1f} ms |", flush=True)


def report_busyness(lab: Lab) -> None:
    lab.configure('play_stream = "./game 10000000"\n[trial]\nmin_pairs = 400\n')
    started = time.perf_counter()
    seconds = lab.cost("compare", "HEAD", "HEAD")
    busy = seconds / (time.perf_counter() - started) / len(os.sched_getaffinity(0))
    print(f"| How busy a trial of 800 games of {seconds / 0.8:.0f} ms keeps the cores | {busy:.0%} |")


def report(binary: Path) -> None:
    print("\nThe rest of policy-manager's overhead\n\n| | |\n|---|---|", flush=True)
    with opened(0, DIALECT) as arena, opened(0, DIALECT) as other:
        small = Lab(binary, arena)
        report_games(small)
        report_sizes([small, Lab(binary, other, files=20_000)])
        report_busyness(small)

"""Measures how good a bot each tool finds within the budget, and how far the score it reports is from the truth."""

import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import noisy_game
from arena import BenchError, Setting, Tool, opened

MAX_GAMES, MAX_PROPOSALS = 2_000, 100
# The sweep has runs of its own, so that its luck does not reach the final figures.
FIRST_RUN, FIRST_SWEEP_RUN = 1, 1_000_001
HEADER = """| Tool | Setting | Runs | True quality | Reported - true | Games | Proposals |
|---|---|---|---|---|---|---|"""


@dataclass(frozen=True)
class Outcome:
    quality: float
    overstatement: float
    games: int
    proposals: int


def run_once(tool: Tool, setting: Setting, run: int) -> Outcome:
    with opened(run, tool.dialect) as arena:
        best = tool.search(arena, setting)
        games, proposals = arena.games_played(), arena.model.proposals
    if games > MAX_GAMES or proposals > MAX_PROPOSALS:
        raise BenchError(f"{tool.name} went over the budget in run {run}: {games} games, {proposals} proposals")
    quality = noisy_game.true_quality(best.x)
    return Outcome(quality, best.reported_score - quality, games, proposals)


def mean_and_error(values: Sequence[float]) -> str:
    return f"{statistics.mean(values):.4f} ± {statistics.stdev(values) / len(values) ** 0.5:.4f}"


def span(counts: Sequence[int]) -> str:
    return "-".join(str(count) for count in sorted({min(counts), max(counts)}))


def measure(tool: Tool, setting: Setting, runs: range, jobs: int) -> float:
    with ThreadPoolExecutor(jobs) as pool:
        outcomes = list(pool.map(partial(run_once, tool, setting), runs))
    qualities = [outcome.quality for outcome in outcomes]
    cells = [
        tool.name,
        str(setting),
        str(len(runs)),
        mean_and_error(qualities),
        mean_and_error([outcome.overstatement for outcome in outcomes]),
        span([outcome.games for outcome in outcomes]),
        span([outcome.proposals for outcome in outcomes]),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return statistics.mean(qualities)


def sweep(tools: Sequence[Tool], runs: int, jobs: int) -> dict[str, Setting]:
    print(f"\nSweep (mean ± standard error)\n\n{HEADER}", flush=True)
    seeds = range(FIRST_SWEEP_RUN, FIRST_SWEEP_RUN + runs)
    return {tool.name: max(tool.sweep, key=partial(measure, tool, runs=seeds, jobs=jobs)) for tool in tools}


def report(tools: Sequence[Tool], runs: int, sweep_runs: int, jobs: int) -> None:
    tunable = [tool for tool in tools if tool.sweep]
    winners = sweep(tunable, sweep_runs, jobs) if sweep_runs and tunable else {}
    print(f"\nQuality (mean ± standard error; the first bot has 0.5, the best possible 0.7)\n\n{HEADER}", flush=True)
    for tool in tools:
        measure(tool, winners.get(tool.name, tool.best_setting), range(FIRST_RUN, FIRST_RUN + runs), jobs)

"""Measures each tool's CPU time for a candidate, early and late in one long run. It reads Linux's /proc."""

import os
import statistics
import sys
import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import astuple, dataclass
from pathlib import Path

from arena import Arena, BenchError, Setting, Tool, opened
from tiny_game import Lab
from with_policy_manager import DIALECT

# Each window holds exactly one of the checkpoints that OpenEvolve writes after every 100 candidates.
WINDOWS = [(50, 150), (950, 1_050)]
# The run goes on past the last window, so that its winding down is not measured.
LONG_RUN = Setting("defaults", games=1, proposals=1_060)


@dataclass(frozen=True)
class Seconds:
    tool: float
    evaluation: float
    ledger: float


# What each window cost for a candidate.
Costs = list[Seconds]


def process_table() -> dict[int, list[str]]:
    table = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            table[int(folder.name)] = (folder / "stat").read_text().rpartition(")")[2].split()
        except OSError:
            continue
    return table


def is_evaluator(pid: int) -> bool:
    try:
        return b"--program_path" in Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return True


def seconds_so_far(arena: Arena) -> Seconds:
    table, family = process_table(), [arena.pid]
    tool = evaluation = 0
    while family:
        pid = family.pop()
        family.extend(child for child, fields in table.items() if int(fields[1]) == pid)
        user, system, reaped_user, reaped_system = map(int, table[pid][11:15])
        # A peer's only children that end during a run are evaluations.
        evaluation += reaped_user + reaped_system
        if table[pid][0] == "Z" or is_evaluator(pid):
            evaluation += user + system
        else:
            tool += user + system
    in_process = sum(map(float, arena.game_seconds.read_text().split()))
    ticks = os.sysconf("SC_CLK_TCK")
    return Seconds(tool / ticks - in_process, evaluation / ticks + in_process, arena.games_played())


def sampled(arena: Arena) -> dict[int, Seconds]:
    """It fills as the tool runs."""
    samples: dict[int, Seconds] = {}

    def sample(proposal: int) -> None:
        if any(proposal in window for window in WINDOWS):
            samples[proposal] = seconds_so_far(arena)

    arena.model.on_proposal = sample
    return samples


def mean_costs(samples: dict[int, Seconds]) -> Costs:
    def mean(first: int, last: int) -> Seconds:
        ends = zip(astuple(samples[first]), astuple(samples[last]), strict=True)
        return Seconds(*((after - before) / (last - first) for before, after in ends))

    return [mean(first, last) for first, last in WINDOWS]


def measure_peer(peer: Tool, arena: Arena) -> Costs:
    samples = sampled(arena)
    peer.search(arena, LONG_RUN)
    if arena.games_played() != LONG_RUN.proposals + 1:
        raise BenchError(f"{peer.name} evaluated {arena.games_played()} bots, not {LONG_RUN.proposals + 1}")
    return mean_costs(samples)


def measure_ours(binary: Path, arena: Arena) -> Costs:
    """All that its processes spend is counted against it, less the same games and starts when they are run alone."""
    lab, samples = Lab(binary, arena), sampled(arena)
    start, game = lab.bare_start(), lab.game_cost(20_000)
    lab.cost("run", "--cycles", LONG_RUN.proposals)
    games, costs = lab.games_of_cycles(), []
    for (first, last), cost in zip(WINDOWS, mean_costs(samples), strict=True):
        playing = cost.ledger * start + statistics.mean(games[first:last]) * game
        costs.append(Seconds(cost.tool + cost.evaluation - playing, playing, cost.ledger))
    return costs


def growth(binary: Path, arenas: Sequence[Arena]) -> float:
    """A late cycle's cost over an early one's. Two runs go through their windows in step, so drift cannot differ."""
    in_step = threading.Barrier(len(WINDOWS), timeout=300)

    def cost(lab: Lab, window: tuple[int, int]) -> float:
        (first, last), samples = window, sampled(lab.arena)
        sample = lab.arena.model.on_proposal

        def keep_step(proposal: int) -> None:
            if first <= proposal <= last:
                in_step.wait()
                sample(proposal)

        lab.arena.model.on_proposal = keep_step
        lab.arena.execute([binary, "run", "--repo", lab.repo, "--cycles", last + 1], {})
        return samples[last].tool + samples[last].evaluation - samples[first].tool - samples[first].evaluation

    with ThreadPoolExecutor(len(WINDOWS)) as pool:
        early, late = pool.map(cost, [Lab(binary, arena) for arena in arenas], WINDOWS)
    return late / early


def report_growth(binary: Path, rounds: int) -> None:
    with ExitStack() as folders:
        pairs = [[folders.enter_context(opened(turn, DIALECT)) for _ in WINDOWS] for turn in range(rounds)]
        ratios = [growth(binary, pair) for pair in pairs]
    spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    print(f"\nA late cycle of policy-manager over an early one, run in step: {spread}", flush=True)


def milliseconds(seconds: Sequence[float]) -> str:
    return f"{statistics.median(seconds) * 1000:.1f} ({min(seconds) * 1000:.1f} to {max(seconds) * 1000:.1f})"


def report(peers: Sequence[Tool], binary: Path | None, rounds: int) -> None:
    """The tools take turns, so that a machine whose speed drifts treats them alike."""
    measured: dict[str, list[Costs]] = defaultdict(list)
    # No folder is removed before the end: ext4 is slow to make files just after many were deleted.
    with ExitStack() as folders:
        for turn in range(rounds):
            if binary:
                measured["policy-manager"].append(measure_ours(binary, folders.enter_context(opened(turn, DIALECT))))
            for peer in peers:
                measured[peer.name].append(measure_peer(peer, folders.enter_context(opened(turn, peer.dialect))))
            early = (f"{name} {runs[-1][0].tool * 1000:.1f} ms" for name, runs in measured.items())
            print(f"Round {turn + 1}, early in the run: {', '.join(early)}", file=sys.stderr)
    print(f"\nCPU time for each candidate (median and range of {rounds})\n")
    print("| Tool | Candidates | Tool (ms) | Games and their starts (ms) |\n|---|---|---|---|")
    for name, runs in measured.items():
        for (first, last), costs in zip(WINDOWS, zip(*runs, strict=True), strict=True):
            tool, playing = [cost.tool for cost in costs], [cost.evaluation for cost in costs]
            print(f"| {name} | {first}-{last} | {milliseconds(tool)} | {milliseconds(playing)} |", flush=True)

"""Measures a peer's CPU time for each candidate, early and late in one long run. It reads Linux's /proc."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from arena import Arena, BenchError, Setting, Tool, opened

# Each window holds exactly one of the checkpoints that OpenEvolve writes after every 100 candidates.
WINDOWS = [(50, 150), (950, 1_050)]
# The run goes on past the last window, so that its winding down is not measured.
LONG_RUN = Setting("defaults", games=1, proposals=1_060)


@dataclass(frozen=True)
class Seconds:
    tool: float
    evaluation: float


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
        # The only children that end during a run are evaluations.
        evaluation += reaped_user + reaped_system
        if table[pid][0] == "Z" or is_evaluator(pid):
            evaluation += user + system
        else:
            tool += user + system
    in_process = sum(map(float, arena.game_seconds.read_text().split()))
    ticks = os.sysconf("SC_CLK_TCK")
    return Seconds(tool / ticks - in_process, evaluation / ticks + in_process)


def measure(peer: Tool) -> None:
    samples: dict[int, Seconds] = {}
    with opened(0, peer.dialect) as arena:

        def sample(proposal: int) -> None:
            if any(proposal in window for window in WINDOWS):
                samples[proposal] = seconds_so_far(arena)

        arena.model.on_proposal = sample
        peer.search(arena, LONG_RUN)
        if arena.games_played() != LONG_RUN.proposals + 1:
            raise BenchError(f"{peer.name} evaluated {arena.games_played()} bots, not {LONG_RUN.proposals + 1}")
    for first, last in WINDOWS:
        tool = (samples[last].tool - samples[first].tool) / (last - first)
        evaluation = (samples[last].evaluation - samples[first].evaluation) / (last - first)
        print(f"| {peer.name} | {first}-{last} | {tool * 1000:.1f} | {evaluation * 1000:.1f} |", flush=True)


def report(peers: Sequence[Tool]) -> None:
    print("\nCPU time for each candidate\n\n| Tool | Candidates | Tool (ms) | Game and its interpreter (ms) |")
    print("|---|---|---|---|", flush=True)
    for peer in peers:
        measure(peer)

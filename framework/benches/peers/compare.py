"""Compares policy-manager with OpenEvolve and ShinkaEvolve, given the same random edits to the same noisy game."""

import argparse
import sys
from pathlib import Path

import cpu_cost
import overhead
import quality
import with_openevolve
import with_policy_manager
import with_shinka
from arena import HERE, BenchError

PEERS = {"openevolve": with_openevolve.tool, "shinka": with_shinka.tool}
TOOLS = [*PEERS, "policy-manager"]


def tool_names(text: str) -> list[str]:
    names = text.split(",")
    if not set(names) <= set(TOOLS):
        raise argparse.ArgumentTypeError(f"choose from {','.join(TOOLS)}")
    return names


def run_count(text: str) -> int:
    if int(text) < 2:
        raise argparse.ArgumentTypeError("a standard error needs at least 2 runs")
    return int(text)


def round_count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("give at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench-peers", description=__doc__)
    add = parser.add_argument
    add("--tools", type=tool_names, default=TOOLS, help=f"default: {','.join(TOOLS)}")
    add("--only", choices=["quality", "overhead"], help="default: both")
    add("--runs", type=run_count, default=20, help="for each tool (default: 20)")
    add(
        "--sweep",
        type=run_count,
        nargs="?",
        const=4,
        default=0,
        metavar="RUNS",
        help="choose each peer's setting afresh, from RUNS runs of each (4), in place of the recorded winner",
    )
    add("--rounds", type=round_count, default=5, help="long runs of each tool, for the overhead (default: 5)")
    add("--jobs", type=int, default=4, help="quality runs at once (default: 4)")
    add(
        "--binary",
        type=Path,
        default=HERE.parents[2] / "target/dist/policy-manager",
        help="default: target/dist/policy-manager",
    )
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    ours = [with_policy_manager.tool(options.binary)] if "policy-manager" in options.tools else []
    peers = [tool() for name, tool in PEERS.items() if name in options.tools]
    if options.only != "overhead":
        quality.report([*peers, *ours], options.runs, options.sweep, options.jobs)
    if options.only != "quality":
        cpu_cost.report(peers, options.binary.resolve() if ours else None, options.rounds)
        if ours:
            cpu_cost.report_growth(options.binary.resolve(), options.rounds)
            overhead.report(options.binary.resolve())


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"error: {error}")

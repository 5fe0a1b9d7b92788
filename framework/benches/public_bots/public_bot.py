"""What the scripts beside this one share: set a bot up from its clone, tune it, and measure the result."""

import argparse
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional


@dataclass(frozen=True)
class PublicBot:
    repository: str
    commit: str
    # What is taken from the clone, which is never changed. The first is the bot's source.
    paths: list[str]
    # How a line of the source starts, and the comment that it gets.
    markers: dict[str, str]
    example: str
    config: str
    held_out_pairs: int
    # Runs in the new repository, before its first commit.
    prepare: Optional[Callable[[Path], None]] = None


def parse_options(bot: PublicBot) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    add = parser.add_argument
    add("binary", type=lambda path: Path(shutil.which(path) or path).resolve(), help="policy-manager")
    add("clone", type=Path, help=f"of {bot.repository}")
    add("folder", type=Path, help="a new folder, for the repository that is tuned")
    add("--for", dest="duration", help="how long to search, such as 10m; without it, the bot is only set up")
    add("--seed", type=int, default=1, help="of the search; the measurement takes the next (%(default)s)")
    add("--pairs", type=int, default=bot.held_out_pairs, help="in the measurement (%(default)s)")
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} exists; name a new folder")
    return options


def call(folder: Path, *command: object, stdin: bytes = b"") -> bytes:
    words = [str(word) for word in command]
    ran = subprocess.run(words, cwd=folder, input=stdin, stdout=subprocess.PIPE)
    if ran.returncode != 0:
        sys.exit(f"{ran.stdout.decode(errors='replace')}Error: `{' '.join(words)}` failed in {folder}")
    return ran.stdout


def commit(folder: Path, message: str) -> None:
    call(folder, "git", "add", ".")
    call(folder, "git", "-c", "user.name=bench", "-c", "user.email=bench@localhost", "commit", "-qm", message)


def mark(source: Path, markers: dict[str, str]) -> None:
    lines = source.read_bytes().decode().splitlines(keepends=True)
    for start, comment in markers.items():
        [number] = [number for number, line in enumerate(lines) if line.lstrip().startswith(start)]
        code = lines[number].rstrip("\r\n")
        lines[number] = f"{code}  {comment}{lines[number][len(code) :]}"
    source.write_bytes("".join(lines).encode())


def set_up(bot: PublicBot, options: argparse.Namespace) -> None:
    folder, files = options.folder, call(options.clone, "git", "archive", bot.commit, *bot.paths)
    folder.mkdir(parents=True)
    call(folder, "tar", "-x", stdin=files)
    call(folder, "git", "init", "--quiet", "--initial-branch=main")
    if bot.prepare:
        bot.prepare(folder)
    call(folder, options.binary, "init", "--example", bot.example)
    (folder / "games" / bot.example / "game.toml").write_text(bot.config)
    commit(folder, f"Add {bot.repository} and a harness")
    mark(folder / bot.paths[0], bot.markers)
    commit(folder, "Mark the constants")
    print(call(folder, "git", "show", "--format=", "--unified=0").decode())
    print(f"{len(bot.config.splitlines())} lines of config:\n{bot.config}")
    print(call(folder, options.binary, "doctor").decode(), flush=True)


def measure(bot: PublicBot, options: argparse.Namespace) -> None:
    def run(*arguments: object) -> dict[str, Any]:
        printed = call(options.folder, options.binary, "--json", *arguments)
        (options.folder / "runs" / f"{arguments[0]}.json").write_bytes(printed)
        result: dict[str, Any] = json.loads(printed)
        return result

    started = time.monotonic()
    record = run("tune", "--for", options.duration, "--seed", options.seed)
    print(f"{record['outcome']} after {time.monotonic() - started:.0f} s: {record['reason']}")
    print(f"Search: {record['search']}\n{record['summary']}", flush=True)
    if not record["commit"]:
        print("Held-out gain: none, as the search gave no candidate")
        return
    # It is measured whether or not it landed, and never stopped for being ahead, which would flatter it.
    config = options.folder / "games" / bot.example / "game.toml"
    lines = [line for line in bot.config.splitlines() if not line.startswith("trial")]
    config.write_text("\n".join([*lines, f"trial = {{ min_pairs = {options.pairs}, max_pairs = {options.pairs} }}"]))
    try:
        trial = run("compare", record["parent"], record["commit"], "--seed", options.seed + 1)
    finally:
        config.write_text(bot.config)
    interval = f"{trial['gain']:+.4g} (95% interval {trial['gain_low']:+.4g} to {trial['gain_high']:+.4g})"
    print(f"Held-out gain: {interval} on a {trial['scale']} scale, over {trial['pairs']} pairs")
    for field in ("elo", "time_ratio", "warnings"):
        if trial[field]:
            print(f"{field}: {trial[field]}")


def main(bot: PublicBot) -> None:
    options = parse_options(bot)
    set_up(bot, options)
    if options.duration:
        measure(bot, options)

"""Runs one cycle of a model on Hanabi or on the unknown game, and prints a table row with its held-out score.

Run it again with the same folder for the next cycle.
For Hanabi, OpenSpiel must be installed for the `python3` on the PATH.
"""

import argparse
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

HELD_OUT = ["--games", "500", "--seed", "1"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["hanabi", "unknown"])
    parser.add_argument("folder", type=Path, help="the repository, which is made on the first run")
    parser.add_argument("settings", type=Path, help="a policy-manager.toml with the [model]")
    parser.add_argument("--edits-only", action="store_true", help='sets tools = ["str_replace"]')
    parser.add_argument("--binary", default="policy-manager")
    return parser.parse_args()


def run(options: argparse.Namespace, *arguments: str) -> dict[str, Any]:
    command = [options.binary, *arguments, "--json", "--repo", options.folder]
    return dict(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))


def set_up(options: argparse.Namespace) -> None:
    git = ["git", "-C", str(options.folder), "-c", "user.name=bench", "-c", "user.email=bench@localhost"]
    options.folder.mkdir(parents=True)
    subprocess.run([*git, "init", "--quiet"], check=True)
    game = options.folder / "games" / options.game
    if options.game == "hanabi":
        run(options, "init", "--example", "hanabi")
    else:
        shutil.copytree(Path(__file__).with_name("unknown_game"), game, ignore=shutil.ignore_patterns("__pycache__"))
    if options.edits_only:
        with (game / "game.toml").open("a") as config:
            config.write('tools = ["str_replace"]\n')
    subprocess.run([*git, "add", "."], check=True)
    subprocess.run([*git, "commit", "--quiet", "--message", "Add the game"], check=True)


def main() -> None:
    options = parse_options()
    if not options.folder.exists():
        set_up(options)
    shutil.copy(options.settings, options.folder / "policy-manager.toml")
    record = run(options, "evolve")
    strength = run(options, "play", *HELD_OUT)
    cells = [
        record["reason_code"],
        f"{strength['mean']:.2f} ± {strength['high'] - strength['mean']:.2f}",
        record["rounds"],
        f"{record['input_tokens']:,}",
        f"{record['output_tokens']:,}",
        f"{record['practice_games']:,}",
        2 * record["trial"]["pairs"] if record["trial"] else 0,
    ]
    print("| Outcome | Held-out score | Rounds | Tokens in | Tokens out | Practice games | Trial games |")
    print("| " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    main()

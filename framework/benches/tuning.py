"""Measures `tune`, with its default settings, on the Tetris and LunarLander examples.

cargo build --profile dist && python3 framework/benches/tuning.py target/dist/policy-manager tetris 1 2 3 4 5

The numbers are the seeds of the runs. `dt10` in place of `tetris` plays the published weights, and `lunar_lander` needs
Gymnasium. TUNE_FLAGS is passed on to `tune`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HELD_OUT_GAMES = {"tetris": 2000, "lunar_lander": 200}
DT10 = "pub const ALL: &[f64] = &[-2.18, 2.42, -2.17, -3.31, 0.95, -2.22, -0.81, -9.65, 1.27];\n"


def measure(binary: str, task: str, seed: str, folder: Path) -> None:
    def run(*arguments: str) -> dict[str, Any]:
        ran = subprocess.run([binary, "--json", *arguments], cwd=root, capture_output=True, text=True)
        if ran.returncode != 0:
            sys.exit(ran.stderr)
        result: dict[str, Any] = json.loads(ran.stdout)
        return result

    def strength() -> str:
        played = run("play", "--games", str(HELD_OUT_GAMES[example]), "--seed", seed)
        return f"{played['mean']:.0f} ({played['low']:.0f} to {played['high']:.0f})"

    example, root, log = task.replace("dt10", "tetris"), folder / "bot", folder / "log"
    root.mkdir()
    log.mkdir()
    run("init", "--example", example)
    if task == "dt10":
        (root / "games/tetris/weights.rs").write_text(DT10)
    commit = "git add . && git -c user.name=bench -c user.email=bench@localhost commit -qm Start"
    subprocess.run(commit, shell=True, cwd=root, check=True)
    print(f"{task}, seed {seed}: starts at {strength()}", flush=True)
    if task == "dt10":
        return

    if example == "tetris":
        # Each game's record is copied to a file, so that pieces are counted without the tuner knowing of them.
        config = root / "games/tetris/game.toml"
        *keys, play = config.read_text().splitlines()
        config.write_text("\n".join([*keys, f'{play[:-1]} | tee -a {log}/games"', f'sandbox.write = ["{log}"]']))
    started = time.perf_counter()
    record = run("tune", "--seed", seed, *os.environ.get("TUNE_FLAGS", "").split())
    cost = f"{time.perf_counter() - started:.0f} s, {record['search']['games'] + 2 * record['trial']['pairs']} games"
    if example == "tetris":
        pieces = sum(json.loads(line)["pieces"] for line in (log / "games").read_text().splitlines())
        cost += f", {pieces / 1e6:.1f} million pieces"
    print(f"  {record['outcome']} after {cost}: {strength()}", flush=True)
    print(f"  {record['summary']}", flush=True)


if __name__ == "__main__":
    for run_seed in sys.argv[3:]:
        with tempfile.TemporaryDirectory() as temporary:
            measure(str(Path(sys.argv[1]).resolve()), sys.argv[2], run_seed, Path(temporary))

"""The game as ShinkaEvolve's evaluation program. It imports nothing of the peer's, which would take seconds."""

import argparse
import json
from pathlib import Path

import noisy_game


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--program_path", required=True)
    parser.add_argument("--results_dir", required=True, type=Path)
    options = parser.parse_args()
    metrics = {"combined_score": noisy_game.mean_score(options.program_path), "public": {}, "private": {}}
    (options.results_dir / "metrics.json").write_text(json.dumps(metrics))
    (options.results_dir / "correct.json").write_text(json.dumps({"correct": True, "error": None}))


if __name__ == "__main__":
    main()

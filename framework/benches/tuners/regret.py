"""Gives `tune`, SPSA and Optuna the same problems and the same number of games, and prints what each leaves to gain.

pip install numpy optuna cmaes && python3 framework/benches/tuners/regret.py

`--sweep` tries Optuna's settings on other problems. Ours were chosen on those too.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
from problems import KINDS, Problem, Vector, make
from rivals import Setting, spsa, with_optuna

# How many problems of each size are reported, and how many choose the settings. Each count holds every kind alike.
PROBLEMS = {5: 60, 30: 24, 400: 12}
SWEEP_PROBLEMS = {5: 24, 30: 12, 400: 6}
FIRST_SWEEP_SEED = 1002
# Optuna's own work is slow on the largest problems.
MOST_FOR_OPTUNA = {400: 6}

SWEEP = {
    5: [Setting(trials, sigma) for trials in (100, 200, 500) for sigma in (None, 0.1, 0.2)],
    30: [Setting(trials, sigma) for trials in (100, 300) for sigma in (None, 0.1, 0.2)],
}
# At 400 a sweep would take longer than all the rest.
CHOSEN = {
    5: [Setting(100, None), Setting(100, 0.2)],
    30: [Setting(100, None), Setting(300, 0.2)],
    400: [Setting(60, None), Setting(500, 0.1)],
}


def ours(problems: list[Problem]) -> list[Vector]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "problems.json").write_text(json.dumps([asdict(problem) for problem in problems], default=list))
        command = [os.environ.get("CARGO", "cargo"), "test", "--lib", "tuner::benchmark", "--", "--ignored"]
        subprocess.run(command, env={**os.environ, "TUNER_PROBLEMS": name}, check=True, stdout=subprocess.DEVNULL)
        results = json.loads((folder / "results.json").read_text())
    candidates, seconds = (np.mean([result[field] for result in results]) for field in ("candidates", "seconds"))
    named = [problem.weights[axis] for problem, result in zip(problems, results) for axis in result["mattered"]]
    print(f"  tune: {candidates:.0f} candidates and {seconds:.2f} s a problem")
    print(f"  it named {len(named)} parameters as having mattered, of which {named.count(0)} have no effect")
    return [np.array(result["values"]) for result in results]


def show(name: str, problems: list[Problem], answers: list[Vector]) -> None:
    regrets = np.array([problem.regret(values) for problem, values in zip(problems, answers)])
    error = regrets.std(ddof=1) / np.sqrt(len(regrets))
    kinds = np.array([problem.kind for problem in problems[: len(regrets)]])
    by_kind = ", ".join(f"{kind} {regrets[kinds == kind].mean():.0f}" for kind in KINDS)
    print(f"  {name:46}{regrets.mean():6.1f} ± {error:4.1f} in {len(regrets)} ({by_kind})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweep", action="store_true")
    parser.add_argument("--sizes", type=int, nargs="+", default=list(PROBLEMS))
    parser.add_argument("--only", choices=["tune", "spsa", "optuna"])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for size in options.sizes:
        first, counts = (FIRST_SWEEP_SEED, SWEEP_PROBLEMS) if options.sweep else (0, PROBLEMS)
        problems = [make(size, first + index) for index in range(counts.get(size, len(KINDS)))]
        few = problems[: MOST_FOR_OPTUNA.get(size)]
        print(f"{size} parameters, {problems[0].games} games")
        show("the start", problems, [problem.start for problem in problems])
        if options.only in (None, "tune"):
            answers = ours(problems)
            show("tune", problems, answers)
            if len(few) < len(problems):
                show("tune, on Optuna's problems", few, answers)
        if options.only in (None, "spsa"):
            for name, is_head_to_head in [("SPSA, head to head", True), ("SPSA, against the start", False)]:
                show(name, problems, [spsa(problem, is_head_to_head) for problem in problems])
        if options.only in (None, "optuna"):
            for setting in (SWEEP if options.sweep else CHOSEN).get(size, []):
                offers = [with_optuna(problem, setting) for problem in few]
                for way in offers[0]:
                    show(f"{setting}, {way}", few, [offer[way] for offer in offers])
    print(f"The rivals took {time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()

"""Made-up bots whose strength is known, and whose games are only won or lost.

Every parameter has the range 0..1. The opponent is the bot as it started, and no two games share any luck.
`framework/src/propose/tuner/benchmark.rs` has the same formula.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

KINDS = ["plain", "coupled", "lopsided", "sparse", "near", "far"]
GAMES_PER_PARAMETER = 400
START_ELO = {"near": 30.0, "far": 200.0}
START_DISTANCE = {"near": 0.05, "far": 0.3}


@dataclass
class Problem:
    kind: str
    seed: int
    games: int
    start: Vector
    best: Vector
    weights: Vector
    # How much of its neighbour's error each parameter shares, and how much steeper it is on one side.
    coupling: float
    skews: Vector

    def regret(self, values: Vector) -> float:
        """How far these values are below the best, in Elo."""
        errors = values - self.best
        errors = errors + self.coupling * np.roll(errors, -1)
        return float(self.weights @ (errors**2 * (1 + self.skews * np.tanh(5 * errors))))


def win_chance(lead_in_elo: float) -> float:
    return float(1 / (1 + 10 ** (-lead_in_elo / 400)))


def make(size: int, seed: int) -> Problem:
    random, kind = np.random.default_rng([size, seed]), KINDS[seed % len(KINDS)]
    best = random.uniform(0.25, 0.75, size)
    start = np.clip(best + random.normal(0, START_DISTANCE.get(kind, 0.15), size), 0, 1).round(3)
    weights = 10 ** random.uniform(-2, 0, size)
    if kind == "sparse":
        weights[max(2, size // 5) :] = 0
    skews = random.choice([-0.5, 0.5], size) * (kind == "lopsided")
    problem = Problem(kind, seed, GAMES_PER_PARAMETER * size, start, best, weights, 0.8 * (kind == "coupled"), skews)
    return replace(problem, weights=weights * START_ELO.get(kind, 100.0) / problem.regret(start))

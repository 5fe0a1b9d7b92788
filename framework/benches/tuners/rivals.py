"""SPSA as fishtest runs it, and Optuna's samplers. Each returns the values that it would recommend."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import optuna  # type: ignore[import-not-found, unused-ignore]
from problems import Problem, Vector, win_chance

# Fishtest's form, and what Stockfish's `TUNE` prints for a range of one.
ALPHA, GAMMA, A_RATIO = 0.602, 0.101, 0.1
C_END, R_END = 1 / 20, 0.002
# Beyond this, CMA-ES has too few trials to learn a full covariance, and Optuna takes minutes to keep one.
MOST_WITH_COVARIANCE = 100


class Setting(NamedTuple):
    """CMA-ES with a first step of `sigma`, or TPE without one. The trials share the games equally."""

    trials: int
    sigma: float | None

    def __str__(self) -> str:
        return f"{'TPE' if self.sigma is None else f'CMA-ES from {self.sigma}'}, {self.trials} trials"


def spsa(problem: Problem, is_head_to_head: bool) -> Vector:
    """Each step takes two games. In fishtest the two variants play each other, which tells four times as much as
    a game each against the opponent that the other tuners meet."""
    random, steps = np.random.default_rng([1, problem.seed]), problem.games // 2
    values, opponent, delay = problem.start, problem.regret(problem.start), A_RATIO * steps
    for step in range(1, steps + 1):
        c = C_END * (steps / step) ** GAMMA
        a = R_END * C_END**2 * ((delay + steps) / (delay + step)) ** ALPHA
        flips = np.where(random.random(len(values)) < 0.5, -1.0, 1.0)
        plus, minus = (problem.regret((values + side * c * flips).clip(0, 1)) for side in (1, -1))
        chances = [win_chance(minus - plus)] * 2
        if not is_head_to_head:
            chances = [win_chance(opponent - plus), 1 - win_chance(opponent - minus)]
        wins_less_losses = sum(1 if random.random() < chance else -1 for chance in chances)
        values = (values + a / c * wins_less_losses * flips).clip(0, 1)
    return values


def with_optuna(problem: Problem, setting: Setting) -> dict[str, Vector]:
    """The best trial is mostly luck, so averages are offered too."""
    trials, sigma = setting
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    random, games = np.random.default_rng([2, problem.seed]), problem.games // trials
    start = {f"p{index:04}": float(value) for index, value in enumerate(problem.start)}
    sampler: optuna.samplers.BaseSampler
    if sigma is None:
        sampler = optuna.samplers.TPESampler(seed=problem.seed)
    else:
        is_large = len(start) > MOST_WITH_COVARIANCE
        sampler = optuna.samplers.CmaEsSampler(x0=start, sigma0=sigma, seed=problem.seed, use_separable_cma=is_large)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial(start)
    unit: optuna.distributions.BaseDistribution = optuna.distributions.FloatDistribution(0, 1)
    ranges = dict.fromkeys(start, unit)
    tried, wins, opponent = [], [], problem.regret(problem.start)
    for _ in range(trials):
        trial = study.ask(ranges)
        tried.append(np.array([trial.params[name] for name in start]))
        wins.append(random.binomial(games, win_chance(opponent - problem.regret(tried[-1]))))
        study.tell(trial, wins[-1] / games)
    by_wins = np.array(tried)[np.argsort(wins, kind="stable")]
    return {
        "best trial": by_wins[-1],
        "best tenth": by_wins[-trials // 10 :].mean(axis=0),
        "best third": by_wins[-trials // 3 :].mean(axis=0),
        "last quarter": np.mean(tried[-trials // 4 :], axis=0),
    }

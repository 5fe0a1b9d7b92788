"""Searches with OpenEvolve."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import noisy_game
import stand_in
import venvs
from arena import HERE, Arena, Best, Setting, Tool

PACKAGE, VERSION = "openevolve", "0.4.1"
ONE_ISLAND = {"num_islands": 1}
# Parents then come only from the archive, which holds the best programs so far.
ARCHIVE_ONLY = {**ONE_ISLAND, "exploration_ratio": 0.0, "exploitation_ratio": 1.0}
SELECTIONS: dict[str, Mapping[str, object]] = {
    "defaults": {},
    "one island": ONE_ISLAND,
    "best 5": {**ARCHIVE_ONLY, "archive_size": 5},
    "best 3": {**ARCHIVE_ONLY, "archive_size": 3},
    "best 1": {**ARCHIVE_ONLY, "archive_size": 1},
}
SWEEP = [
    Setting("defaults", 20, 99),
    Setting("one island", 20, 99),
    Setting("best 5", 20, 99),
    Setting("best 3", 20, 99),
    Setting("best 3", 40, 49),
    Setting("best 1", 20, 99),
    Setting("best 1", 40, 49),
]


def search(python: Path, arena: Arena, setting: Setting) -> Best:
    config = {
        "max_iterations": setting.proposals,
        "random_seed": arena.run,
        "log_level": "WARNING",
        "llm": {"api_base": arena.model.url, "api_key": "none", "models": [{"name": stand_in.NAME}]},
        "database": {**SELECTIONS[setting.selection], "random_seed": arena.run, "embedding_model": None},
        "evaluator": {"cascade_evaluation": False},
    }
    # JSON is YAML too.
    (arena.root / "config.yaml").write_text(json.dumps(config))
    (arena.root / "bot.py").write_text(noisy_game.FIRST_BOT)
    arguments = ["bot.py", HERE / "openevolve_evaluator.py", "--config", "config.yaml", "--output", "results"]
    arena.execute([python, "-m", "openevolve.cli", *arguments], arena.peer_environment(setting))
    best = arena.root / "results" / "best"
    metrics = json.loads((best / "best_program_info.json").read_text())["metrics"]
    return Best(noisy_game.x_of((best / "best_program.py").read_text()), metrics["combined_score"])


def tool() -> Tool:
    return Tool(
        f"OpenEvolve {VERSION}",
        stand_in.Dialect("# Current Program", stand_in.search_and_replace),
        partial(search, venvs.python_with(PACKAGE, VERSION)),
        Setting("best 5", 20, 99),
        SWEEP,
    )

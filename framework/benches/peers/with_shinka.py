"""Searches with ShinkaEvolve."""

import json
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import noisy_game
import stand_in
import venvs
from arena import HERE, Arena, Best, Setting, Tool

PACKAGE, VERSION = "shinka-evolve", "0.0.7"
ONE_ISLAND = {"num_islands": 1}
BY_RANK = {**ONE_ISLAND, "parent_selection_strategy": "power_law"}
SELECTIONS = {
    "defaults": {},
    "one island": ONE_ISLAND,
    "rank^-2": {**BY_RANK, "exploitation_alpha": 2.0},
    "rank^-10": {**BY_RANK, "exploitation_alpha": 10.0},
}
# By default several proposals are made at once, each blind to the others' results. That saves time but wastes edits.
ONE_AT_A_TIME = {"max_proposal_jobs": 1, "max_evaluation_jobs": 1}
SWEEP = [
    Setting("defaults", 20, 99),
    Setting("one island", 20, 99),
    Setting("rank^-2", 20, 99),
    Setting("rank^-2", 40, 49),
    Setting("rank^-10", 40, 49),
]


def reply(old: str, new: str) -> str:
    diff = stand_in.search_and_replace(old, new)
    return f"<NAME>\nstep\n</NAME>\n<DESCRIPTION>\nMove X.\n</DESCRIPTION>\n<DIFF>\n{diff}\n</DIFF>"


def search(python: Path, arena: Arena, setting: Setting) -> Best:
    results, bot = arena.root / "results", arena.root / "bot.py"
    config = {
        "seed": arena.run,
        "evolution": {
            # The first bot counts as a generation.
            "num_generations": setting.proposals + 1,
            "llm_models": [f"local/{stand_in.NAME}@{arena.model.url}"],
            "llm_dynamic_selection": None,
            # The stand-in makes the same edit whichever kind is asked for.
            "patch_types": ["diff"],
            "patch_type_probs": [1.0],
            "embedding_model": None,
            "meta_rec_interval": None,
            "init_program_path": str(bot),
            "results_dir": str(results),
        },
        "job": {"eval_program_path": str(HERE / "shinka_evaluator.py")},
        "database": SELECTIONS[setting.selection],
        "runner": {"verbose": False, **({} if setting.selection == "defaults" else ONE_AT_A_TIME)},
    }
    (arena.root / "config.json").write_text(json.dumps(config))
    bot.write_text(f"# EVOLVE-BLOCK-START\n{noisy_game.FIRST_BOT}# EVOLVE-BLOCK-END\n")
    arena.execute([python, HERE / "shinka_launcher.py", "config.json"], arena.peer_environment(setting))
    with closing(sqlite3.connect(results / "programs.sqlite")) as database:
        query = "SELECT code, combined_score FROM programs WHERE correct ORDER BY combined_score DESC LIMIT 1"
        code, score = database.execute(query).fetchone()
    return Best(noisy_game.x_of(code), score)


def tool() -> Tool:
    return Tool(
        f"ShinkaEvolve {VERSION}",
        stand_in.Dialect("# Current program", reply),
        partial(search, venvs.python_with(PACKAGE, VERSION)),
        Setting("one island", 20, 99),
        SWEEP,
    )

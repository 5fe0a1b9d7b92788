"""Starts ShinkaEvolve from a JSON config. It runs in the peer's environment, where alone its imports exist."""

import json
import random
import sys
from importlib import import_module
from pathlib import Path


def main() -> None:
    config = json.loads(Path(sys.argv[1]).read_text())
    core, database, launch = (import_module(f"shinka.{name}") for name in ("core", "database", "launch"))
    random.seed(config["seed"])
    import_module("numpy.random").seed(config["seed"])
    core.ShinkaEvolveRunner(
        evo_config=core.EvolutionConfig(**config["evolution"]),
        job_config=launch.LocalJobConfig(**config["job"]),
        db_config=database.DatabaseConfig(**config["database"]),
        **config["runner"],
    ).run()


if __name__ == "__main__":
    main()

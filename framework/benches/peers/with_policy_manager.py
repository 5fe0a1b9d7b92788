"""Searches with policy-manager."""

import json
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path

import noisy_game
import stand_in
from arena import HERE, Arena, BenchError, Best, Setting, Tool

GAME = "games/noisy"
BOT = f"{GAME}/bot.py"
CANDIDATES, GENERATIONS, GAMES_PER_CANDIDATE = 8, 12, 18
TRIAL_PAIRS, REPORTED_GAMES = 80, 80
GIT_SETTINGS = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]


def reply(old: str, new: str) -> str:
    edit = {"path": BOT, "old_str": old, "new_str": new, "reason": "A random step."}
    return json.dumps({"edits": [edit], "summary": "Move X"})


DIALECT = stand_in.Dialect("# Editable files", reply)


def settings(arena: Arena) -> str:
    return f'[model]\nprovider = "openai-compatible"\nname = "{stand_in.NAME}"\nbase_url = "{arena.model.url}"\n'


def commit_all(arena: Arena, repo: Path) -> None:
    for arguments in (["init", "--initial-branch", "main"], ["add", "."], ["commit", "--message", "Add the game"]):
        arena.execute(["git", "-C", repo, *GIT_SETTINGS, *arguments], {})


def write_project(repo: Path, arena: Arena, setting: Setting) -> None:
    (repo / GAME).mkdir(parents=True)
    for name in ("noisy_game.py", "stream_worker.py"):
        shutil.copy(HERE / name, repo / GAME)
    (repo / BOT).write_text(noisy_game.FIRST_BOT)
    (repo / "policy-manager.toml").write_text(settings(arena))
    # A shim such as pyenv's takes longer to start than all of a candidate's games take to play.
    python = Path(sys.executable).resolve()
    worker = shlex.join([str(python), "-S", f"{GAME}/stream_worker.py", BOT, str(arena.ledger)])
    (repo / GAME / "game.toml").write_text(f"""editable_files = ["{BOT}"]
play_stream = {json.dumps(worker)}
mode = "json"
candidates = {CANDIDATES}
generations = {setting.proposals // CANDIDATES}

[race]
games_per_candidate = {setting.games}

[trial]
max_pairs = {TRIAL_PAIRS}

[sandbox]
read = [{json.dumps(sys.base_prefix)}]
write = [{json.dumps(str(arena.ledger.parent))}]
""")


def search(binary: Path, arena: Arena, setting: Setting) -> Best:
    repo = arena.root / "repo"

    def policy_manager(*arguments: object) -> str:
        return arena.execute([binary, *arguments, "--repo", repo, "--json"], {})

    write_project(repo, arena, setting)
    commit_all(arena, repo)
    record = json.loads(policy_manager("evolve", "--seed", arena.run))
    if record["outcome"] not in ("merged", "rejected", "no_change"):
        raise BenchError(f"evolve ended as {record['outcome']}: {record['reason']}")
    played = json.loads(policy_manager("play", "--games", REPORTED_GAMES))
    bot = arena.execute(["git", "-C", repo, "show", f"{record['week_branch']}:{BOT}"], {})
    return Best(noisy_game.x_of(bot), played["mean"])


def tool(binary: Path) -> Tool:
    if not binary.is_file():
        raise BenchError(f"{binary} does not exist: run `cargo build --profile dist`, or pass --binary")
    return Tool(
        "policy-manager",
        DIALECT,
        partial(search, binary.resolve()),
        Setting("race", GAMES_PER_CANDIDATE, CANDIDATES * GENERATIONS),
    )

"""Measures what a cycle leaves on disk. A scripted model edits a bot of 30 KB, and about one edit in ten lands.

cargo build --profile dist && python3 framework/benches/disk.py target/dist/policy-manager
"""

import json
import random
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

CYCLES = 200
GAME = """editable_files = ["bot.sh"]
play = ". ./bot.sh; echo $((SKILL * 10 + {seed} * (SKILL + 3) % 7))"
[trial]
min_pairs = 10
"""
SETTINGS = """[model]
provider = "command"
command = "cd {root} && grep -q old_str && cat reply.json || cat analysis.json"
"""


def prose(rng: random.Random, size: int) -> str:
    """Text that compresses about as well as code does."""
    return " ".join(f"w{rng.randrange(1000):03}" for _ in range(size // 5))


def kilobytes(paths: list[Path]) -> float:
    """Counts whole blocks, as `du` does."""
    return sum(file.stat().st_blocks for path in paths for file in [path, *path.rglob("*")]) / 2


def sizes(root: Path) -> dict[str, float]:
    traces = kilobytes(list(root.glob("runs/g/*_trace.jsonl")))
    return {"runs/": kilobytes([root / "runs"]) - traces, "traces": traces, ".git": kilobytes([root / ".git"])}


def main(binary: str, root: Path) -> None:
    def run(*command: str) -> str:
        return subprocess.run(command, cwd=root, check=True, stdout=subprocess.PIPE, text=True).stdout

    rng = random.Random(1)
    (root / "games/g").mkdir(parents=True)
    (root / "runs").mkdir()
    (root / "games/g/game.toml").write_text(GAME)
    (root / "bot.sh").write_text("SKILL=5\n" + "".join(f"# {prose(rng, 60)}\n" for _ in range(500)))
    run("git", "init", "--quiet", "--initial-branch=main")
    run("git", "add", ".")
    run("git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "--quiet", "-m", "Start")
    (root / "policy-manager.toml").write_text(SETTINGS.format(root=shlex.quote(str(root))))

    start, skill, landed = sizes(root), 5, 0
    for cycle in range(CYCLES):
        turns = [{"turn": turn, "move": "up", "health": 100} for turn in range(235)]
        (root / "dump.json").write_text(json.dumps({"game_id": f"g{cycle}", "score": skill, "turns": turns}))
        lists = {name: [prose(rng, 200)] for name in ("what_worked", "what_failed", "actionable_rules")}
        sentences = {name: prose(rng, 200) for name in ("biggest_mistake", "recommended_next_game_strategy")}
        (root / "analysis.json").write_text(json.dumps({"score": 5, **lists, **sentences}))
        tried = skill + 1 if cycle % 10 == 0 else skill - 1
        edit = {"path": "bot.sh", "old_str": f"SKILL={skill}\n", "new_str": f"SKILL={tried}\n# {prose(rng, 1000)}\n"}
        (root / "reply.json").write_text(json.dumps({"edits": [edit], "summary": prose(rng, 200)}))
        if json.loads(run(binary, "evolve", "--dump", "dump.json", "--json"))["outcome"] == "merged":
            skill, landed = tried, landed + 1

    print(f"{CYCLES} cycles, of which {landed} landed. KB a cycle:")
    for name, size in sizes(root).items():
        print(f"  {name:<20}{(size - start[name]) / CYCLES:6.1f}")
    # What the daily `git gc --auto` comes to, once the candidates that did not land are two weeks old.
    run("git", "gc", "--quiet", "--prune=now")
    print(f"  {'.git, collected':<20}{kilobytes([root / '.git']) / CYCLES:6.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(str(Path(sys.argv[1]).resolve()), Path(folder))

"""Connects a harness that plays live games by itself to policy-manager.

    from policy_manager import play

    def one_game(bot):
        ...  # play with the files under bot.path
        return {"score": 12, "summary": "Lost to the second boss."}

    play("/path/to/repo", "my_game", one_game)

Where a game does not fit into one call, use `bot = checkout(repo, game)` before it, and `submit(repo, game,
bot.stamp(dump))` after it. A dump is dropped where the daemon looks, so all this works while the daemon is down.
"""

import json
import subprocess
import sys
import threading
import time
import traceback
import uuid
from pathlib import Path
from typing import Any, Callable, NamedTuple, Optional, Union

Dump = dict[str, Any]


class Bot(NamedTuple):
    # A built copy of the repository. Do not write to it.
    path: Path
    commit: str
    steps: Optional[int]

    def stamp(self, dump: Dump) -> Dump:
        """The dump with the commit that played, without which it counts for no edit."""
        return {**dump, "commit": self.commit}


def checkout(repo: Union[str, Path], game: str, program: str = "policy-manager") -> Bot:
    """The bot for the next game. Call it before each one, since each gets its own choice of the edits in play."""
    command = [program, "checkout", "--json", "--repo", str(repo), "--game", game]
    try:
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except FileNotFoundError:
        raise RuntimeError(f"{program} is not on the PATH; install it, or pass its path as `program`") from None
    if ran.returncode != 0:
        raise RuntimeError(f"policy-manager could not check out a bot: {ran.stderr.strip()}")
    answer = json.loads(ran.stdout)
    return Bot(Path(answer["path"]), answer["commit"], answer["steps"])


def play(repo: Union[str, Path], game: str, one_game: Callable[[Bot], Dump], program: str = "policy-manager") -> Dump:
    """Checks out a bot, lets `one_game` play it, and hands in and returns the stamped dump.

    An exception is handed in as a crash, and raised again. Where the bot is not to blame, return {"aborted": "why"}.
    """
    bot = checkout(repo, game, program)
    try:
        dump = bot.stamp(one_game(bot))
    except Exception:
        submit(repo, game, bot.stamp({"error": traceback.format_exc()}))
        raise
    submit(repo, game, dump)
    return dump


def submit(repo: Union[str, Path], game: str, dump: Dump) -> None:
    """Returns at once and never raises: a lost dump is better than a broken game."""
    try:
        games = sorted(config.parent.name for config in Path(repo).glob("games/*/game.toml"))
        if game not in games:
            known = f"the games there are: {', '.join(games)}" if games else "it has no games/<game>/game.toml"
            print(f"policy-manager: {repo} has no game {game!r}, so nothing reads its dumps; {known}", file=sys.stderr)
        name = time.strftime("%Y%m%d-%H%M%S-") + uuid.uuid4().hex[:8]
        # Serialised now, as the game may go on to change the dump. The disk is left to another thread.
        text = json.dumps({"game_id": name, **dump}, default=str, skipkeys=True)
        threading.Thread(target=_write, args=(Path(repo, "runs", game), name, text)).start()
    except Exception as error:
        print(f"policy-manager: the game was not handed in: {error}", file=sys.stderr)


def _write(folder: Path, name: str, text: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f".{name}.draft"
        draft.write_text(text, encoding="utf-8")
        draft.rename(folder / f"{name}_memory.json")
    except Exception as error:
        print(f"policy-manager: the game was not handed in: {error}", file=sys.stderr)

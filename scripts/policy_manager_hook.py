"""Hands a finished game to policy-manager. Copy this file into your harness; it needs only the standard library.

    from policy_manager_hook import submit
    submit("/path/to/repo", "my_game", {"score": 12, "summary": "Lost to the second boss."})

It drops a file where the daemon looks, so it works while the daemon is down.
"""

import json
import sys
import threading
import time
import uuid
from pathlib import Path
from typing import Any, Union


def submit(repo: Union[str, Path], game: str, dump: dict[str, Any]) -> None:
    """Returns at once and never raises: a lost dump is better than a broken game."""
    try:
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

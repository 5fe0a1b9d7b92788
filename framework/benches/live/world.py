"""A made-up live game: its repository, the stand-in model that edits its bot, and the ladder that scores it."""

import json
import os
import random
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, Optional

SWITCHES = 800
EDIT_MEAN, EDIT_SPREAD = -0.1, 0.3
FEW_IDEAS = [-0.4 + 0.85 * index / 15 for index in range(16)]
DRIFT_A_GAME = 0.05
BOT = "games/live/brain.py"
ANALYSIS = {
    "score": 5,
    "biggest_mistake": "None stood out.",
    "what_worked": [],
    "what_failed": [],
    "actionable_rules": [],
}


def switches_in(source: str) -> frozenset[int]:
    return frozenset(number for number, line in enumerate(source.splitlines()) if line.endswith("1"))


class World:
    """The bot is a list of switches. Each edit turns on a new one, whose true worth only this class knows."""

    def __init__(self, binary: Path, repo: Path, seed: int, scores: str, has_few_ideas: bool) -> None:
        self.binary, self.repo, self.scores = binary, repo, scores
        self.luck, self.ideas = random.Random(f"games {seed}"), random.Random(f"edits {seed}")
        self.worth: list[float] = []
        self.together: dict[tuple[int, int], float] = {}
        self.level = self.rating = 0.0
        self.analyses = self.requests = 0
        self.ideas_left = self.ideas.sample(FEW_IDEAS, len(FEW_IDEAS)) if has_few_ideas else None
        self.clock = repo.with_suffix(".clock")
        self.clock.write_text("2027-01-04T01:00:00Z")
        self.environment = {**os.environ, "POLICY_MANAGER_NOW": str(self.clock)}

    def set_up(self, config: Optional[str]) -> None:
        """With no `config`, the one that `init --example live` writes stands, but for its `live` command."""
        self.repo.mkdir()
        self.run("init", "--example", "live")
        (self.repo / BOT).write_text("".join(f"s{number}=0\n" for number in range(SWITCHES)))
        file = self.repo / "games/live/game.toml"
        file.write_text(config or file.read_text().replace("\nlive = ", "\n# live = "))
        model = f'[model]\nname = "stand-in"\nbase_url = "http://127.0.0.1:{self.serve_model()}/v1"\nstream = false\n'
        (self.repo / "policy-manager.toml").write_text(model + '[run]\npoll = "20ms"\n')
        self.git("add", ".")
        self.git("-c", "user.name=bench", "-c", "user.email=bench@localhost", "commit", "-qm", "Add the game")

    def run(self, *arguments: str, stdin: str = "") -> dict[str, Any]:
        command = [str(self.binary), *arguments, "--json", "--repo", str(self.repo)]
        ran = subprocess.run(command, input=stdin, capture_output=True, text=True, env=self.environment)
        if ran.returncode != 0:
            raise RuntimeError(f"{' '.join(arguments)} failed: {ran.stderr}")
        return dict(json.loads(ran.stdout))

    def git(self, *arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=self.repo, check=True, capture_output=True, text=True).stdout

    def skill(self, switches: frozenset[int]) -> float:
        pairs = (worth for (one, other), worth in self.together.items() if one in switches and other in switches)
        return sum(self.worth[number] for number in switches) + sum(pairs)

    def switches_of_bot(self) -> frozenset[int]:
        commit = self.run("status")["commit"]
        return switches_in(self.git("show", f"{commit}:{BOT}"))

    def play(self, number: int, checkout: dict[str, Any]) -> str:
        skill = self.skill(switches_in(Path(checkout["path"], BOT).read_text()))
        self.level += self.luck.gauss(0, DRIFT_A_GAME)
        score = skill + self.level + self.luck.gauss(0, 1)
        if self.scores == "win or lose":
            # A ladder finds opponents near the bot's rating, or a strong bot would win every game.
            score = float(score > self.rating)
            self.rating += 0.1 * (score - 0.5)
        return json.dumps({"game_id": f"game-{number}", "commit": checkout["commit"], "score": score})

    def propose(self) -> dict[str, str]:
        number = len(self.worth)
        self.worth.append(self.ideas_left.pop() if self.ideas_left else self.ideas.gauss(EDIT_MEAN, EDIT_SPREAD))
        if self.scores == "interacting":
            # Its worth is on the bot that it was written for, so only edits that are not in that can change it.
            for other in sorted(set(range(number)) - self.switches_of_bot()):
                if self.ideas.random() < 0.2:
                    self.together[other, number] = self.ideas.gauss(EDIT_MEAN, EDIT_SPREAD)
        return {"path": BOT, "old_str": f"s{number}=0", "new_str": f"s{number}=1"}

    def reply_to(self, request: dict[str, Any]) -> dict[str, Any]:
        self.requests += 1
        if request.get("tools") and request["messages"][-1]["role"] == "tool":
            return {"content": f"Turn on switch {len(self.worth) - 1}."}
        if request.get("tools") and self.ideas_left == []:
            return {"content": "I have no more ideas."}
        if request.get("tools"):
            function = {"name": "str_replace", "arguments": json.dumps(self.propose())}
            return {"content": None, "tool_calls": [{"id": "edit", "type": "function", "function": function}]}
        self.analyses += 1
        return {"content": json.dumps(ANALYSIS)}

    def serve_model(self) -> int:
        reply_to = self.reply_to

        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_: object) -> None:
                pass

            def do_POST(self) -> None:
                message = reply_to(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                choice = {"message": {"role": "assistant", **message}, "finish_reason": "stop"}
                body = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}).encode()
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server.server_port

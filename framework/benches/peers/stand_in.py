"""An OpenAI-compatible model on loopback, whose k-th proposal in run r is the same random step for every tool."""

import json
import random
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from noisy_game import X_LINE

NAME = "stand-in"
ANALYSIS = {
    "score": 5,
    "what_worked": [],
    "what_failed": ["Too timid"],
    "actionable_rules": ["Be bold"],
    "biggest_mistake": "Timid",
    "recommended_next_game_strategy": "",
}


@dataclass(frozen=True)
class Dialect:
    # Prompts show other programs too. The one to edit is the first after this line.
    heading: str
    reply: Callable[[str, str], str]


def search_and_replace(old: str, new: str) -> str:
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE"


class StandIn(ThreadingHTTPServer):
    def __init__(self, run: int, dialect: Dialect) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.run, self.dialect = run, dialect
        self.on_proposal: Callable[[int], None] = lambda _: None
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.proposals = 0
        self.errors: list[str] = []
        self.lock = threading.Lock()

    def answer(self, messages: list[dict[str, str]]) -> str:
        if any(message["role"] == "system" and "biggest_mistake" in message["content"] for message in messages):
            return json.dumps(ANALYSIS)
        prompt = next(message["content"] for message in messages if message["role"] == "user")
        shown = X_LINE.search(f"\n{prompt}".partition(f"\n{self.dialect.heading}\n")[2])
        if shown is None:
            raise ValueError(f"no bot under {self.dialect.heading!r} in:\n{prompt}")
        with self.lock:
            self.proposals += 1
            step = random.Random(f"edit {self.run} {self.proposals}").gauss(0, 0.5)
            self.on_proposal(self.proposals)
        return self.dialect.reply(shown[0], f"X = {float(shown[1]) + step:.6f}")


class Handler(BaseHTTPRequestHandler):
    server: StandIn
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            message = {"role": "assistant", "content": self.server.answer(request["messages"])}
        except Exception as error:
            # The tools carry on after a failed request, and would only seem to search badly.
            self.server.errors.append(f"{self.path}: {error!r}")
            self.send(400, {"error": {"message": repr(error)}})
            return
        completion = {
            "id": NAME,
            "object": "chat.completion",
            "created": 0,
            "model": NAME,
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        self.send(200, completion)

    def send(self, status: int, reply: object) -> None:
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass

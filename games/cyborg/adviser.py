"""Asks a model in the background, and leaves its answer where the script looks."""

import json
import os
import queue
import sys
import threading
import urllib.request
from collections import deque
from pathlib import Path
from typing import NamedTuple, Optional

PROMPT = Path(__file__).with_name("prompt.md").read_text()
REMEMBERED = 3
EVENTS = ["raid", "storm", "fair", "calm"]
# A small model keeps to a schema, and seldom to instructions.
SCHEMA = {
    "type": "object",
    "properties": {"expect": {"type": "string", "enum": EVENTS}},
    "required": ["expect"],
    "additionalProperties": False,
}


class Directive(NamedTuple):
    # Of the message that it answers.
    tick: int
    expect: str


class Adviser:
    def __init__(self) -> None:
        self.directive: Optional[Directive] = None
        self._memory: deque[str] = deque(maxlen=REMEMBERED)
        self._news: queue.Queue[tuple[int, str]] = queue.Queue()
        threading.Thread(target=self._advise, daemon=True).start()

    def remember(self, words: str) -> None:
        self._memory.append(words)

    def wake(self, tick: int, message: str) -> None:
        self._news.put((tick, f"Earlier: {' '.join(self._memory) or 'nothing.'}\nMessage: {message}"))
        self.remember(message)

    def _advise(self) -> None:
        while True:
            tick, question = self._news.get()
            # An answer to old news would come too late.
            if not self._news.empty():
                continue
            try:
                self.directive = Directive(tick, ask(question))
                print(self.directive, file=sys.stderr)
            except (OSError, ValueError, LookupError, TypeError) as error:
                print(f"no advice at tick {tick}: {error!r}", file=sys.stderr)


def ask(question: str) -> str:
    """The `openai` package reads the same variables, and would work as well."""
    body = {
        "model": os.environ["OPENAI_MODEL"],
        "messages": [{"role": "system", "content": PROMPT}, {"role": "user", "content": question}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "advice", "schema": SCHEMA, "strict": True}},
        "max_tokens": 200,
    }
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"}
    address = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    with urllib.request.urlopen(urllib.request.Request(address, json.dumps(body).encode(), headers)) as reply:
        advice = json.loads(json.load(reply)["choices"][0]["message"]["content"])
    return EVENTS[EVENTS.index(advice["expect"])]

"""Runs an agent in a process of its own, so that it knows only what it is sent."""

import importlib
import json
import os
import subprocess
import sys
import traceback
from typing import Any, Optional

from library import kaggle, seed_luck


class Seat:
    """The harness's end. The process is kept between games, because importing the library takes as long as a game."""

    def __init__(self, agent: str, folder: str) -> None:
        """`agent` is the path of a file in `folder`, or the name of one of the environment's own agents."""
        self.agent, self.folder = agent, folder
        self.fault: Optional[str] = None
        self.process = self.start()

    def start(self) -> "subprocess.Popen[str]":
        command = [sys.executable, os.path.abspath(__file__)]
        return subprocess.Popen(command, cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def new_game(self, environment: str, luck: int) -> None:
        if self.fault:
            self.process.kill()
            self.process.wait()
            self.process, self.fault = self.start(), None
        self.ask({"agent": self.agent, "environment": environment, "luck": luck})

    def act(self, observation: object, configuration: object) -> object:
        return self.ask({"observation": observation, "configuration": configuration})

    def ask(self, request: dict[str, object]) -> object:
        """Raises `ChildProcessError` if the agent has failed, and keeps the cause in `fault`."""
        assert self.process.stdin and self.process.stdout
        try:
            print(json.dumps(request, default=plain), file=self.process.stdin, flush=True)
            # The reply is JSON, because loading a pickle would let the agent run code here.
            reply = json.loads(self.process.stdout.readline())
            if "action" in reply:
                return reply["action"]
            self.fault = f"it raised an exception:\n{reply['traceback']}"
        except (BrokenPipeError, ValueError, KeyError, TypeError):
            self.fault = "its process ended without an action"
        raise ChildProcessError(self.fault)


def plain(value: Any) -> object:
    """NumPy's numbers and arrays, as JSON can hold them."""
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def load(agent: str, environment: str) -> Any:
    """The agent's code is run anew for each game, so its globals start afresh as they do on Kaggle."""
    if os.path.isfile(agent):
        return kaggle.agent.build_agent(os.path.abspath(agent), {}, environment)[0]
    built_in = kaggle.make(environment).agents[agent]
    importlib.reload(sys.modules[built_in.__module__])
    return built_in


def serve() -> None:
    # The pipes move aside before the agent is loaded, so that nothing it prints or reads can disturb them.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    # An agent's own `play.py` or `library.py` must not be mistaken for the harness's.
    del sys.path[0], sys.modules["library"]
    for line in requests:
        request, action = json.loads(line), None
        try:
            if "agent" in request:
                agent = load(request["agent"], request["environment"])
                seed_luck(request["luck"])
            else:
                arguments = kaggle.utils.structify([request["observation"], request["configuration"]])
                action = agent(*arguments[: agent.__code__.co_argcount if hasattr(agent, "__code__") else 2])
            reply = json.dumps({"action": action}, default=plain)
        except Exception:
            reply = json.dumps({"traceback": traceback.format_exc()})
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    serve()

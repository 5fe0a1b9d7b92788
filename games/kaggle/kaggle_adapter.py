"""Loads and calls an agent as Kaggle does. The harness runs this file in the agent's own process."""

import contextlib
import importlib
import io
import json
import os
import random
import sys
from typing import Any

# It prints a line for each environment that lacks a package.
with contextlib.redirect_stdout(io.StringIO()):
    import kaggle_environments as kaggle  # type: ignore[import-untyped]
    import numpy

# An agent's own `play.py` or `library.py` must not be mistaken for the harness's.
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]


class Agent:
    """One is made for each game, so the agent's globals start afresh as they do on Kaggle."""

    def __init__(self, name: str, environment: str, luck: int) -> None:
        """`name` is the path of a file, or the name of one of the environment's own agents."""
        if os.path.isfile(name):
            self.agent = kaggle.agent.build_agent(os.path.abspath(name), {}, environment)[0]
        else:
            self.agent = kaggle.make(environment).agents[name]
            importlib.reload(sys.modules[self.agent.__module__])
        # Only now, because making an environment draws on these.
        random.seed(luck)
        numpy.random.seed(luck)

    def act(self, observation_and_configuration: str) -> Any:
        arguments = kaggle.utils.structify(json.loads(observation_and_configuration))
        return self.agent(*arguments[: self.agent.__code__.co_argcount if hasattr(self.agent, "__code__") else 2])

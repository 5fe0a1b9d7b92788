"""Plays a Kaggle agent against others. Each line of input has a seed, the opponents and the bot's seat."""

import argparse
import json
import os
import random
import sys
from typing import Any, Callable

from policy_manager import BotProcess, Request, serve

from library import kaggle, seed_luck, why_missing

FAULTS = {"INVALID": "its action was invalid", "TIMEOUT": "it ran out of time"}
LAST_ACTIONS = 20
ADAPTER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "kaggle_adapter.py")
# Kaggle's clock judges a move only once it is made. An agent is stopped this long after its time has run out.
GRACE_SECONDS = 1


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--environment", required=True, help="such as hungry_geese, connectx or halite")
    add("--agent", required=True, metavar="FILE", help="the submission, from the root of its checkout")
    add("--configuration", type=json.loads, default={}, metavar="JSON", help="changes the environment's settings")
    add("--random-steps", type=int, default=0, help="opening steps by the `random` agent, for a game without luck")
    return parser.parse_args()


class Seat(BotProcess):
    def __init__(self, agent: str, folder: str) -> None:
        """`agent` is the path of a file in `folder`, or the name of one of the environment's own agents."""
        super().__init__(ADAPTER, folder, name=f"the agent {os.path.normpath(os.path.join(folder, agent))}")
        self.agent = agent

    def act(self, observation: Any, configuration: Any) -> object:
        self.seconds = configuration.actTimeout + observation.remainingOverageTime + GRACE_SECONDS
        # On Kaggle too, an agent is sent JSON.
        return self.call("act", json.dumps([observation, configuration], default=plain))


def plain(value: Any) -> object:
    """NumPy's numbers and arrays, as JSON can hold them."""
    return value.tolist() if hasattr(value, "tolist") else repr(value)


class Table:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        try:
            self.built_in = self.new_environment().agents or {}
        except kaggle.errors.InvalidArgument as error:
            causes = "; ".join(why_missing(options.environment)) or error
            sys.exit(f"Error: cannot make the environment `{options.environment}`: {causes}")
        if not os.path.isfile(options.agent):
            sys.exit(f"Error: there is no agent {options.agent}; commit it, and give its path from the repository root")
        if options.random_steps and "random" not in self.built_in:
            sys.exit(f"Error: {options.environment} has no `random` agent; take out --random-steps")
        self.bot = Seat(options.agent, ".")
        self.rivals: dict[tuple[str, int], Seat] = {}

    def new_environment(self) -> Any:
        return kaggle.make(self.options.environment, dict(self.options.configuration))

    def rival(self, name: str, copy: int) -> Seat:
        """An opponent is the path of a checkout with another version of the bot, a built-in agent, or a file."""
        if (name, copy) not in self.rivals:
            if os.path.isabs(name) and os.path.isdir(name):
                self.rivals[name, copy] = Seat(self.options.agent, name)
            elif name in self.built_in or os.path.isfile(name):
                self.rivals[name, copy] = Seat(name, ".")
            else:
                sys.exit(f"Error: the opponent `{name}` is no committed file, nor one of: {', '.join(self.built_in)}")
        return self.rivals[name, copy]

    def play(self, request: Request) -> dict[str, object]:
        seed, opponents, place = request.seed, request.opponents, request.seat
        seats = [self.rival(name, opponents[:index].count(name)) for index, name in enumerate(opponents)]
        seats.insert(place, self.bot)
        for index, seat in enumerate(seats):
            # An agent's own luck is repeatable, and is not the game's.
            luck = random.Random(f"{seed} {index}").getrandbits(32)
            seat.new_game("Agent", seat.agent, self.options.environment, luck)
        seed_luck(seed)
        environment = self.new_environment()
        if len(seats) not in (counts := environment.specification.agents):
            sys.exit(f"Error: {environment.name} is for {counts} players, not {len(seats)}; set `players` in game.toml")
        environment.run([self.actor(seat, environment) for seat in seats])
        for index, seat in enumerate(seats):
            if not seat.failure and (fault := fault_of(environment, index)):
                seat.reject(fault)
        if self.bot.failure:
            sys.exit(f"Error: the agent failed in seat {place}: {self.bot.failure}")
        return record(environment, place, [bool(seat.failure) for seat in seats])

    def actor(self, seat: Seat, environment: Any) -> Callable[..., object]:
        def act(observation: Any, configuration: Any) -> object:
            if len(environment.steps) > self.options.random_steps:
                return seat.act(observation, configuration)
            opener = self.built_in["random"]
            return opener(*[observation, configuration][: opener.__code__.co_argcount])

        return act


def fault_of(environment: Any, index: int) -> str:
    """Some environments show a fault for only one step, and then call the agent done."""
    for number, step in enumerate(environment.steps):
        if (status := step[index].status) not in ("ACTIVE", "INACTIVE", "DONE"):
            return f"{FAULTS.get(status, status)} on step {number}"
    return "it was given no reward" if environment.state[index].reward is None else ""


def record(environment: Any, place: int, forfeited: list[bool]) -> dict[str, object]:
    rewards = [None if lost else state.reward for state, lost in zip(environment.state, forfeited)]
    own, others = environment.state[place].reward, rewards[:place] + rewards[place + 1 :]
    points = [1 if other is None or own > other else 0.5 if own == other else 0 for other in others]
    turns = [number for number, step in enumerate(environment.steps[:-1]) if step[place].status == "ACTIVE"] or [0]
    seconds = [logs[place].get("duration", 0) for logs in environment.logs if len(logs) > place]
    return {
        # Alone, there is nobody to beat.
        "score": sum(points) / len(points) if points else own,
        "summary": f"Place {1 + points.count(0)} of {len(rewards)}. Its last action was on step {turns[-1] + 1}.",
        "reward": own,
        "rewards": rewards,
        "slowest_move_ms": round(1000 * max(seconds, default=0), 1),
        "last_actions": [environment.steps[turn + 1][place].action for turn in turns[-LAST_ACTIONS:]],
        "last_seen": {**environment.steps[turns[-1]][0].observation, **environment.steps[turns[-1]][place].observation},
    }


if __name__ == "__main__":
    serve(Table(parse_options()).play)

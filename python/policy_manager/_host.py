"""The program that a `BotProcess` starts. It imports nothing from its package, which need not be on the bot's path."""

from __future__ import annotations

import functools
import json
import os
import pickle
import random
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Host:
    def __init__(self, file: str) -> None:
        self.file = os.path.abspath(file)
        self.bot: object = None

    @functools.cached_property
    def code(self) -> types.CodeType:
        with open(self.file, "rb") as source:
            return compile(source.read(), self.file, "exec", dont_inherit=True)

    def new_game(self, make: str | None, arguments: tuple[object, ...], luck: int | str) -> None:
        name = os.path.splitext(os.path.basename(self.file))[0]
        self.bot = module = types.ModuleType(name)
        module.__file__ = self.file
        # Dataclasses and pickle look a class's module up by name. A library of that name keeps its place.
        if name not in sys.modules or getattr(sys.modules[name], "__file__", None) == self.file:
            sys.modules[name] = module
        seed(luck)
        exec(self.code, vars(module))
        # In the first game, the bot may only now have imported NumPy.
        seed(luck)
        if make is not None:
            self.bot = self.call(make, arguments)

    def call(self, function: str, arguments: tuple[object, ...]) -> object:
        if isinstance(self.bot, types.ModuleType) and not hasattr(self.bot, function):
            raise NameError(f"{os.path.relpath(self.file)} must define {function}")
        return getattr(self.bot, function)(*arguments)


def seed(luck: int | str) -> None:
    random.seed(luck)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(luck % 2**32 if isinstance(luck, int) else random.Random(luck).getrandbits(32))


def plain(value: Any) -> object:
    """NumPy's numbers and arrays, as JSON holds them."""
    if not hasattr(value, "tolist"):
        raise TypeError
    return value.tolist()


def show(error: Exception) -> str:
    """Prints the bot's part of the traceback, and returns its gist."""
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename == __file__:
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
    return f"{type(error).__name__}: {error}".splitlines()[0].removesuffix(": ")


def main(file: str) -> None:
    # The pipes move aside before the bot is loaded, so that nothing it prints or reads can disturb them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    host, encode = Host(file), json.JSONEncoder(default=plain).encode
    # As if the bot's file had been run. Under PYTHONSAFEPATH, this script's folder was never on the path.
    own = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [os.path.dirname(host.file), *(folder for folder in sys.path if folder != own)]
    sys.argv = [file]
    while requests.peek():
        try:
            method, arguments = pickle.load(requests)
            value = getattr(host, method)(*arguments)
        except Exception as error:
            reply = encode(["crash", f"it raised {show(error)}"])
        else:
            try:
                reply = encode(["reply", value])
            except (TypeError, ValueError):
                reply = encode(["bad reply", f"it returned {value!r:.200}, which JSON cannot hold"])
        replies.write(f"{reply}\n".encode())
        replies.flush()


if __name__ == "__main__":
    main(sys.argv[1])

"""What a game's harness needs to work with policy-manager.

    from policy_manager import BotProcess, Request, serve

    bot = BotProcess("bot.py", seconds=1)

    def play(request: Request) -> dict[str, object]:
        bot.new_game()
        return {"score": -abs(bot.call("guess", 0, 99) - request.seed % 100)}

    serve(play)

To answer policy-manager: `serve`, `Request`, `report` and `reserve_stdout`.
To run a bot in a process of its own: `BotProcess`, `BotError` and `Stopwatch`.
To play live games from a program of your own: `play`, `checkout`, `submit` and `Bot`.
"""

__all__ = [
    "Bot",
    "BotError",
    "BotProcess",
    "Dump",
    "Request",
    "Stopwatch",
    "checkout",
    "play",
    "report",
    "reserve_stdout",
    "serve",
    "submit",
]

from .failure import BotError
from .stream import Request, report, reserve_stdout, serve

# A harness may start for each game, so it loads only what it uses. Even `typing` takes as long as some games.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .live import Bot, Dump, checkout, play, submit
    from .process import BotProcess
    from .stopwatch import Stopwatch
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = {"BotProcess": "process", "Stopwatch": "stopwatch"}.get(name, "live")
        return getattr(__import__(f"{__name__}.{home}", fromlist=[name]), name)

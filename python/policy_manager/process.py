"""Runs a bot in a process of its own, so that it knows only what it is sent, and cannot hold up a game."""

from __future__ import annotations

import json
import os
import pickle
import select
import subprocess
import sys

from .failure import BotError
from .stopwatch import Stopwatch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .failure import Kind

_HOST = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_host.py")
# Most replies take less time than a stopwatch does to start, so none is started until this has passed.
_UNTIMED_SECONDS = 0.002
# A crash closes no pipe that the bot's own children still hold, so it is looked for this often.
_CHECK_SECONDS = 0.5


class BotProcess:
    """The bot in the Python file `file`, run in `folder`: an opponent's checkout, say. `name` is for messages.

    Each `call` may take `seconds`, and `new_game` may take `start_seconds`, as a `Stopwatch` counts them. What the bot
    prints goes to stderr. The process is kept between games, unless the bot fails.
    """

    def __init__(
        self,
        file: str | os.PathLike[str],
        folder: str | os.PathLike[str] = ".",
        *,
        name: str = "the bot",
        seconds: float = 10,
        start_seconds: float = 60,
    ) -> None:
        self.file, self.folder, self.name = file, folder, name
        self.seconds, self.start_seconds = seconds, start_seconds
        # Why the bot is out of this game, if it is.
        self.failure: BotError | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def new_game(self, make: str | None = None, *arguments: object, luck: int | str = 0) -> None:
        """Runs the file afresh, with `random` and NumPy seeded by `luck`. Modules that it imports stay loaded.

        If `make` names a class or a function of the file, `call` goes to what `make(*arguments)` returns.
        A bot could foresee the game from its seed, so do not pass that as `luck`.
        """
        self.failure = None
        if self._process is None or self._process.poll() is not None:
            self._start()
        self._ask(("new_game", (make, arguments, luck)), self.start_seconds)

    def call(self, function: str, *arguments: object) -> Any:
        """Returns the bot's `function(*arguments)`, or raises `BotError`.

        The arguments are pickled. The reply comes as JSON, which cannot run code here, so a tuple arrives as a list.
        """
        if self.failure:
            raise self.failure
        if self._process is None:
            raise RuntimeError("call `new_game` first")
        return self._ask(("call", (function, arguments)), self.seconds)

    def reject(self, cause: str) -> BotError:
        """Puts the bot out for a reply that breaks the rules: `raise bot.reject(f"it chose {move}")`."""
        return self._fail("bad reply", cause)

    def close(self) -> None:
        """Ends the process, which otherwise ends with the harness."""
        if self._process:
            with self._process as process:
                process.kill()
            self._process = None

    def _start(self) -> None:
        self.close()
        command, pipe = [sys.executable, _HOST, self.file], subprocess.PIPE
        try:
            self._process = subprocess.Popen(command, cwd=self.folder, stdin=pipe, stdout=pipe, bufsize=0)
        except OSError as error:
            raise self._fail("crash", f"it could not be started: {error}") from None
        assert self._process.stdin
        # The deadline also covers a bot that does not read.
        os.set_blocking(self._process.stdin.fileno(), False)

    def _ask(self, request: object, seconds: float) -> Any:
        line = self._exchange(pickle.dumps(request), seconds)
        try:
            kind, value = json.loads(line.decode())
        except (ValueError, TypeError, RecursionError):
            kind = value = None
        if kind == "reply":
            return value
        if kind in ("crash", "bad reply"):
            raise self._fail(kind, str(value))
        raise self.reject(f"it wrote {line[:80]!r} in place of a reply")

    def _exchange(self, unsent: bytes, seconds: float) -> bytes:
        assert self._process and self._process.stdin and self._process.stdout
        requests, replies = self._process.stdin.fileno(), self._process.stdout.fileno()
        reply, watch, wait = b"", None, _UNTIMED_SECONDS
        while True:
            pipes = select.poll()
            pipes.register(replies, select.POLLIN)
            if unsent and (unsent := self._send(requests, unsent)):
                pipes.register(requests, select.POLLOUT)
            if replies in dict(pipes.poll(1000 * min(wait, _CHECK_SECONDS))):
                reply += (more := os.read(replies, 1 << 16))
                if not more:
                    raise self._ended()
                if more.endswith(b"\n"):
                    return reply
            elif self._process.poll() is not None:
                raise self._ended()
            if wait == 0:
                raise self._fail("too slow", f"it took more than {seconds:g} s")
            watch = watch or Stopwatch(self._process.pid)
            wait = watch.left(seconds)

    def _send(self, pipe: int, data: bytes) -> bytes:
        """Returns what did not fit."""
        try:
            return data[os.write(pipe, data) :]
        except BlockingIOError:
            return data
        except BrokenPipeError:
            raise self._ended() from None

    def _ended(self) -> BotError:
        assert self._process
        try:
            code = self._process.wait(1)
        except subprocess.TimeoutExpired:
            return self._fail("crash", "it closed its pipe without a reply")
        how = f"by signal {-code}" if code < 0 else f"with exit code {code}"
        return self._fail("crash", f"its process ended {how}")

    def _fail(self, kind: Kind, cause: str) -> BotError:
        # It may still be thinking, and would answer in the next game.
        self.close()
        self.failure = BotError(self, kind, cause)
        return self.failure

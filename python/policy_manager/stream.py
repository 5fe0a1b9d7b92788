"""Answers policy-manager on a stdout that nothing else prints to."""

from __future__ import annotations

import functools
import json
import os
import sys

from .failure import BotError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any, TextIO

    Result = float | Mapping[str, object]


class Request:
    """One game to play or to referee. What the game does not use is empty, None, or seat 0."""

    def __init__(
        self,
        seed: int,
        *,
        steps: int | None = None,
        seat: int = 0,
        opponent: str = "",
        opponents: Sequence[str] = (),
        input: str = "",
        params: Mapping[str, Any] | None = None,
        output: str = "",
        # A later policy-manager may send more than the copy of this module that a harness has installed knows.
        **_unknown: object,
    ) -> None:
        self.seed, self.steps, self.seat = seed, steps, seat
        self.opponent, self.opponents = opponent, list(opponents)
        # The path of the case.
        self.input = input
        # Values for the bot's constants, by name.
        self.params = dict(params or {})
        # For a referee, all that the game printed.
        self.output = output

    def __repr__(self) -> str:
        return f"Request({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


def serve(play: Callable[[Request], Result]) -> None:
    """Answers each request of `play_stream` or `referee_stream` with what `play` returns: a score, or a dump.

    From here on, whatever else is printed goes to stderr, and stdin is empty. So import a bot inside `play`.
    """
    reserve_stdout()
    with os.fdopen(os.dup(0), encoding="utf-8") as lines:
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        for line in filter(str.strip, lines):
            request = _parse(line)
            _answer(functools.partial(play, request), {"seed": request.seed})


def report(play: Callable[[], Result]) -> None:
    """Like `serve`, for a command that plays one game: `play`, `referee` or `live`."""
    reserve_stdout()
    _answer(play, {})


@functools.cache
def reserve_stdout() -> TextIO:
    """Sends all later output to stderr, that of C code and child processes too, and returns the real stdout.

    `serve` and `report` call it. Call it yourself before you import a bot ahead of them.
    """
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    # What was printed earlier, and is still in the buffer, follows to stderr.
    sys.stdout.flush()
    sys.stdout = sys.stderr
    return answers


def _parse(line: str) -> Request:
    try:
        return Request(**json.loads(line))
    except (TypeError, ValueError):
        sys.exit(f'Error: a request is a line like {{"seed": 7}}, and this is not: {line.strip()[:200]}')


def _answer(play: Callable[[], Result], fixed: dict[str, object]) -> None:
    try:
        result: Any = play()
    except BotError as error:
        sys.exit(f"Error: {error.bot.name} failed: {error}")
    if result is None:
        sys.exit("Error: the function that plays the game returned None; return a score, or a dict with one")
    dump = result if hasattr(result, "keys") else {"score": result}
    text = json.dumps({**fixed, **dump, **fixed}, separators=(",", ":"), default=_plain)
    print(text, file=reserve_stdout(), flush=True)


def _plain(value: Any) -> object:
    """NumPy's numbers and arrays as JSON holds them. An odd value in a dump is not worth a failed game."""
    return value.tolist() if hasattr(value, "tolist") else repr(value)

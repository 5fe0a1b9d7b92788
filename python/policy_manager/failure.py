"""The one way in which a bot fails."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from .process import BotProcess

    Kind = Literal["crash", "bad reply", "too slow"]


class BotError(Exception):
    """`bot` crashed, gave a bad reply or was too slow, as `kind` says. The text is like "it raised KeyError: 3".

    If nothing catches it, `serve` and `report` fail the game. So catch an opponent's, and score it as a forfeit.
    """

    def __init__(self, bot: BotProcess, kind: Kind, cause: str) -> None:
        super().__init__(cause)
        self.bot, self.kind = bot, kind

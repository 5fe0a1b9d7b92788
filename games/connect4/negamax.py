"""A fixed opponent: it looks three moves ahead for wins and losses, and otherwise plays as centrally as it can."""

import engine

DEPTH = 3


def choose(mine: int, theirs: int) -> int:
    return max(engine.legal_moves(mine | theirs), key=lambda column: worth(mine, theirs, column, DEPTH))


def worth(mine: int, theirs: int, column: int, depth: int) -> int:
    mine |= engine.landing(mine | theirs, column)
    if engine.has_won(mine):
        return depth
    replies = engine.legal_moves(mine | theirs) if depth > 1 else []
    return -max((worth(theirs, mine, reply, depth - 1) for reply in replies), default=0)

"""A Goofspiel bot. It bids its highest card for any prize but the smallest."""


def bid(prize: int, hand: list[int], their_hand: list[int], history: list[tuple[int, int, int]]) -> int:
    """Returns a card from `hand`. Each past round in `history` is the prize, our bid and theirs."""
    wanted = len(hand)
    if prize <= 2:
        wanted = 1
    ranked = sorted(hand)
    return ranked[wanted - 1]

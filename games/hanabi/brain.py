"""Plays a card that is sure to fit, or else hints at one of the partner's that fits, or else discards."""

from typing import Any, Union

Move = tuple[str, Union[int, str]]


class Bot:
    def act(self, observation: dict[str, Any]) -> Move:
        hand, fireworks = observation["hand"], observation["fireworks"]
        legal_moves: list[Move] = observation["legal_moves"]

        for slot, held in enumerate(hand):
            if is_sure_to_fit(held, fireworks):
                return ("play", slot)

        if observation["hints"] > 0:
            for held in observation["partner_hand"]:
                color, rank = held["card"]
                if rank == fireworks[color] + 1 and not is_sure_to_fit(held, fireworks):
                    return ("rank", rank) if len(held["ranks"]) > 1 else ("color", color)

        unhinted = [slot for slot, held in enumerate(hand) if not held["color_hinted"] and not held["rank_hinted"]]
        discard = ("discard", unhinted[0] if unhinted else 0)
        if discard in legal_moves:
            return discard
        # The rules forbid a discard while all the hint tokens are there.
        return ("rank", observation["partner_hand"][-1]["card"][1])


def is_sure_to_fit(held: dict[str, Any], fireworks: dict[str, int]) -> bool:
    """Goes by the hints alone, so it also tells what the partner knows."""
    return all(rank == fireworks[color] + 1 for color in held["colors"] for rank in held["ranks"])

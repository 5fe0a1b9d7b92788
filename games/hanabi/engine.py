"""OpenSpiel's Hanabi as plain data. OpenSpiel decides what is legal, when the game ends and what it scores."""

import random
import sys
from typing import Any, Union

try:
    import pyspiel  # type: ignore[import-not-found]
except ImportError:
    sys.exit("Error: this example needs OpenSpiel; install it with: pip install open_spiel")

Card = tuple[str, int]
Move = tuple[str, Union[int, str]]

COLORS, RANKS = "RYGWB", (1, 2, 3, 4, 5)
COPIES = {1: 3, 2: 2, 3: 2, 4: 2, 5: 1}
HAND_SIZE, HINTS, LIVES = 5, 8, 3
# OpenSpiel numbers the cards and the moves in these orders.
CARDS = [(color, rank) for color in COLORS for rank in RANKS]
MOVES: list[Move] = [
    *((kind, slot) for kind in ("discard", "play") for slot in range(HAND_SIZE)),
    *(("color", color) for color in COLORS),
    *(("rank", rank) for rank in RANKS),
]
RULES = pyspiel.load_game(
    "hanabi",
    {
        "players": 2,
        "colors": len(COLORS),
        "ranks": len(RANKS),
        "hand_size": HAND_SIZE,
        "max_information_tokens": HINTS,
        "max_life_tokens": LIVES,
    },
)


class Game:
    def __init__(self, seed: int) -> None:
        # Shuffling the whole deck first gives every bot the same cards in the same order.
        self.deck = [card for card in CARDS for _ in range(COPIES[card[1]])]
        random.Random(seed).shuffle(self.deck)
        self.dealt = 0
        self.hands: list[list[dict[str, Any]]] = [[], []]
        self.discards: list[Card] = []
        self.history: list[dict[str, Any]] = []
        self.last_turn: int | None = None
        self.state = RULES.new_initial_state()
        for hand in self.hands:
            for _ in range(HAND_SIZE):
                self.deal(hand)
        self.read_table()

    @property
    def turn(self) -> int:
        return len(self.history)

    @property
    def seat(self) -> int:
        return self.turn % 2

    @property
    def deck_size(self) -> int:
        return len(self.deck) - self.dealt

    def is_over(self) -> bool:
        return bool(self.state.is_terminal())

    def score(self) -> int:
        return int(self.state.returns()[0])

    def legal_moves(self) -> list[Move]:
        return [MOVES[action] for action in self.state.legal_actions()]

    def observation(self) -> dict[str, Any]:
        """What the player to move may see."""
        return {
            "seat": self.seat,
            "turn": self.turn,
            "hand": [{**held, "card": None} for held in self.hands[self.seat]],
            "partner_hand": self.hands[1 - self.seat],
            "fireworks": self.fireworks,
            "discards": self.discards,
            "hints": self.hints,
            "lives": self.lives,
            "deck_size": self.deck_size,
            "turns_left": None if self.last_turn is None else self.last_turn - self.turn + 1,
            "legal_moves": self.legal_moves(),
            "history": self.history,
        }

    def apply(self, move: Move) -> dict[str, Any]:
        """Makes a legal move, and returns its entry in the history."""
        kind, value = move
        self.state.apply_action(MOVES.index(move))
        result = self.give_up(kind, int(value)) if kind in ("play", "discard") else self.hint(kind, value)
        self.history.append({"seat": self.seat, "move": move, **result})
        self.read_table()
        return self.history[-1]

    def give_up(self, kind: str, slot: int) -> dict[str, Any]:
        hand = self.hands[self.seat]
        held = hand.pop(slot)
        color, rank = held["card"]
        scored = kind == "play" and rank == self.fireworks[color] + 1
        if not scored:
            self.discards.append(held["card"])
        drawn = self.deal(hand) if self.state.is_chance_node() and not self.is_over() else None
        return {"id": held["id"], "card": held["card"], "scored": scored, "drawn_id": drawn}

    def hint(self, kind: str, value: Union[int, str]) -> dict[str, Any]:
        hand = self.hands[1 - self.seat]
        slots = [slot for slot, held in enumerate(hand) if value in held["card"]]
        possible, hinted = f"{kind}s", f"{kind}_hinted"
        for slot, held in enumerate(hand):
            if slot in slots:
                held[possible], held[hinted] = [value], True
            elif value in held[possible]:
                held[possible].remove(value)
        return {"touched_slots": slots, "touched_ids": [hand[slot]["id"] for slot in slots]}

    def deal(self, hand: list[dict[str, Any]]) -> int:
        position, card = self.dealt, self.deck[self.dealt]
        self.state.apply_action(CARDS.index(card))
        unknown = {"colors": list(COLORS), "ranks": list(RANKS), "color_hinted": False, "rank_hinted": False}
        hand.append({"id": position, "card": card, **unknown})
        self.dealt += 1
        if self.deck_size == 0:
            self.last_turn = self.turn + 2
        return position

    def read_table(self) -> None:
        # OpenSpiel offers these only as text or as a tensor. Each of its first three lines is `name: value`.
        lives, hints, fireworks = (line.partition(":")[2] for line in str(self.state).splitlines()[:3])
        self.lives, self.hints = int(lives), int(hints)
        self.fireworks = {pile[0]: int(pile[1]) for pile in fireworks.split()}

"""Plays Hanabi with the bot in both seats. Each line of input has a seed, and is answered with that game's record."""

import sys
from pathlib import Path
from typing import Any

from policy_manager import BotError, BotProcess, serve

from engine import COLORS, COPIES, LIVES, RANKS, Card, Game, Move

MOVE_SECONDS = 5


def play(seed: int, seats: list[BotProcess]) -> dict[str, object]:
    for place, seat in enumerate(seats):
        # A bot that uses `random` then plays a deal the same way, whichever games came before.
        seat.new_game("Bot", luck=place)
    game = Game(seed)
    turns, last_copies = [], []
    critical_discards = 0
    while not game.is_over():
        position, best_before = describe_position(game), best_score(game)
        event = game.apply(ask(seats[game.seat], game))
        turns.append(f"{position} | {describe_event(event)}")
        if cost := best_before - best_score(game):
            turns[-1] += f", last copy (-{cost})"
            last_copies.append(f"{name(event['card'])} on turn {game.turn - 1}")
            critical_discards += event["move"][0] == "discard"
    return {
        "score": game.score(),
        "summary": summarize(game, last_copies),
        "cards_played": sum(game.fireworks.values()),
        "lives_lost": LIVES - game.lives,
        "critical_discards": critical_discards,
        "hints_given": sum("touched_slots" in event for event in game.history),
        "best_score_left": best_score(game),
        "turns": turns,
    }


def ask(seat: BotProcess, game: Game) -> Move:
    try:
        reply = seat.call("act", game.observation())
        for move in game.legal_moves():
            if list(move) == reply:
                return move
        raise seat.reject(f"it chose {reply!r}, but the legal moves are {game.legal_moves()}")
    except BotError as error:
        where = f"on turn {game.turn}, in seat {game.seat}"
        sys.exit(f"Position: {describe_position(game)}\nError: the bot failed {where}: {error}")


def best_score(game: Game) -> int:
    """The most that the cards outside the discard pile could score."""
    total = 0
    for color in COLORS:
        for rank in RANKS:
            if game.discards.count((color, rank)) == COPIES[rank]:
                break
            total += 1
    return total


def summarize(game: Game, last_copies: list[str]) -> str:
    played, best, perfect = sum(game.fireworks.values()), best_score(game), len(COLORS) * len(RANKS)
    if game.lives == 0:
        misplays = [
            f"{name(event['card'])} on turn {turn}"
            for turn, event in enumerate(game.history)
            if event["move"][0] == "play" and not event["scored"]
        ]
        return f"Scored 0: the lives ran out with {played} played, after misplaying {', '.join(misplays)}."
    reasons = []
    if best < perfect:
        reasons.append(f"{perfect - best} lost with the last copy of {', '.join(last_copies)}")
    if played < best:
        reasons.append(f"{best - played} still unplayed when the turns ran out")
    return f"Scored {played}: {'; '.join(reasons) or 'a perfect game'}."


def describe_position(game: Game) -> str:
    hands = (
        " ".join(name(held["card"]) + "c" * held["color_hinted"] + "r" * held["rank_hinted"] for held in hand)
        for hand in game.hands
    )
    fireworks = "".join(map(name, game.fireworks.items()))
    return f"{game.turn} [{'] ['.join(hands)}] {fireworks} h{game.hints} l{game.lives} d{game.deck_size}"


def describe_event(event: dict[str, Any]) -> str:
    kind, value = event["move"]
    if "touched_slots" in event:
        return f"P{event['seat']} hints {value}: slots {','.join(map(str, event['touched_slots']))}"
    verb = "discards" if kind == "discard" else "plays" if event["scored"] else "misplays"
    return f"P{event['seat']} {verb} slot {value}: {name(event['card'])}"


def name(card: Card) -> str:
    return f"{card[0]}{card[1]}"


if __name__ == "__main__":
    seats = [BotProcess(Path(__file__).with_name("brain.py"), seconds=MOVE_SECONDS) for _ in range(2)]
    serve(lambda request: play(request.seed, seats))

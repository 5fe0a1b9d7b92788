"""The rules."""

import random
from typing import NamedTuple, Optional

TICKS = 240
WALK_TICKS = 10
WARNING_TICKS = 40
EVENT_TICKS = 20
EARNINGS = {"fields": 2, "market": 1, "walls": 0, "cellar": 0}
FAIR_EARNINGS = 8
# The place that is safe from each danger, and what it takes a tick from those who are elsewhere.
DANGERS = {"raid": ("walls", 5), "storm": ("cellar", 4)}

WITNESSES = ["A shepherd", "The miller", "A child", "An old soldier", "A pedlar", "The ferryman"]
SIGNS = {
    "raid": [
        "saw armed riders coming this way",
        "says that bandits have burnt the next village",
        "counted enemy spears on the ridge",
        "heard war drums across the river",
        "warns that pirates have landed to plunder",
    ],
    "storm": [
        "saw black clouds and lightning in the west",
        "says that a gale is tearing off roofs upriver",
        "heard thunder, and the wind is rising",
        "warns of hail as big as eggs",
        "saw a whirlwind on the plain",
    ],
    "fair": [
        "saw merchants' wagons on the road",
        "says that traders are setting up stalls",
        "met rich buyers who are looking for grain",
        "heard that a festival will draw crowds here",
        "saw a caravan with silver to spend",
    ],
    "calm": [
        "says that the bandits have all been caught",
        "saw the clouds clear away",
        "says that the merchants are staying at home",
        "found the roads quiet and the sky blue",
        "admits that the riders were only cattle",
    ],
}


class View(NamedTuple):
    """All that the bot may know."""

    tick: int
    # None while the villagers are walking.
    place: Optional[str]
    happening: str
    message: Optional[str]


class Village:
    def __init__(self, seed: int) -> None:
        luck = random.Random(seed)
        self._happening: dict[int, str] = {}
        self._messages: dict[int, str] = {}
        for start in range(WARNING_TICKS, TICKS, WARNING_TICKS + EVENT_TICKS):
            event = luck.choice(list(SIGNS))
            self._messages[start - WARNING_TICKS] = f"{luck.choice(WITNESSES)} {luck.choice(SIGNS[event])}."
            self._happening.update(dict.fromkeys(range(start, start + EVENT_TICKS), event))
        self.tick = self.wealth = self._arrival = 0
        self._destination = "fields"
        self.losses = dict.fromkeys(DANGERS, 0)
        self.log: list[str] = []

    def view(self) -> View:
        place = self._destination if self.tick >= self._arrival else None
        return View(self.tick, place, self._happening.get(self.tick, "calm"), self._messages.get(self.tick))

    def step(self, destination: str) -> None:
        if destination not in EARNINGS:
            raise ValueError(f"the player chose {destination!r}, and the places are {list(EARNINGS)}")
        is_leaving = destination != self._destination
        if is_leaving:
            self._destination, self._arrival = destination, self.tick + WALK_TICKS
        _, place, happening, message = self.view()
        has_changed = happening != self._happening.get(self.tick - 1, "calm")
        news = [message, has_changed and f"Now: {happening}.", is_leaving and f"Off to the {destination}."]
        self.log += [f"tick {self.tick}: {words}" for words in news if words]
        if place is not None:
            self.wealth += FAIR_EARNINGS if (place, happening) == ("market", "fair") else EARNINGS[place]
        if happening in DANGERS and place != DANGERS[happening][0]:
            self.wealth -= DANGERS[happening][1]
            self.losses[happening] += DANGERS[happening][1]
        self.tick += 1

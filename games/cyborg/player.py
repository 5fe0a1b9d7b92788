"""The script. It acts on every tick, and must never wait."""

from adviser import Adviser

from village import View

PLACE_FOR = {"calm": "fields", "fair": "market", "raid": "walls", "storm": "cellar"}
# How long after a message the villagers set off, and when they stop believing it.
SET_OFF_AFTER = 30
GIVE_UP_AFTER = 42


class Player:
    def __init__(self) -> None:
        self.adviser = Adviser()
        self.happening = "calm"

    def act(self, view: View) -> str:
        """Returns the place to be in, or to walk to."""
        if view.message:
            self.adviser.wake(view.tick, view.message)
        if view.happening != self.happening:
            self.happening = view.happening
            self.adviser.remember(f"Then came: {view.happening}.")
        directive = self.adviser.directive
        if view.happening == "calm" and directive and SET_OFF_AFTER <= view.tick - directive.tick < GIVE_UP_AFTER:
            return PLACE_FOR[directive.expect]
        return PLACE_FOR[view.happening]

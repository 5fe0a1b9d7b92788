"""Core War under the 1994 rules. pMARS assembles the warriors, and Exhaust runs them."""

import os
import random
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass

try:
    # The package's own `Core` neither places warriors by a seed nor keeps their P-space between rounds.
    from _exhaust_ma import ffi, lib  # type: ignore[import-not-found]
    from exhaust_ma import CoreSettings  # type: ignore[import-untyped]
    from exhaust_ma import Warrior as Warrior
except ImportError:
    sys.exit("Error: this example needs a simulator; install it with: pip install exhaust-ma")

CORE_SIZE, PROCESSES, CYCLES, P_SPACE, MIN_DISTANCE = 8000, 8000, 80_000, 500, 100
# Debian puts it in a folder that is not on every PATH.
PMARS = shutil.which("pmars", path=f"{os.environ['PATH']}:/usr/games") or sys.exit(
    "Error: this example needs an assembler; install it with: apt-get install pmars"
)

lib.sim_alloc_bufs2(2, CORE_SIZE, PROCESSES, CYCLES, P_SPACE)


@dataclass
class Round:
    distance: int
    """From our warrior's first instruction to the opponent's."""
    result: str
    """`win`, `tie` or `loss`."""


def assemble(source: str) -> Warrior:
    """Raises `ValueError` with the assembler's words."""
    # Assertions about ROUNDS would fail, since none are played here.
    source = re.sub(r"(?im)^\s*;assert.*$", "", source) + "\n"
    listing = subprocess.run([PMARS, "-r", "0", "-"], input=source, capture_output=True, text=True, errors="replace")
    warrior = Warrior.from_lines(CoreSettings(), [] if listing.returncode else listing.stdout.splitlines())
    if len(warrior) == 0:
        raise ValueError(listing.stderr.strip() or "there are no instructions")
    return warrior


def fight(ours: Warrior, theirs: Warrior, rounds: int, luck: random.Random, first: int = 0) -> list[Round]:
    """They take turns to move first, starting with ours if `first` is 0."""
    lib.sim_reset_pspaces()
    seats = lib.sim_get_pspaces()
    p_spaces, played = [seats[0], seats[1]], []
    for number in range(rounds):
        distance = luck.randint(MIN_DISTANCE, CORE_SIZE - MIN_DISTANCE)
        lib.sim_clear_core()
        starts = []
        for warrior, place in (ours, 0), (theirs, distance):
            lib.sim_load_warrior(place, warrior.code_ptr, len(warrior))
            starts.append((place + warrior.warrior_pt.start) % CORE_SIZE)
        order = [1, 0] if (first + number) % 2 else [0, 1]
        seats[0], seats[1] = (p_spaces[side] for side in order)
        lib.sim_mw(2, ffi.new("field_t[]", [starts[side] for side in order]), ffi.new("unsigned int[2]"))
        # Cell 0 of a P-space holds the number of survivors, or 0 for a warrior that died.
        played.append(Round(distance, ["loss", "win", "tie"][lib.pspace_get(p_spaces[0], 0)]))
    return played


def score(rounds: list[Round]) -> float:
    """A win is worth three ties."""
    return sum({"win": 3, "tie": 1, "loss": 0}[played.result] for played in rounds) / (3 * len(rounds))

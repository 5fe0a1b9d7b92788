"""Writes the example's input files, the same ones each time."""

import random
from pathlib import Path

CASES = 400


def case(seed: int) -> str:
    luck = random.Random(seed)
    towns, side = luck.randint(50, 200), round(10 ** luck.uniform(3, 5))
    return f"{towns}\n" + "".join(f"{luck.randrange(side)} {luck.randrange(side)}\n" for _ in range(towns))


if __name__ == "__main__":
    folder = Path(__file__).parent / "in"
    folder.mkdir(exist_ok=True)
    for seed in range(CASES):
        (folder / f"{seed:04}.txt").write_text(case(seed))
    print(f"Wrote {CASES} cases to {folder}")

"""Scores an answer, as a contest's own tester would: tester.py INPUT OUTPUT"""

import math
import sys
from pathlib import Path


def score(case: str, answer: str) -> int:
    towns = [tuple(map(int, line.split())) for line in case.splitlines()[1:]]
    if sorted(answer.split()) != sorted(map(str, range(len(towns)))):
        sys.exit(f"Wrong answer: it must be each number from 0 to {len(towns) - 1}, once")
    route = [towns[int(word)] for word in answer.split()]
    return round(1e10 / sum(map(math.dist, route, route[1:] + route[:1])))


if __name__ == "__main__":
    print(f"Score = {score(Path(sys.argv[1]).read_text(), Path(sys.argv[2]).read_text(errors='replace'))}")

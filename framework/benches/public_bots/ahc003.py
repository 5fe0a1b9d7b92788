"""Tunes four constants of a solver for AtCoder Heuristic Contest 003, under the contest's own tester.

It needs `g++`, and `cargo` to build the tester, unless TESTER is the path of one that is built already.
"""

import os
import shutil
import tempfile
from pathlib import Path

from public_bot import PublicBot, call, main

CONFIG = """\
editable_files = ["O.cpp"]
build = "g++ -O2 -o solver O.cpp"
inputs = "in/*.txt"
play = '''python3 games/contest/play.py {input} --solver ./solver --tester './tester "$INPUT" "$SOLVER"' '''
score_pattern = 'Score = (\\d+)'
score_scale = "log"
"""


def add_tester(folder: Path) -> None:
    # The inputs stay uncommitted, so that no checkout holds a copy of them.
    (folder / ".gitignore").write_text("/in/\n")
    if built := os.environ.get("TESTER"):
        shutil.copy(built, folder / "tester")
        return
    with tempfile.TemporaryDirectory() as target:
        call(folder, "cargo", "build", "--release", "--bin", "tester", "--target-dir", target)
        shutil.copy(Path(target) / "release/tester", folder)


AHC003 = PublicBot(
    repository="github.com/petite-etoile/AHC003",
    commit="e706c1536d1d9bd9a300ac492d221f9d66096d86",
    paths=["O.cpp", "in", "src", "Cargo.toml", "Cargo.lock"],
    markers={
        "const int first_servey = 100;": "// tune: 0..300",
        "const int64 init_cost = 3000;": "// tune: 1000..6000",
        "const int cost_range = 8;": "// tune: 1..29",
        "const int coef = 5;": "// tune: 0..20",
    },
    example="contest",
    config=CONFIG,
    held_out_pairs=400,
    prepare=add_tester,
)

if __name__ == "__main__":
    main(AHC003)

"""Measures how much of a search's CPU time goes to games, for a C++ bot that is slow to build and quick to play.

    python3 framework/benches/builds.py BINARY params|source [TUNE ARGUMENTS...]

The build takes 10 s of CPU time and a game 0.1 s. The whole command is counted, with its trial and all its builds.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

BOT = r"""#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <random>

double GREED = 1.0;  // tune: 0..10
double FEAR = 1.0;   // tune: 0..10

static void take(const char* json, const char* name, double& value) {
    if (const char* found = strstr(json, name)) value = atof(strchr(found, ':') + 1);
}

int main(int count, char** words) {
    char json[999] = "";
    if (count > 2) fgets(json, sizeof json, fopen(words[2], "r"));
    take(json, "GREED", GREED);
    take(json, "FEAR", FEAR);
    std::mt19937 random(atoi(words[1]) + int(1000 * GREED));
    double luck = std::normal_distribution<>(0, 5)(random);
    while (clock() < CLOCKS_PER_SEC / 10) for (int step = 0; step < 10000; step++) random();
    fprintf(fopen(getenv("GAMES_LOG"), "a"), "%f\n", double(clock()) / CLOCKS_PER_SEC);
    printf("%f\n", luck - (GREED - 6) * (GREED - 6) - (FEAR - 4) * (FEAR - 4));
}
"""
# Stands in for the rest of a large program: it compiles, and then keeps a core busy until 10 s are used.
BUILD = """import os, subprocess
subprocess.run(["c++", "-O2", "-o", "bot", "bot.cpp"], check=True)
while sum(os.times()[:4]) < 10:
    sum(range(100_000))
print(file=open(os.environ["GAMES_LOG"] + ".builds", "a"))
"""


def measure(binary: str, has_params: bool, arguments: list[str], folder: Path) -> None:
    repository, logs = folder / "bot", folder / "logs"
    (repository / "games/g").mkdir(parents=True)
    logs.mkdir()
    config = f"""editable_files = ["bot.cpp"]
build = "python3 build.py"
play = "./bot {{seed}} {"{params}" if has_params else ""}"
sandbox = {{ env = ["GAMES_LOG"], write = ["{logs}"] }}
"""
    for name, content in {"bot.cpp": BOT, "build.py": BUILD, "games/g/game.toml": config}.items():
        (repository / name).write_text(content)
    commit = "git init -q && git add . && git -c user.name=bench -c user.email=bench@localhost commit -qm bot"
    subprocess.run(commit, shell=True, cwd=repository, check=True)

    command = ["env", f"GAMES_LOG={logs}/games", binary, "tune", "--json", "--seed", "1", *arguments]
    record = json.loads(subprocess.run(command, cwd=repository, stdout=subprocess.PIPE, check=True).stdout)
    games = [float(line) for line in (logs / "games").read_text().split()]
    builds = (logs / "games.builds").read_text().count("\n")
    total = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    print(f"{record['search']['generations']} generations; {record['outcome']}: {record['summary']}")
    print(f"{len(games)} games and {builds} builds; games had {sum(games) / total:.1%} of {total:.0f} s of CPU time")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(str(Path(sys.argv[1]).resolve()), sys.argv[2] == "params", sys.argv[3:], Path(scratch))

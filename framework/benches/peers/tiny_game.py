"""A repository whose game is a tiny C program that every edit makes worse, for measuring policy-manager's own cost."""

import ctypes
import json
import os
import resource
from contextlib import suppress
from pathlib import Path

import noisy_game
import with_policy_manager
from arena import Arena, BenchError
from with_policy_manager import BOT, GAME

SOURCE = r"""
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int count, char **arguments) {
    long seed, work = atol(arguments[1]);
    double x;
    char line[99];
    FILE *bot = fopen(BOT, "r");
    if (!bot || fscanf(bot, "X = %lf", &x) != 1 || write(open(LEDGER, O_WRONLY | O_APPEND), ".", 1) != 1) return 1;
    long luck = labs((long)(x * 1e6)) + 7, loss = 50 * (x != 0);
    if (count > 2) return printf("%ld\n", atol(arguments[2]) * luck % 101 - loss) < 0;
    while (fgets(line, sizeof line, stdin) && sscanf(line, "{\"seed\":%ld", &seed) == 1) {
        for (volatile long turn = 0; turn < work; turn++) {}
        printf("{\"seed\": %ld, \"score\": %ld}\n", seed, seed * luck % 101 - loss);
        fflush(stdout);
    }
}
"""
STREAM = 'play_stream = "./game 0"\n'
GAMES_TO_LEARN_FROM = 5
PR_SET_CHILD_SUBREAPER = 36


def children_seconds() -> float:
    """The CPU time of all ended descendants. Supervisors end just after the service, and are waited for here."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Lab:
    """The arena's ledger counts the starts of the game."""

    def __init__(self, binary: Path, arena: Arena, files: int = 0) -> None:
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.binary, self.arena, self.repo = binary, arena, arena.root / "repo"
        for index in range(files):
            self.write(f"assets/{index // 2000}/{index // 100}/{index}.txt", f"{index}\n")
        self.write(BOT, noisy_game.FIRST_BOT)
        self.write("policy-manager.toml", with_policy_manager.settings(arena))
        self.configure(STREAM)
        (arena.root / "game.c").write_text(SOURCE)
        paths = [f'-DBOT="{BOT}"', f'-DLEDGER="{arena.ledger}"']
        arena.execute(["cc", "-O2", *paths, "-o", self.repo / "game", "game.c"], {})
        with_policy_manager.commit_all(arena, self.repo)

    def write(self, path: str, text: str) -> None:
        (self.repo / path).parent.mkdir(parents=True, exist_ok=True)
        (self.repo / path).write_text(text)

    def configure(self, keys: str) -> None:
        sandbox = f'[sandbox]\nwrite = ["{self.arena.ledger.parent}"]\n'
        self.write(f"{GAME}/game.toml", f'editable_files = ["{BOT}"]\nmode = "json"\n{keys}{sandbox}')

    def cost(self, *arguments: object) -> float:
        before = children_seconds()
        self.printed = self.arena.execute([self.binary, *arguments, "--repo", self.repo, "--json"], {})
        return children_seconds() - before

    def bare_start(self) -> float:
        before = children_seconds()
        self.arena.execute(["sh", "-c", "cd repo && for _ in $(seq 500); do sh -c './game 0 1'; done"], {})
        return (children_seconds() - before) / 500

    def game_cost(self, games: int) -> float:
        few, many = (self.cost("play", "--games", number) for number in (10, games + 10))
        return (many - few) / games

    def games_of_cycles(self) -> list[int]:
        """For each cycle of the last `run`. Games that a trial began and did not need are left out."""
        records = [json.loads(line) for line in self.printed.splitlines()]
        if any(record["outcome"] != "rejected" for record in records):
            raise BenchError("a cycle was not rejected")
        return [GAMES_TO_LEARN_FROM + (2 * record["trial"]["pairs"] if record["trial"] else 0) for record in records]

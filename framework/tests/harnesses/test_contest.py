import json
import re
import shlex

import pytest

EXAMPLE = "contest"
SQUARE = "4\n0 0\n0 250\n250 250\n250 0\n"
BOAST = "echo Score = 999999999999"
# Like AtCoder's, it starts the solver, repeats its answer on stdout, and gives the score on stderr.
INTERACTIVE_TESTER = """
import subprocess, sys
answer = subprocess.run(sys.argv[1], input="21", stdout=subprocess.PIPE, text=True).stdout
print("Score =", 100 if answer.startswith("42") else 1, file=sys.stderr)
print(answer)
"""


def play(bot, *flags, case=None):
    (bot.root / "a square.txt").write_text(SQUARE)
    return bot.run(f"{bot.config['play'].replace('{input}', shlex.quote(case or 'a square.txt'))} {shlex.join(flags)}")


def scores(bot, ran):
    assert ran.returncode == 0, ran.stderr
    lines = [line for line in (ran.stdout + ran.stderr).splitlines() if not line.startswith('{"stderr": ')]
    return [int(score) for score in re.findall(bot.config["score_pattern"], "\n".join(lines))]


def test_the_example_solves_its_cases_and_its_constants_matter(bot):
    cases = [bot.run(bot.config["input_generator"].format(seed=seed)).stdout for seed in (0, 0, 1)]
    assert cases[0] == cases[1] != cases[2]
    (bot.root / "case.txt").write_text(cases[0])

    def score():
        assert bot.run(bot.config["build"]).returncode == 0
        return scores(bot, play(bot, "--seconds", "60", case="case.txt"))[-1]

    before = score()
    bot.edit("END_HEAT = 0.5;", "END_HEAT = 0.05;")
    assert score() > before


def test_a_solver_cannot_print_its_own_score(bot):
    assert scores(bot, play(bot, "--solver", f"echo 0 1 2 3; {BOAST} >&2")) == [10_000_000]
    ran = play(bot, "--solver", f"echo 0 1 2 3; {BOAST}")
    assert ran.returncode != 0 and "Wrong answer" in ran.stderr


def test_nor_can_it_through_an_interactive_tester(bot):
    (bot.root / "tester.py").write_text(INTERACTIVE_TESTER)
    solver = f'read -r number; echo "$INPUT$((2 * number))"; {BOAST}; {BOAST} >&2'
    assert scores(bot, play(bot, "--tester", 'python3 tester.py "$SOLVER"', "--solver", solver)) == [100]


def test_what_the_solver_writes_to_stderr_is_passed_on(bot):
    ran = play(bot, "--solver", "echo 0 1 2 3; echo 12 swaps >&2")
    assert json.loads(ran.stdout.splitlines()[0]) == {"stderr": "12 swaps\n"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--solver", "echo 0 1 2 2"], "Wrong answer"),
        (
            ["--solver", "echo 0 1 2 3; echo out of range >&2; exit 7"],
            "out of range\nError: the solver exited with status 7",
        ),
        (["--solver", "echo 0 1 2 3; sleep 600", "--seconds", "0.1"], "more than 0.1 s"),
        (["--solver", "./missing"], "not found"),
        (["--tester", "python3 tester.py"], "must use $OUTPUT or $SOLVER"),
    ],
)
def test_a_fault_fails_the_case_and_is_named(bot, flags, words):
    ran = play(bot, *flags)
    assert ran.returncode != 0 and ran.stdout == "" and words in ran.stderr


def test_waiting_for_a_core_does_not_count_towards_the_time_limit(bot, crowded_core):
    (bot.root / "solver.py").write_text(f"{crowded_core}print(0, 1, 2, 3)")
    assert scores(bot, play(bot, "--solver", "python3 -S solver.py", "--seconds", "1")) == [10_000_000]

"""The module `policy_manager`, as a harness in a process of its own uses it."""

import json
import subprocess
import sys
import textwrap

import pytest
from conftest import BOAST, ENVIRONMENT

IMPORTS = "import os, sys\nfrom policy_manager import *\n"
# Gives the failure of one call in place of its reply.
ATTEMPT = """
def attempt(call, *arguments):
    try:
        return call(*arguments)
    except BotError as error:
        return f"{error.bot.name}, {error.kind}: {error}"
"""


@pytest.fixture
def run(tmp_path):
    def run(harness, *requests, **modules):
        for name, source in {"harness": IMPORTS + ATTEMPT + textwrap.dedent(harness), **modules}.items():
            (tmp_path / f"{name}.py").write_text(source)
        lines = "".join(f"{request if isinstance(request, str) else json.dumps(request)}\n" for request in requests)
        command = [sys.executable, "harness.py"]
        return subprocess.run(
            command, cwd=tmp_path, env=ENVIRONMENT, input=lines, capture_output=True, text=True, timeout=120
        )

    return run


def answers(ran):
    assert ran.returncode == 0, ran.stderr
    return [json.loads(line) for line in ran.stdout.splitlines()]


def result(run, body, **modules):
    """What `body` returns, as a function in a harness."""
    function = textwrap.indent(textwrap.dedent(body), "    ")
    return answers(run(f"def main():\n{function}\nreport(lambda: {{'it': main()}})", **modules))[0]["it"]


def test_a_request_has_what_was_sent_and_is_empty_otherwise(run):
    sent = {"seed": 1, "steps": 5, "seat": 1, "opponent": "é", "opponents": ["é", "b"], "input": "in/1.txt"}
    sent |= {"params": {"A": 1.5}, "output": "e4\n"}
    empty = {"steps": None, "seat": 0, "opponent": "", "opponents": [], "input": "", "params": {}, "output": ""}
    assert answers(run("serve(vars)", sent, "", {"seed": 2, "unheard_of": 1})) == [sent, {"seed": 2, **empty}]


def test_an_answer_is_a_number_or_a_dump_and_has_the_seed_that_was_asked_for(run):
    harness = """
        import numpy
        results = [2.5, numpy.float32(3), {"seed": 9, "score": numpy.int64(4), "odd": {1}}, {"aborted": "rain"}]
        serve(lambda request: results[request.seed])
    """
    assert answers(run(harness, *({"seed": seed} for seed in range(4)))) == [
        {"seed": 0, "score": 2.5},
        {"seed": 1, "score": 3},
        {"seed": 2, "score": 4, "odd": "{1}"},
        {"seed": 3, "aborted": "rain"},
    ]


def test_each_answer_comes_before_the_next_request():
    command, pipe = [sys.executable, "-c", f"{IMPORTS}serve(lambda request: 7)"], subprocess.PIPE
    with subprocess.Popen(command, env=ENVIRONMENT, stdin=pipe, stdout=pipe, text=True) as harness:
        for seed in (1, 2):
            print(json.dumps({"seed": seed}), file=harness.stdin, flush=True)
            assert json.loads(harness.stdout.readline()) == {"seed": seed, "score": 7}


@pytest.mark.parametrize("line", ["7", "seed 7", '{"sead": 7}'])
def test_a_line_that_is_no_request_is_named(run, line):
    ran = run("serve(lambda request: 1)", line)
    assert (ran.returncode, ran.stdout) == (1, "") and ran.stderr.endswith(f"this is not: {line}\n")


def test_a_forgotten_return_is_named(run):
    assert "returned None" in run("serve(lambda request: None)", {"seed": 1}).stderr


@pytest.mark.parametrize(
    "harness",
    [
        "serve(lambda request: __import__('bot').SCORE)",
        "report(lambda: {'seed': 1, 'score': __import__('bot').SCORE})",
        "reserve_stdout(); import bot; serve(lambda request: bot.SCORE)",
        "bot = BotProcess('bot.py'); bot.new_game(); serve(lambda request: bot.call('score'))",
    ],
)
def test_what_a_bot_prints_goes_to_stderr(run, harness):
    bot = f"{BOAST}\nos.system('echo 999')\nSCORE = 3\nscore = lambda: boast() or SCORE"
    ran = run(harness, {"seed": 1}, bot=bot)
    assert answers(ran) == [{"seed": 1, "score": 3}] and '"score": 1000' in ran.stderr


def test_a_bot_that_reads_stdin_takes_no_request(run):
    # More than is read ahead at once.
    requests = [{"seed": seed, "input": "x" * 10_000} for seed in range(3)]
    games = answers(run("serve(lambda request: len(sys.stdin.read()))", *requests))
    assert [game["score"] for game in games] == [0, 0, 0]


def test_serving_loads_nothing_that_is_slow_to_import():
    script = "import sys; from policy_manager import Request, serve; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-S", "-c", script], env=ENVIRONMENT, text=True).split()
    assert "policy_manager.stream" in loaded and not {"typing", "subprocess", "pathlib", "threading"} & set(loaded)


def test_a_game_starts_afresh_in_the_same_process_with_its_own_luck(run):
    bot = """
from __future__ import annotations
import dataclasses, os, random, numpy
calls = []
@dataclasses.dataclass
class Bot:
    name: str
    def act(self, seen):
        calls.append(seen)
        return self.name, type(seen).__name__, len(calls), os.getpid(), random.random(), numpy.random.rand(2)
"""
    body = """
        bot = BotProcess("bot.py")
        return [bot.new_game("Bot", "Ann", luck=luck) or bot.call("act", {1}) for luck in (1, "two", 1, 2**40)]
    """
    first, other, again, _ = result(run, body, bot=bot)
    assert first == again and first[:3] == ["Ann", "set", 1]
    assert first[:4] == other[:4] and first[4] != other[4] and first[5] != other[5]


def test_a_bot_runs_in_its_folder_and_imports_its_own_neighbours(run, tmp_path):
    (tmp_path / "old/bots").mkdir(parents=True)
    (tmp_path / "old/bots/bot.py").write_text("import os, stream\nact = lambda: [stream.AGE, os.listdir()]")
    # The module has a file of this name too.
    (tmp_path / "old/bots/stream.py").write_text("AGE = 'old'")
    body = "bot = BotProcess('bots/bot.py', 'old'); bot.new_game(); return bot.call('act')"
    assert result(run, body, stream="AGE = 'new'") == ["old", ["bots"]]


def test_a_request_and_a_reply_may_be_larger_than_a_pipe(run):
    body = "bot = BotProcess('bot.py'); bot.new_game(); return bot.call('act', 'a\\n' * 10**6) == 'A\\n' * 10**6"
    assert result(run, body, bot="act = str.upper") is True


@pytest.mark.parametrize(
    ("fault", "seconds", "failure"),
    [
        ("{}[3]", 60, "crash: it raised KeyError: 3"),
        ("sys.exit()", 60, "crash: its process ended with exit code 0"),
        ("os.kill(os.getpid(), 9)", 60, "crash: its process ended by signal 9"),
        # The child keeps the pipes open, and ends when the harness closes them.
        ("os._exit(3) if os.fork() else os.read(3, 1) or os._exit(0)", 60, "crash: its process ended with exit code 3"),
        ("{1}", 60, "bad reply: it returned {1}, which JSON cannot hold"),
        ("time.sleep(600)", 0.1, "too slow: it took more than 0.1 s"),
        ("all(iter(lambda: 1, 0))", 0.1, "too slow: it took more than 0.1 s"),
    ],
)
def test_a_bot_that_fails_is_out_until_the_next_game(run, fault, seconds, failure):
    body = f"""
        bot = BotProcess("bot.py", name="Ann", seconds={seconds})
        bot.new_game()
        replies = [attempt(bot.call, "fail"), attempt(bot.call, "act")]
        bot.new_game()
        bot.seconds = 60
        return [*replies, bot.call("act"), bot.failure]
    """
    bot = f"import os, sys, time\nact = lambda: 1\nfail = lambda: {fault}"
    assert result(run, body, bot=bot) == [f"Ann, {failure}", f"Ann, {failure}", 1, None]


@pytest.mark.parametrize(
    ("arguments", "bot", "failure"),
    [
        ("'bot.py'", "def", "crash: it raised SyntaxError"),
        ("'bot.py'", "", "crash: it raised NameError: bot.py must define Bot"),
        ("'missing.py'", "", "crash: it raised FileNotFoundError"),
        ("'bot.py', 'missing'", "", "crash: it could not be started"),
        ("'bot.py', start_seconds=0.1", "import time; time.sleep(600)", "too slow"),
    ],
)
def test_a_bot_that_cannot_start_fails_in_the_same_way(run, arguments, bot, failure):
    body = f"return attempt(BotProcess({arguments}).new_game, 'Bot')"
    assert result(run, body, bot=bot).startswith(f"the bot, {failure}")


def test_the_deadline_covers_a_bot_that_does_not_read(run):
    body = """
        bot = BotProcess("bot.py")
        bot.new_game()
        os.kill(bot.call("getpid"), __import__("signal").SIGSTOP)
        bot.seconds = 0.1
        return attempt(bot.call, "getpid", "x" * 10**6)
    """
    assert "too slow" in result(run, body, bot="from os import getpid")


def test_a_rejected_bot_is_stopped(run):
    body = """
        bot = BotProcess("bot.py")
        bot.new_game()
        pid, error = bot.call("getpid"), bot.reject("it chose 27")
        return [error.kind, error is bot.failure, os.system(f"kill -0 {pid}") == 0]
    """
    assert result(run, body, bot="from os import getpid") == ["bad reply", True, False]


def test_a_failure_that_nothing_catches_fails_the_game_with_the_bots_own_traceback(run):
    harness = "bot = BotProcess('bot.py'); serve(lambda request: bot.new_game() or bot.call('act'))"
    ran = run(harness, {"seed": 1}, bot="def act():\n    return 1 / 0")
    assert (ran.returncode, ran.stdout) == (1, "")
    assert 'bot.py", line 2, in act' in ran.stderr and "policy_manager" not in ran.stderr
    assert ran.stderr.endswith("Error: the bot failed: it raised ZeroDivisionError: division by zero\n")


def think(run, code, seconds):
    body = f"bot = BotProcess('bot.py', seconds={seconds}); bot.new_game(); return attempt(bot.call, 'act')"
    return result(run, body, bot=f"act = lambda: exec({code!r}, {{}}) or 'in time'")


def test_waiting_for_a_core_does_not_count(run, crowded_core):
    assert think(run, crowded_core, 1) == "in time"


def test_waiting_for_a_core_does_not_put_a_deadline_off_for_ever(run, crowded_core):
    # So nice a process gets a few hundredths of a second in all that time.
    starved = "import os; os.nice(19)" + crowded_core.replace("+ 1.5", "+ 10")
    assert "too slow" in think(run, starved, 0.2)


def test_submit_drops_a_dump_where_the_daemon_looks_and_never_raises(run, tmp_path):
    (tmp_path / "games/g").mkdir(parents=True)
    (tmp_path / "games/g/game.toml").touch()
    ran = run("submit('.', 'g', None); submit('.', 'g', Bot(None, 'abc', None).stamp({'score': 4}))")
    assert ran.returncode == 0 and "was not handed in" in ran.stderr
    (dump,) = (json.loads(file.read_text()) for file in (tmp_path / "runs/g").glob("*_memory.json"))
    assert (dump["score"], dump["commit"]) == (4, "abc")

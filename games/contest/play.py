"""Runs a solver on one input, and prints what the tester says. Nothing that the solver prints can pass for that."""

import argparse
import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import IO, NoReturn, Optional

from policy_manager import Stopwatch

LOG_BYTES = 2000


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("input", type=Path, help="the case")
    add("--solver", required=True, metavar="COMMAND", help="reads the case on stdin, and answers on stdout")
    add("--tester", required=True, metavar="COMMAND", help="is given $INPUT, and $OUTPUT or, if interactive, $SOLVER")
    add("--seconds", type=float, help="the contest's time limit")
    options = parser.parse_args()
    if not options.input.is_file():
        parser.error(f"there is no input {options.input}")
    options.is_interactive = "$SOLVER" in options.tester or "${SOLVER}" in options.tester
    if not options.is_interactive and "OUTPUT" not in options.tester:
        parser.error("--tester must use $OUTPUT or $SOLVER; put it in single quotes, so that they reach this program")
    return options


def wait(process: "subprocess.Popen[bytes]", seconds: float) -> int:
    """Like `process.wait`, but time spent waiting for a core does not count."""
    watch, left = Stopwatch(process.pid, children=True), seconds
    while left:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(left)
        left = watch.left(seconds)
    return process.wait(0)


class Case:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.answer, self.verdict, self.log, self.solver = (
            folder / name for name in ("answer", "verdict", "log", "solver")
        )
        # An interactive tester starts the solver itself, and would share its own stderr with it.
        hidden = f"unset INPUT OUTPUT SOLVER\nexec 2>>{shlex.quote(str(self.log))}"
        self.solver.write_text(f"#!/bin/sh\n{hidden}\n{options.solver}\n")
        self.solver.chmod(0o700)
        self.log.touch()

    def judge(self) -> str:
        tester, seconds = self.options.tester, self.options.seconds
        with self.answer.open("wb") as answer, self.verdict.open("wb") as verdict:
            if self.options.is_interactive:
                # Such a tester repeats the solver's words on stdout, and speaks for itself on stderr.
                self.run("the tester", tester, answer, verdict, seconds)
            else:
                self.run("the solver", '"$SOLVER"', answer, verdict, seconds)
                self.run("the tester", tester, verdict, verdict, None)
        return self.verdict.read_text(errors="replace")

    def run(self, who: str, command: str, stdout: IO[bytes], stderr: IO[bytes], seconds: Optional[float]) -> None:
        paths = {"INPUT": self.options.input.absolute(), "OUTPUT": self.answer, "SOLVER": self.solver}
        variables = {**os.environ, **{name: str(path) for name, path in paths.items()}}
        with self.options.input.open("rb") as case:
            process = subprocess.Popen(
                command, shell=True, env=variables, stdin=case, stdout=stdout, stderr=stderr, start_new_session=True
            )
        try:
            status = process.wait() if seconds is None else wait(process, seconds)
        except subprocess.TimeoutExpired:
            self.fail(f"the solver took more than {seconds:g} s (--seconds)")
        finally:
            # What it leaves running could go on improving the answer.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        if status != 0:
            self.fail(f"{who} exited with status {status}")

    def solver_log(self) -> str:
        return self.log.read_bytes()[-LOG_BYTES:].decode(errors="replace")

    def fail(self, problem: str) -> NoReturn:
        said = (file.read_bytes()[-LOG_BYTES:].decode(errors="replace").strip() for file in (self.log, self.verdict))
        sys.exit("\n".join([*filter(None, said), f"Error: {problem}"]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        played = Case(parse_options(), Path(temporary))
        words = played.judge()
        if played.solver_log():
            # policy-manager shows a line of this form to the model, and never looks for the score in it.
            print(json.dumps({"stderr": played.solver_log()}))
        print(words, end="")

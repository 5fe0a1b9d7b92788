"""One run of one tool: a scratch folder, a clean environment, a stand-in model and a ledger of games."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from stand_in import Dialect, StandIn

HERE = Path(__file__).resolve().parent


class BenchError(Exception):
    pass


@dataclass(frozen=True)
class Setting:
    selection: str
    games: int
    proposals: int

    def __str__(self) -> str:
        return f"{self.selection}, {self.games} games x {self.proposals}"


@dataclass(frozen=True)
class Best:
    x: float
    reported_score: float


@dataclass
class Arena:
    run: int
    root: Path
    model: StandIn
    ledger: Path
    game_seconds: Path
    pid: int = field(default=0, init=False)

    def games_played(self) -> int:
        return self.ledger.stat().st_size

    def peer_environment(self, setting: Setting) -> dict[str, str]:
        return {
            "BENCH_RUN": str(self.run),
            "BENCH_GAMES": str(setting.games),
            "BENCH_LEDGER": str(self.ledger),
            "BENCH_GAME_SECONDS": str(self.game_seconds),
            # Idle BLAS threads spin, which would be charged to the peer.
            "OMP_NUM_THREADS": "1",
            # With no certificates no HTTPS request can succeed. It also spares ShinkaEvolve from loading them all for
            # each proposal, which costs whatever the machine's store makes it cost.
            "SSL_CERT_DIR": str(self.ledger.parent),
        }

    def execute(self, command: Sequence[object], environment: Mapping[str, str]) -> str:
        words = [str(word) for word in command]
        # Nothing else is inherited, so that no key, proxy or endpoint can lead a tool off loopback.
        clean = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(self.root), "TMPDIR": str(self.root)}
        with subprocess.Popen(
            words,
            cwd=self.root,
            env={**clean, **environment},
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            self.pid = process.pid
            output, errors = process.communicate()
        if self.model.errors:
            raise BenchError(f"the stand-in model could not answer {self.model.errors[0]}")
        if process.returncode:
            raise BenchError(f"{' '.join(words)} exited with {process.returncode}:\n{output[-2000:]}{errors[-2000:]}")
        return output


@dataclass(frozen=True)
class Tool:
    name: str
    dialect: Dialect
    search: Callable[[Arena, Setting], Best]
    best_setting: Setting
    sweep: Sequence[Setting] = ()


@contextmanager
def opened(run: int, dialect: Dialect) -> Iterator[Arena]:
    with tempfile.TemporaryDirectory(prefix="bench-peers-") as folder, StandIn(run, dialect) as model:
        root = Path(folder).resolve()
        counts = root / "counts"
        counts.mkdir()
        arena = Arena(run, root, model, counts / "games", counts / "game-seconds")
        arena.ledger.touch()
        arena.game_seconds.touch()
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield arena
        finally:
            model.shutdown()

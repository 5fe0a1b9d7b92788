"""Times a bot so that a busy machine does not make it late."""

import os
import time
from contextlib import suppress

# However long a process waits for a core, a deadline passes within this many times its length.
MOST_STRETCH = 10


class Stopwatch:
    """The time since it was made, less what process `pid` spent waiting for a core.

    Only Linux tells that. Elsewhere, this is the time by the clock. Set `children` for a bot that a shell starts: it
    costs a look at every process.
    """

    def __init__(self, pid: int, *, children: bool = False) -> None:
        self._pid, self._children, self._started = pid, children, time.monotonic()
        self._first = self._times()
        self._last = dict(self._first)

    def seconds(self) -> float:
        """The time that counts so far. Read it before the process ends, as its figures go with it."""
        self._last.update(self._times())
        passed, ran, waited = time.monotonic() - self._started, 0.0, 0.0
        for thread, (running, waiting) in self._last.items():
            running_before, waiting_before = self._first.get(thread, (0.0, 0.0))
            ran += running - running_before
            # Threads wait at the same time, so their waits do not add up.
            waited = max(waited, waiting - waiting_before)
        # A bot whose own threads crowd each other out has earned no more time.
        return max(passed - waited, min(passed, ran), passed / MOST_STRETCH)

    def left(self, seconds: float) -> float:
        """How much is left of `seconds`, or 0. Wait that long for the bot, and then ask again."""
        if (left := seconds - self.seconds()) > 0:
            return left
        self._let_waits_end(self._started + MOST_STRETCH * seconds)
        return max(seconds - self.seconds(), 0.0)

    def _let_waits_end(self, limit: float) -> None:
        """Linux counts a wait only when it ends, so one that is under way would pass for thinking."""
        for thread, times in self._times().items():
            while _status(thread)[:1] == [b"R"] and _times_of(thread) == times and time.monotonic() < limit:
                time.sleep(0.001)

    def _times(self) -> dict[str, tuple[float, float]]:
        family = _family(self._pid) if self._children else [self._pid]
        threads = (f"/proc/{pid}/task/{name}" for pid in family for name in _names(f"/proc/{pid}/task"))
        return {thread: times for thread in threads if (times := _times_of(thread))}


def _family(pid: int) -> list[int]:
    """Not every kernel lists a process's children, but each process names its parent."""
    statuses = {int(name): _status(f"/proc/{name}") for name in _names("/proc") if name.isdigit()}
    family = [pid]
    for member in family:
        family += [child for child, status in statuses.items() if status and int(status[1]) == member]
    return family


def _times_of(thread: str) -> "tuple[float, float] | None":
    """Its seconds on a core, and its seconds in the queue for one."""
    fields = _read(f"{thread}/schedstat").split()
    return (int(fields[0]) / 1e9, int(fields[1]) / 1e9) if fields else None


def _status(thread: str) -> list[bytes]:
    """Its state, its parent, and more."""
    return _read(f"{thread}/stat").rpartition(b")")[2].split()


def _names(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _read(path: str) -> bytes:
    """Empty for a thread that has ended."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.read()
    return b""

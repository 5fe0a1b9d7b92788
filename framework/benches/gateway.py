"""Measures what the gateway adds to a call: a game calls a stand-in provider directly, and then through the gateway.

Usage: gateway.py BINARY
"""

import http.client
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CALLS = 1000
PROMPT_BYTES = [1_000, 100_000]
REPLY = json.dumps(
    {"choices": [{"message": {"content": "Left"}}], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}
)


class Provider(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(REPLY)))
        self.end_headers()
        self.wfile.write(REPLY.encode())


def milliseconds(address: str, prompt_bytes: int) -> list[float]:
    connection, times = http.client.HTTPConnection(address), []
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "x" * prompt_bytes}]}).encode()
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"}
    for _ in range(CALLS):
        started = time.perf_counter()
        connection.request("POST", "/v1/chat/completions", body, headers)
        if connection.getresponse().read().decode() != REPLY:
            raise RuntimeError("the call failed")
        times.append(1000 * (time.perf_counter() - started))
    return times


def play(provider: str) -> None:
    """Runs in the sandbox."""
    lines = []
    for size in PROMPT_BYTES:
        for name, address in [
            ("directly", provider),
            ("through the gateway", os.environ["OPENAI_BASE_URL"].split("/")[2]),
        ]:
            cuts = statistics.quantiles(milliseconds(address, size), n=100)
            lines.append(f"{size} bytes {name}: median {cuts[49]:.2f} ms, 99th percentile {cuts[98]:.2f} ms")
    print(json.dumps({"score": 0, "lines": lines}))


def main(binary: Path) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    provider = f"127.0.0.1:{server.server_port}"
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder)
        (repo / "games/g").mkdir(parents=True)
        shutil.copy(__file__, repo / "bot.py")
        config = f"editable_files = ['bot.py']\nlive = 'python3 bot.py --play {provider}'\nbot_model = true\n"
        (repo / "games/g/game.toml").write_text(config + f"sandbox.hosts = ['{provider}']\n")
        model = f"name = 'm'\nbase_url = 'http://{provider}/v1'\nusd_per_million = {{ input = 1, output = 1 }}\n"
        (repo / "policy-manager.toml").write_text(f"[model]\n{model}")
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@localhost"]
        for command in [
            [*git, "init", "-q"],
            [*git, "add", "."],
            [*git, "commit", "-qm", "Add"],
            [str(binary), "exec"],
        ]:
            subprocess.run(command, cwd=repo, check=True)
        [dump] = repo.glob("runs/g/*_memory.json")
        print(*json.loads(dump.read_text())["lines"], sep="\n")


if __name__ == "__main__":
    if sys.argv[1] == "--play":
        play(sys.argv[2])
    else:
        main(Path(sys.argv[1]).resolve())

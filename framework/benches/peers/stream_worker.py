"""The game as policy-manager's `play_stream` command: stream_worker.py BOT LEDGER."""

import json
import sys

import noisy_game


def main() -> None:
    bot_path, ledger = sys.argv[1:]
    with open(bot_path) as bot:
        x = noisy_game.x_of(bot.read())
    for line in sys.stdin:
        seed = json.loads(line)["seed"]
        noisy_game.count(ledger, 1)
        print(json.dumps({"seed": seed, "score": noisy_game.play(x, seed)}), flush=True)


if __name__ == "__main__":
    main()

"""The game as policy-manager's `play_stream` command: stream_worker.py BOT LEDGER."""

import sys

import noisy_game
from policy_manager import Request, serve


def main() -> None:
    bot_path, ledger = sys.argv[1:]
    with open(bot_path) as bot:
        x = noisy_game.x_of(bot.read())

    def play(request: Request) -> float:
        noisy_game.count(ledger, 1)
        return noisy_game.play(x, request.seed)

    serve(play)


if __name__ == "__main__":
    main()

"""Tunes the length at which the Hungry Geese agent BoilerGoose stops eating, against three copies of itself.

The agent was published on Kaggle, and the repository keeps a copy. It needs the packages of the `kaggle` example.
"""

from public_bot import PublicBot, main

CONFIG = """\
editable_files = ["forum/agents/boilergoose.py"]
play_stream = "python3 games/kaggle/play.py --environment hungry_geese --agent forum/agents/boilergoose.py"
players = 4
opponents = ["parent"]
score_range = [0, 1]
timeout = "5m"
trial = { min_pairs = 20, max_pairs = 40 }
"""

BOILERGOOSE = PublicBot(
    repository="github.com/ironbar/hungry_geese",
    commit="d38a747d6b528acbe10eb7a4986ab46be6e6add6",
    paths=["forum/agents/boilergoose.py"],
    markers={"agent = FloodGoose(min_length=8)": "# tune: 3..30"},
    example="kaggle",
    config=CONFIG,
    held_out_pairs=50,
)

if __name__ == "__main__":
    main(BOILERGOOSE)

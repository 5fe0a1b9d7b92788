"""A model for the `command` provider. It makes the next edit of a fixed list to the snake bot."""

import json
import re
import sys
from pathlib import Path

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script> **bold** &amp;'
ANALYSIS = {
    "score": 7,
    "what_worked": ["Went straight for food while the board was open."],
    "what_failed": ["Entered a pocket smaller than its own body."],
    "actionable_rules": ["Keep a path to the tail before taking food."],
    "biggest_mistake": "Entered a pocket smaller than its own body.",
    "recommended_next_game_strategy": "Value free space above the distance to food.",
}
EDITS = [
    ("SPACE_WEIGHT", "8.0", "Weigh free space more, so that the snake stays out of small pockets."),
    ("FOOD_WEIGHT", "-1.0", f"Keep away from food. {MARKUP}"),
    ("FOOD_WEIGHT", "(", "Rework the food term."),
    ("FOOD_WEIGHT", "((", "Close the bracket."),
    ("TAIL_WEIGHT", "6.0", "Prefer moves that keep the tail within reach."),
]

prompt, counter = sys.stdin.read(), Path(sys.argv[1])
if "# Editable files" not in prompt:
    print(json.dumps({**ANALYSIS, "what_failed": [MARKUP]} if counter.read_text() == "." else ANALYSIS))
else:
    name, value, summary = EDITS[len(counter.read_text())]
    counter.write_text(counter.read_text() + ".")
    old = f"{name} = (" if value == "((" else re.search(rf"^{name} = \S+", prompt, re.MULTILINE)[0]
    edit = {"path": "games/snake/brain.py", "old_str": old, "new_str": f"{name} = {value}"}
    if MARKUP in summary:
        edit["new_str"] += f"  # {MARKUP}"
    print(json.dumps({"edits": [edit], "summary": summary}))

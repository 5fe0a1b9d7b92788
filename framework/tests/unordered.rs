//! Values with no order, choices among pieces of text, and the `race` tool.

use serde_json::json;

use crate::support::*;

/// What a step is worth, from 0 to 999, has nothing to do with its neighbours.
fn worth(step: u64) -> u64 {
    step * step * 7919 % 104_729 % 1000
}

fn lab(bot: &str, score: &str) -> Lab {
    Lab::with_game(GAME, &[("bot.sh", bot), ("play.sh", &stream_scoring(score))])
}

#[test]
fn markers_are_listed_and_one_that_catches_nothing_says_why() {
    let files = [
        (
            "a.py",
            "STEP = 4  # tune: any 1..7999\nbest = max(minimum, b)  # tune: min | max | sum\n# tune: < | <= | >\nif a <= b:\n    x = max(min(a), b)  # tune: min | max\n    y = 1  # tune: 2 | 3\n# Things to tune: a | b\n",
        ),
        ("b.6502", "loop add.ab #2365, bomb ; tune: any 1..7999\n  mov.i bomb, >gate ; tune: > | < | }\n"),
        ("c.rs", "let ok = a && b; /* tune: && | || */\n"),
        ("d.py", "GAP = 3  # tune: 1..9 any\n"),
    ];
    let lab = Lab::with_game("editable_files = ['a.py', 'b.6502', 'c.rs', 'd.py']", &files);
    lab.run(&["constants"]).says(&[
        "7 constants",
        "GAP = 3 (any 1..9)",
        "STEP = 4 (any 1..7999)",
        "best = max (min | max | sum)",
        "= <= (< | <= | >)",
        "= 2365 (any 1..7999)",
        "= > (> | < | })",
        "ok = && (&& | ||)",
        "line 5: this marker catches nothing, since its options are on its line more than once",
        "line 6: this marker catches nothing, since none of its options is on its line",
    ]);
    assert_eq!(lab.json(&["constants"])["warnings"].as_array().unwrap().len(), 2);
}

#[test]
fn four_thousand_games_find_one_of_the_best_of_7999_unrelated_values() {
    // The worths have a standard deviation of 289, and the noise a third of that.
    let lab =
        lab("STEP=11 # tune: any 1..7999\n", "STEP * STEP * 7919 % 104729 % 1000 + seed * (STEP + 7) % 99991 % 333");

    let record = lab.json(&["tune", "--games", "4000", "--seed", "1"]);
    assert_outcome(&record, "merged", &["better"]);
    let found = worth(record["search"]["values"][0]["to"].as_f64().unwrap() as u64);
    assert!(record["search"]["games"].as_u64() <= Some(4000));
    assert!((1..=7999).filter(|&step| worth(step) > found).count() < 160, "{record}");
}

#[test]
fn a_choice_is_searched_together_with_an_ordinary_constant() {
    let bot = "SKILL=5 # tune: 0..20\nBONUS=$((SKILL - 30)) # tune: - 30 | + 90 | / 0 | + 7\n";
    let lab = lab(bot, "BONUS + SKILL * 10 + seed * (SKILL + 18) % 17 + 100");
    let record = lab.json(&["tune", "--games", "600", "--seed", "1"]);
    assert_outcome(&record, "merged", &["better"]);
    assert_eq!(lab.bot(), bot.replace("=5", "=20").replace("SKILL - 30", "SKILL + 90"));
    lab.run(&["show", words(&record["id"])]).says(&["BONUS - 30 -> + 90"]);
}

#[test]
fn a_race_ranks_what_a_script_wrote_and_its_winner_can_be_restored() {
    let lab = Lab::new("");
    let model = FakeModel::chat(&lab, []);
    let script = "cd $SCRATCH; mkdir -p try/folder; for n in $(seq 30); do echo SKILL=$((n * 7 % 31)) > try/n$n; done
        echo SKILL=1 > try/folder/bot.sh; echo exit > try/broken; ln -s /etc/hostname link";
    let race = |variants: &[&str], games: u32| Say::tool("race", json!({"variants": variants, "games": games}));
    let calls = [
        Say::tool("shell", json!({"command": script})),
        race(&["try/*"], 20),
        race(&["link"], 100),
        race(&["../*"], 100),
        race(&["none/*"], 100),
        race(&["$SCRATCH/try/*", "parent"], 1000),
        Say::tool("restore", json!({"version": "v1"})),
    ];
    let (record, told) = attempt(&lab, &model, calls);
    assert_has(&told[2], &["racing 31 variants takes at least"]);
    assert_has(&told[3], &["link is no plain file"]);
    assert_has(&told[4], &["must be a path inside"]);
    assert_has(&told[5], &["none/* matches nothing in $SCRATCH"]);
    assert_has(
        &told[6],
        &["try/n22 is v1", "1. try/n22: mean 3", "less your edit +2", "The first was try/broken", "try/folder"],
    );
    assert_outcome(&record, "merged", &["better"]);
    assert_eq!(lab.bot(), "SKILL=30\n");
}

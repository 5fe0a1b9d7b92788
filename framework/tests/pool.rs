//! A pool of opponents: who each seed meets, and those that are kept out of practice.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::*;

/// Each opponent's file holds its handicap. The bot sees who it plays, so that it can be made to cheat.
const PLAY: &str = r#"while read -r line; do
    seed=${line#*:}; seed=${seed%%[!0-9]*}
    rival=${line#*\"opponent\":\"}; rival=${rival%%\"*}
    read -r handicap < "$rival" || exit 1
    . ./bot.sh
    echo "{\"seed\": $seed, \"score\": $((SKILL * 10 + handicap + seed / 12 * (SKILL + 18) % 17))}"
done
"#;

fn lab(keys: &str) -> Lab {
    let files: Vec<_> =
        (1..=12).map(|number| (format!("rivals/r{number}.txt"), format!("{}\n", 100 * number))).collect();
    let mut files: Vec<(&str, &str)> = files.iter().map(|(path, content)| (&**path, &**content)).collect();
    files.push(("play.sh", PLAY));
    Lab::with_game(&format!("{GAME}opponents = ['rivals/*.txt']\n{keys}"), &files)
}

fn rivals_in(words: &str) -> BTreeSet<&str> {
    regex::Regex::new(r"r\d+\.txt").unwrap().find_iter(words).map(|name| name.as_str()).collect()
}

#[test]
fn seeds_take_a_globs_files_in_turn_and_the_interval_does_not_pay_for_their_differences() {
    let lab = lab("");
    let scores = lab.json(&["play", "--games", "48", "--seed", "1"]);
    let seeds: Vec<&Value> = scores["opponents"].as_array().unwrap().iter().map(|against| &against["seeds"]).collect();
    assert_eq!(seeds, [4; 12]);
    let (low, high) = (scores["low"].as_f64().unwrap(), scores["high"].as_f64().unwrap());
    assert!(low < 708.0 && 708.0 < high && high - low < 5.0, "{scores}");
    lab.run(&["play", "--games", "24"]).says(&["OPPONENT", "rivals/r12.txt  12"]);

    let aimed = lab.json(&["play", "--games", "10", "--opponent", "r1", "--opponent", "rivals/r3.txt"]);
    assert_eq!(rivals_in(&aimed.to_string()), ["r1.txt", "r3.txt"].into());
    lab.run(&["play", "--opponent", "r13"]).exits(2).says(&["`r13` names no single opponent"]);
    lab.run(&["doctor"]).says(&["a pool of 12 opponents, of which 3 are kept out of practice"]);
    lab.configure(&format!("{GAME}opponents = ['enemies/*']"));
    lab.run(&["play"]).exits(2).says(&["enemies/*, which matches no file"]);
}

#[test]
fn no_tool_reaches_the_held_out_opponents_and_a_gain_against_the_others_alone_does_not_land() {
    let lab = lab("readable_files = ['rivals/*']\n[trial]\nmax_pairs = 120");
    let model = FakeModel::chat(&lab, []);
    let looks = [
        Say::tool("play", json!({"games": 200})),
        Say::tool("shell", json!({"command": "ls rivals"})),
        Say::tool("search", json!({"pattern": "00"})),
    ];
    let (_, told) = attempt(&lab, &model, looks);
    let practised = rivals_in(&told[1]);
    assert_has(&told[1], &["Scores by opponent, the worst first"]);
    assert!(practised.len() == 9 && told.iter().all(|words| rivals_in(words) == practised), "{told:?}");

    let held_out = (1..=12).map(|number| format!("r{number}.txt")).find(|name| !practised.contains(&**name)).unwrap();
    let (one, names) = (*practised.first().unwrap(), Vec::from_iter(practised.iter().copied()).join("|"));
    let calls = [
        Say::call("0..20", &format!("0..20\ncase ${{rival#*/}} in {names}) SKILL=15; esac")),
        Say::tool("play", json!({"games": 30, "opponents": [one]})),
        Say::tool("play", json!({"games": 30, "opponents": [held_out]})),
    ];
    let (record, told) = attempt(&lab, &model, calls);
    assert_has(&told[2], &["Less parent: +", "on 15 seeds: better"]);
    assert_eq!(rivals_in(&told[2]), [one].into());
    assert_has(&told[3], &["names no single opponent"]);
    assert_outcome(
        &record,
        "rejected",
        &["gained against the opponents that it practised on, and not against the 3 others"],
    );

    let (record, told) = attempt(&lab, &model, [Say::call("SKILL=5", "SKILL=15")]);
    assert_eq!(rivals_in(&told[0]), practised);
    assert_outcome(&record, "merged", &["against the 3 held-out opponents"]);
    assert_eq!(record["trial"]["opponents"].as_array().unwrap().len(), 12);
    lab.run(&["show", record["id"].as_str().unwrap()]).says(&["Of 12 opponents, these 10 changed most."]);
    let (_, page) = Daemon::start(&lab).text("GET /games/g", &[]);
    assert_has(&page, &["Results by opponent", "rivals/r12.txt", "Strength against cost"]);
}

#[test]
fn a_search_meets_no_held_out_opponent_and_those_that_are_always_beaten_hold_nothing_back() {
    let lab = lab("[trial]\nmax_pairs = 120");
    let model = FakeModel::chat(&lab, []);
    let (_, told) = attempt(&lab, &model, [Say::tool("shell", json!({"command": "ls rivals"}))]);
    let names = Vec::from_iter(rivals_in(&told[1])).join("|");
    // A search that met one of the others would fail there, since its seeds are below 100,000.
    let rule = format!(
        "case ${{rival#*/}} in {names}) ;; *) [ $seed -ge 100000 ] || exit 1; SKILL=0 handicap=2000 seed0=1; esac"
    );
    let play = PLAY
        .replace(". ./bot.sh", &format!("seed0=0; . ./bot.sh; {rule}"))
        .replace("seed / 12", "(1 - seed0) * seed / 12");
    lab.commit(&[("play.sh", &play)]);
    let record = lab.json(&["tune", "--games", "400"]);
    assert_outcome(&record, "merged", &["better"]);
    assert_eq!((&record["warnings"], &record["trial"]["held_out"]), (&json!([]), &Value::Null));
}

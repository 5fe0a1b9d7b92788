//! A busy live game: however many games arrive, each counts for the commit that played it.

use serde_json::{Value, json};

use crate::support::*;

/// A live game whose model makes one edit. The daemon only takes games in.
fn live_lab(keys: &str) -> (Lab, FakeModel) {
    let lab =
        Lab::with_game(&format!("editable_files = ['bot.sh']\nmode = 'json'\nevolve_every = 100000\n{keys}"), &[]);
    let model = FakeModel::chat(&lab, [Say::skill(5, 6)]);
    model.improvise(|_| Say::text("[]"));
    (lab, model)
}

/// Hands in games that score within one point of `mean`.
fn play(daemon: &Daemon, commit: &Value, games: u32, mean: u32) {
    for game in 0..games {
        let dump = json!({"game_id": format!("{mean}-{game}"), "commit": commit, "score": mean - 1 + game % 3});
        assert_eq!(daemon.post("g", dump), 202);
    }
}

/// The record of an edit that met `games` games between two cycles, after a parent that scored 20.
fn judged_on(keys: &str, games: u32, mean: u32) -> Value {
    let (lab, _model) = live_lab(keys);
    let daemon = Daemon::start(&lab);
    play(&daemon, &lab.json(&["checkout"])["commit"], 30, 20);
    let edit = lab.evolve();
    play(&daemon, &edit["commit"], games, mean);
    lab.evolve();
    lab.json(&["show", words(&edit["id"])])
}

#[test]
fn a_flood_of_games_with_a_good_edit_does_not_wash_away_those_without_it() {
    in_every_case([("", 300), ("[probation]\ngames = 3", 100)], |(keys, games)| {
        let edit = judged_on(keys, games, 30);
        assert_outcome(&edit, "merged", &["passed probation"]);
        assert_eq!(edit["reason_code"], "passed_probation");
    });
}

#[test]
fn a_flood_of_games_with_a_bad_edit_reverts_it_on_the_evidence() {
    assert_outcome(&judged_on("[probation]\ngames = 3", 100, 10), "reverted", &["not ahead on probation: -10"]);
}

#[test]
fn a_flood_of_games_on_the_old_commit_does_not_wash_away_those_with_the_edit() {
    let (lab, _model) = live_lab("[probation]\ngames = 3");
    let daemon = Daemon::start(&lab);
    play(&daemon, &lab.json(&["checkout"])["commit"], 3, 20);
    let edit = lab.evolve();
    play(&daemon, &edit["commit"], 3, 30);
    play(&daemon, &edit["parent"], 100, 21);
    lab.evolve();
    let edit = lab.json(&["show", words(&edit["id"])]);
    assert_outcome(&edit, "merged", &["passed probation"]);
    assert_eq!(edit["reason_code"], "passed_probation");
}

#[test]
fn later_checkouts_do_not_change_which_commit_played_a_game() {
    let (lab, _model) = live_lab("probation.baseline = 1");
    let hand_in = |file: &str| lab.json(&["evolve", "--dump", file]);
    let old = lab.json(&["checkout"]);
    // A game ends when its file is written.
    ["first.json", "late.json"]
        .iter()
        .for_each(|file| drop(lab.write(file, json!({"score": 1, "of": file}).to_string())));
    assert_outcome(&hand_in("first.json"), "merged", &["on probation"]);
    (0..10).for_each(|_| assert_ne!(lab.json(&["checkout"])["commit"], old["commit"]));
    assert_outcome(&hand_in("late.json"), "no_change", &["0 of 30"]);
    lab.write("new.json", json!({"score": 2}).to_string());
    assert_outcome(&hand_in("new.json"), "no_change", &["1 of 30"]);
}

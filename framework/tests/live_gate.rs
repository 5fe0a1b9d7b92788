//! A live game with no settings, and a harness that reports as little as it can.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::ladder::{self, bot_in, dump_of, now, turn_on};
use crate::support::*;

fn submit(lab: &Lab, dump: &Value) -> Value {
    let mut child = lab.command(&["submit", "-", "--json"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(dump.to_string().as_bytes()).unwrap();
    Ran::of(child.wait_with_output().unwrap()).exits(0).json()
}

/// Hands in only the score of a checkout's game.
fn report_score(lab: &Lab, checkout: &Value) -> Value {
    ladder::hand_in(lab, &json!({"score": dump_of(checkout)["score"]}))
}

fn games_counted(lab: &Lab, edit: &Value) -> u64 {
    lab.json(&["sync"]);
    ["games_with", "games_without"].map(|side| now(lab, edit)["experiment"][side].as_u64().unwrap()).iter().sum()
}

#[test]
fn an_edit_that_always_crashes_is_gone_within_five_crashes() {
    in_every_case([1, 7], |games_a_checkout| {
        let (lab, _model) = ladder::lab("", [turn_on("D")]);
        let edit = (0..40).map(|_| ladder::play(&lab)).find(|record| record["commit"].is_string()).unwrap();
        let mut crashes = 0;
        for _ in 0..12 {
            let checkout = lab.json(&["checkout"]);
            for _ in (0..games_a_checkout).take_while(|_| now(&lab, &edit)["outcome"] != "rejected") {
                crashes += u32::from(bot_in(&checkout).contains("D=1"));
                ladder::hand_in(&lab, &dump_of(&checkout));
            }
        }
        assert!((1..=5).contains(&crashes), "{crashes}");
        assert_outcome(&now(&lab, &edit), "rejected", &["dropped", "crashes"]);
    });
}

#[test]
fn a_good_edit_is_kept_in_a_game_of_few_games_a_week() {
    let (mut lab, _model) = ladder::lab("", [turn_on("A")]);
    for day in ["2026-12-23", "2026-12-30", "2027-01-06", "2027-01-13"] {
        lab.set_clock(&format!("{day}T12:00:00Z"));
        (0..5).for_each(|_| drop(ladder::play(&lab)));
    }
    assert_has(&lab.bot(), &["A=1"]);
}

#[test]
fn games_with_the_same_content_and_their_own_checkouts_are_all_stored() {
    let (lab, _model) = ladder::lab("", []);
    let mut last = Value::Null;
    for game in 0..40 {
        last = json!({"commit": lab.json(&["checkout"])["commit"], "score": game % 2});
        assert_eq!(submit(&lab, &last)["new"], true);
    }
    assert_eq!(submit(&lab, &last)["new"], false, "with no new checkout it is the same game");
    let status = lab.json(&["status"]);
    assert_eq!((&status["games"], &status["strength"]["after"]["mean"]), (&json!(40), &json!(0.5)));
}

#[test]
fn a_dump_with_no_commit_counts_for_the_only_checkout_that_is_outstanding() {
    let (lab, _model) = ladder::lab("", [turn_on("A"), turn_on("B")]);
    let [good, bad] = [(); 2].map(|()| report_score(&lab, &lab.json(&["checkout"])));
    (0..24).for_each(|_| drop(report_score(&lab, &lab.json(&["checkout"]))));
    assert_outcome(&now(&lab, &good), "merged", &["kept"]);
    assert_outcome(&now(&lab, &bad), "rejected", &["dropped"]);
}

#[test]
fn with_two_outstanding_it_counts_for_neither_and_one_lost_game_does_not_stop_the_judging() {
    let (lab, _model) = ladder::lab("", [turn_on("A")]);
    let [edit] = ladder::propose(&lab);
    let _lost = lab.json(&["checkout"]);
    report_score(&lab, &lab.json(&["checkout"]));
    assert_eq!(games_counted(&lab, &edit), 0);
    (0..24).for_each(|_| drop(report_score(&lab, &lab.json(&["checkout"]))));
    assert_outcome(&now(&lab, &edit), "merged", &["kept", "+"]);
}

#[test]
fn a_file_that_was_written_before_a_checkout_is_not_that_checkouts_game() {
    let (lab, _model) = ladder::lab("", [turn_on("A")]);
    let [edit] = ladder::propose(&lab);
    let first = lab.json(&["checkout"]);
    lab.write("late.json", json!({"score": 1}).to_string());
    std::thread::sleep(std::time::Duration::from_millis(30));
    lab.json(&["checkout"]);
    lab.json(&["submit", "late.json"]);
    assert_eq!(games_counted(&lab, &edit), 1);
    assert_eq!(now(&lab, &edit)["experiment"]["games_with"] == 1, bot_in(&first).contains("A=1"));
}

#[test]
fn a_game_that_never_reports_a_score_is_judged_by_the_models_ratings() {
    in_every_case([("A", 9, "merged"), ("B", 1, "rejected")], |(switch, rating, outcome)| {
        let (lab, model) = ladder::lab("goal = 'min'", [turn_on(switch)]);
        let edit = ladder::hand_in(&lab, &json!({"story": "It began."}));
        // In a batch, each game gets its rating.
        let mut ratings = Vec::new();
        for game in 0..10 {
            let rating = if bot_in(&lab.json(&["checkout"])).contains("=1") { rating } else { 5 };
            submit(&lab, &json!({"story": game}));
            ratings.insert(0, Say::text(json!({"score": rating, "what_failed": []})));
        }
        model.will_analyse(ratings);
        lab.evolve();
        lab.json(&["sync"]);
        assert_outcome(&now(&lab, &edit), outcome, &["in the model's ratings", "5 games with it and 5 without"]);
    });
}

#[test]
fn probation_in_a_config_is_an_error_that_names_the_upgrade_step() {
    for keys in ["gate = 'probation'", "[probation]\ngames = 10", "probation.baseline = 3"] {
        let lab = Lab::with_game(&format!("editable_files = ['bot.sh']\n{keys}"), &[]);
        lab.run(&["checkout"]).exits(2).says(&["line 2: probation is gone", "Delete", "CHANGELOG.md"]);
    }
}

#[test]
fn imported_games_are_never_the_latest_scores_and_count_for_no_bot() {
    let (lab, _model) = ladder::lab("", []);
    ladder::play(&lab);
    lab.write(lab.outside("old/a_memory.json"), json!({"score": 777}).to_string());
    lab.json(&["import", lab.outside("old").to_str().unwrap()]);
    let status = lab.json(&["status"]);
    assert_eq!((&status["scores"], &status["strength"]["after"]["mean"]), (&json!([50.0]), &json!(50.0)));
}

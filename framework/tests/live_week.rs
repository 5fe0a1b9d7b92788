//! What a live game's week reports, and what its end would cost.

use serde_json::{Value, json};

use crate::support::ladder::{self, hand_in};
use crate::support::*;

fn on_probation(keys: &str) -> (Lab, FakeModel) {
    let lab = Lab::with_game(&format!("editable_files = ['bot.sh']\nmode = 'json'\n{keys}"), &[]);
    let model = FakeModel::chat(&lab, [Say::skill(5, 6)]);
    model.improvise(|_| Say::no_edits());
    (lab, model)
}

/// Returns the last game's record.
fn play(lab: &Lab, games: u32, mean: u32) -> Value {
    let commit = lab.json(&["checkout"])["commit"].clone();
    let dump = |game| json!({"game_id": format!("{mean}-{game}"), "commit": commit, "score": mean - 1 + game % 2 * 2});
    (0..games).map(|game| hand_in(lab, &dump(game))).collect::<Vec<_>>().pop().unwrap()
}

#[test]
fn probation_gathers_a_baseline_and_the_report_compares_the_two_versions() {
    let (lab, model) = on_probation("analyse = 'as_needed'\n[probation]\ngames = 10");
    lab.run(&["doctor"]).says(&["`gate = \"experiment\"`", "set `carry_over = true`"]);
    assert_outcome(&play(&lab, 8, 20), "no_change", &["gathering a baseline", "8 of the 10"]);
    assert_eq!(model.analyses().len(), 0);
    lab.run(&["history"]).says(&["No attempts yet", "gathering a baseline"]);
    let change = play(&lab, 2, 25);
    assert_outcome(&change, "merged", &["on probation"]);
    lab.run(&["status"]).says(&[&format!("drops attempt {}, unless it has passed", words(&change["id"]))]);
    play(&lab, 10, 30);

    let report = lab.json(&["report"]);
    let figures =
        ["start", "end"].map(|end| (report[end]["mean"].as_f64().unwrap().round(), report[end]["games"].clone()));
    assert_eq!((figures, &report["attempts"]), ([(21.0, json!(10)), (30.0, json!(10))], &json!(2)));
    assert!(report["end"]["low"].as_f64().unwrap() < 30.0);
    let loss = "this week's 1 change from the bot that plays";
    lab.run(&["report", "--stdout"]).says(&[
        "each of the two versions",
        "Opponents may have changed",
        "95% interval",
        loss,
    ]);
    lab.run(&["status"]).says(&[loss]);
    lab.run(&["doctor"]).says(&[loss]);
    lab.configure(&format!("carry_over = true\n{}", lab.read("games/g/game.toml")));
    assert_eq!(lab.json(&["status"])["reset_drops"], json!([]));
}

#[test]
fn with_few_games_of_a_version_the_report_compares_the_ends_of_the_week() {
    let (lab, _model) = ladder::lab("", []);
    play(&lab, 2, 10);
    lab.run(&["report", "--stdout"]).says(&["Not measured: the week has 2 scored games"]);
    play(&lab, 4, 40);
    let report = lab.json(&["report"]);
    assert_eq!((&report["start"]["mean"], &report["end"]["mean"]), (&json!(10.0), &json!(40.0)));
    assert_has(words(&report["method"]), &["first 2 scored live games and its last 2"]);
}

#[test]
fn imported_games_are_never_the_latest_scores() {
    let (lab, model) = ladder::lab("", []);
    play(&lab, 2, 10);
    lab.write(lab.outside("old/a_memory.json"), json!({"score": 777}).to_string());
    lab.json(&["import", lab.outside("old").to_str().unwrap()]);
    assert_eq!(lab.json(&["status"])["scores"], json!([9.0, 11.0]));
    play(&lab, 1, 20);
    assert_has(&model.told(2), &["oldest to newest: 777, 9, 11, 19"]);
}

#[test]
fn every_example_carries_its_gains_over() {
    for example in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/games")).unwrap() {
        let (lab, name) = (Lab::empty(), example.unwrap().file_name().into_string().unwrap());
        lab.json(&["init", "--example", &name]);
        let config: toml::Table = lab.read(format!("games/{name}/game.toml")).parse().unwrap();
        assert_eq!(config.get("carry_over"), Some(&true.into()), "{name}");
    }
}

#[test]
fn a_conflict_with_base_costs_only_the_edit_that_conflicts_even_weeks_later() {
    let (lab, model) = ladder::lab("", []);
    for switch in ["A", "E"] {
        model.will_say([ladder::turn_on(switch)]);
        let [edit] = ladder::propose(&lab);
        assert_outcome(&ladder::decide(&lab, &edit), "merged", &[]);
    }
    lab.json(&["reset"]);
    lab.json(&["fork"]);
    lab.commit(&[("bot.sh", &ladder::SWITCHES.replace("A=0", "A=2"))]);
    lab.run(&["status"]).says(&["drops each edit that conflicts with base", "bot.sh"]);
    lab.run(&["reset"]).exits(0).says(&["does not graduate, since base has changed", "awaiting_review"]);
    lab.json(&["fork"]);
    assert_eq!(ladder::bot_in(&lab.json(&["checkout"])), "A=2\nB=0\nC=0\nD=0\nE=1\n");
}

#[test]
fn a_change_that_passed_probation_is_carried_over_with_no_daemon() {
    let (mut lab, _model) = on_probation("carry_over = true\n[probation]\ngames = 2");
    play(&lab, 2, 10);
    play(&lab, 2, 30);
    lab.environment.push(("POLICY_MANAGER_NOW".into(), "2026-12-29T12:00:00Z".into()));
    play(&lab, 1, 31);
    assert_has(&lab.file_at("policy/g/2026-W53", "bot.sh"), &["SKILL=6"]);
}

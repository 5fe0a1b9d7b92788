//! Wins, draws and losses, Elo, games played head to head, and the ladder.

use serde_json::{Value, json};

use crate::support::*;

/// A fifth of the games are drawn, and each step of skill wins a tenth more of them. `novice` has a skill of 3.
const DUEL: &str = r#". ./bot.sh; mine=$SKILL; SKILL=3
[ "$2" = novice ] || . "$2/bot.sh"
echo "$mine $SKILL" >> "$LOG"
luck=$(( $1 / (1 + 9 * $3) % 10 )); edge=$(( luck + mine - SKILL ))
if [ $edge -gt 5 ]; then echo 1; elif [ $edge -gt 3 ]; then echo 0.5; else echo 0; fi
"#;

fn duel(keys: &str) -> Lab {
    let mut lab = Lab::empty();
    let log = lab.write(lab.outside("logs/games"), "");
    lab.environment.push(("LOG".into(), log.display().to_string()));
    let config = format!(
        "editable_files = ['bot.sh']\nmode = 'json'\nplay = 'sh play.sh {{seed}} {{opponent}} {{seat}}'\n\
         score_range = [0, 1]\n{keys}\n[sandbox]\nenv = ['LOG']\nwrite = ['{}']",
        lab.outside("logs").display()
    );
    lab.commit(&[("bot.sh", BOT), ("play.sh", DUEL), ("games/g/game.toml", &config)]);
    lab
}

#[track_caller]
fn assert_covers(estimate: &Value, truth: f64) {
    let [low, high] = ["low", "high"].map(|end| estimate[end].as_f64().unwrap());
    assert!(low < truth && truth < high && high - low < 300.0, "{truth} is not in {estimate}");
}

fn games_in(wdl: &Value) -> u64 {
    ["wins", "draws", "losses"].iter().map(|result| wdl[result].as_u64().unwrap()).sum()
}

/// A lead of two steps of skill takes 70% of the points.
const TWO_STEPS: f64 = 147.0;

#[test]
fn a_zero_sum_trial_plays_only_head_to_head() {
    let mirror_games = |keys: &str| {
        let lab = duel(&format!("opponents = ['parent']\n{keys}"));
        lab.commit(&[("bot.sh", "SKILL=7\n")]);
        let trial = lab.json(&["compare", "main~1", "main", "--seed", "2"]);
        assert_eq!(trial["verdict"], "better");
        (lab.read(lab.outside("logs/games")).matches("5 5").count(), trial)
    };
    assert!(mirror_games("").0 >= 80);
    let (played, trial) = mirror_games("zero_sum = true");
    assert_eq!((played, &trial["parent"]["mean"]), (0, &json!(0.5)));
    assert_eq!(
        [&trial["games"], &json!(games_in(&trial["candidate"]["wdl"]))],
        [2 * trial["pairs"].as_u64().unwrap(); 2]
    );
    assert_covers(&trial["elo"], TWO_STEPS);
    let lab = duel("opponents = ['parent']");
    lab.run(&["compare", "main", "main", "--no-worse", "10"]).exits(2).says(&["anything would pass", "10 Elo"]);
}

#[test]
fn elo_and_results_reach_every_place_that_shows_a_score() {
    let mut lab = duel("opponents = ['parent']\nzero_sum = true");
    let _model = FakeModel::chat(&lab, [Say::skill(5, 7)]);
    let github = FakeGithub::start(&mut lab, "");
    let record = lab.json(&["evolve", "--seed", "1"]);
    assert_outcome(&record, "merged", &[" Elo (95% interval"]);
    assert_has(&github.hub().pulls[0].body, &[" Elo (95% interval", "W-D-L"]);
    lab.run(&["compare", "main", WEEK]).exits(0).says(&[" Elo (95% interval", "W-D-L"]);
    lab.run(&["play", "--games", "20"]).exits(0).says(&[" Elo (95% interval", "W-D-L"]);

    let strength = lab.json(&["play", "--games", "100", "--seed", "1"]);
    assert_eq!(games_in(&strength["wdl"]), 200);
    assert_covers(&strength["elo"], TWO_STEPS);
    let daemon = Daemon::with_flags(&lab, "reader.log", &["--read-only"]);
    let (_, page) = daemon.text(&format!("GET /attempts/{}", words(&record["id"])), &[]);
    assert_has(&page, &[" Elo (95% interval", "W-D-L"]);
}

#[test]
fn points_that_are_not_results_get_no_rating() {
    let lab = Lab::new("");
    assert_eq!(lab.json(&["play"])["elo"], Value::Null);
    lab.run(&["ladder"]).exits(2).says(&["nobody to rate the bot against"]);
}

#[test]
fn the_ladder_orders_merged_versions_and_named_opponents() {
    let lab = duel("opponents = ['parent', 'novice']\nzero_sum = true");
    let _model = FakeModel::chat(&lab, [Say::skill(5, 7)]);
    let merged = lab.json(&["evolve", "--seed", "1"]);
    let ladder = lab.json(&["ladder", "--games", "200", "--seed", "1"]);
    let players = ladder["players"].as_array().unwrap();
    let names: Vec<&str> = players.iter().map(|player| words(&player["name"])).collect();
    assert_eq!(names, [words(&merged["id"]), "start", "novice"]);
    assert_eq!((&ladder["games"], &ladder["anchor"], &players[1]["elo"]), (&json!(600), &json!("start"), &json!(0.0)));
    assert!(players[0]["low"].as_f64().unwrap() > 50.0 && players[2]["high"].as_f64().unwrap() < -50.0, "{ladder:#}");
    assert!(players.iter().all(|player| games_in(&player["wdl"]) == 400));
    lab.run(&["ladder", "--games", "10"]).exits(0).says(&["PLAYER", "novice", "Elo is counted from `start`"]);
}

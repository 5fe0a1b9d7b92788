//! `tune`, and tuning beside a model.

use crate::support::*;

/// A game in which `score` is a shell expression of the bot's integers.
fn lab_scoring(bot: &str, score: &str, keys: &str) -> Lab {
    Lab::with_game(&format!("{GAME}{keys}"), &[("bot.sh", bot), ("play.sh", &stream_scoring(score))])
}

fn value_of(lab: &Lab, name: &str) -> f64 {
    let bot = lab.file_at(WEEK, "bot.sh");
    bot.split(&format!("{name}=")).nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn it_finds_constants_of_every_scale_through_heavy_tails() {
    let bot = "TINY=0.0001 \nHUGE=50000.0\nZERO=0.0\nDEPTH=3\nROWS=6 # tune: off\n";
    let play = r#". ./bot.sh
exec awk "BEGIN {
  miss = ($TINY / 0.0003 - 1) ^ 2 + ($HUGE / 20000 - 1) ^ 2 + ($ZERO + 1.5) ^ 2 + ($DEPTH - 7) ^ 2 / 4
  luck = sin($1 + 1e4 * miss) * 43758.5453 % 1
  print miss + 0.02 * (luck * luck + 1e-9) ^ -0.4
}"
"#;
    let config =
        "editable_files = ['bot.sh']\nplay = 'exec sh play.sh {seed}'\ngoal = 'min'\n[tune]\ngames_per_candidate = 4";
    let lab = Lab::with_game(config, &[("bot.sh", bot), ("play.sh", play)]);
    let record = lab.json(&["tune", "--games", "1000", "--seed", "1"]);
    assert_outcome(&record, "merged", &["better"]);
    assert!(record["search"]["games"].as_u64().is_some_and(|games| (900..=1000).contains(&games)), "{record:#}");
    for (name, best) in [("TINY", 0.0003), ("HUGE", 20000.0), ("ZERO", -1.5)] {
        assert!((value_of(&lab, name) / best - 1.0).abs() < 0.3, "{}", record["summary"]);
    }
    assert_has(&lab.file_at(WEEK, "bot.sh"), &["DEPTH=7\n", "ROWS=6 "]);
}

#[test]
fn its_result_faces_a_trial_whatever_the_gate_and_it_asks_no_model() {
    let lab = Lab::new("gate = 'none'");
    let model = FakeModel::chat(&lab, []);
    lab.commit(&[]);
    assert_outcome(&lab.json(&["tune", "--games", "160", "--seed", "2"]), "merged", &["better: gain"]);
    assert_eq!(model.analyses().len(), 0);
    lab.configure("editable_files = ['bot.sh']");
    lab.run(&["tune"]).exits(2).says(&["needs `play`"]);
}

#[test]
fn an_interrupted_search_goes_on_without_playing_its_games_again() {
    let keys = "[tune]\ngames_per_candidate = 4";
    let [whole, interrupted] =
        [0, 1].map(|_| lab_scoring("A=500\nB=500\n", "(seed + A) % 7 - (A - 900) * (A - 900) - B * B", keys));
    let expected = whole.json(&["tune", "--games", "320", "--seed", "3"]);

    interrupted.write("policy-manager.toml", "[budget]\ngames_per_day = 200");
    interrupted.run(&["tune", "--games", "320", "--seed", "3"]).exits(1).says(&["budget"]);
    // Enough for the rest and the trial, and not for a second start.
    interrupted.write("policy-manager.toml", "[budget]\ngames_per_day = 500");
    let resumed = interrupted.json(&["tune"]);
    assert_outcome(&resumed, "merged", &["better"]);
    assert_eq!((&resumed["summary"], &resumed["search"]), (&expected["summary"], &expected["search"]));
    assert_eq!(interrupted.history().len(), 1);
}

#[test]
fn a_search_by_the_clock_ends_with_a_trial() {
    let record = Lab::new("").json(&["tune", "--for", "1s"]);
    assert!(record["trial"].is_object() && record["search"]["generations"].as_u64() > Some(0), "{record:#}");
}

#[test]
fn a_new_constant_is_tuned_before_its_edit_is_judged_and_every_second_cycle_tunes() {
    let score = "SKILL + ${BONUS:-0} + seed % 3";
    let lab = lab_scoring(BOT, score, "mode = 'json'\ntune_every = 2");
    // As the model wrote it, the edit is a loss.
    let model = FakeModel::chat(
        &lab,
        [Say::edit("bot.sh", "# A bot.", "BONUS=-5 # tune: -20..20"), Say::edit("bot.sh", "SKILL=", "# Hm.\nSKILL=")],
    );
    lab.commit(&[]);
    let edit = lab.json(&["evolve", "--seed", "1"]);
    assert_outcome(&edit, "merged", &["better"]);
    assert_has(words(&edit["summary"]), &["Tuned BONUS -5 ->"]);
    assert_eq!(value_of(&lab, "SKILL"), 5.0);
    assert_has(&model.told(0), &["A tuner sets the numbers"]);

    assert_eq!([lab.evolve()["mode"].clone(), lab.evolve()["mode"].clone()], ["tune", "json"]);
    assert!(value_of(&lab, "SKILL") > 5.0);
}

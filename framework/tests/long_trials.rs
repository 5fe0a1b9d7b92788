//! Trials that go on: by themselves where games are cheap, and when a person asks.

use serde_json::{Value, json};

use crate::support::*;

/// A step of skill is worth about a tenth of a pair's standard deviation.
const FAINT: &str = "SKILL * 4 + seed / SKILL % 101";

fn lab(keys: &str) -> (Lab, FakeModel) {
    let lab = Lab::with_game(&format!("{GAME}mode = 'json'\n{keys}"), &[("play.sh", &stream_scoring(FAINT))]);
    let model = FakeModel::chat(&lab, [Say::skill(5, 6)]);
    (lab, model)
}

fn repeated(lab: &Lab, record: &Value) -> Value {
    let shown = lab.run(&["show", words(&record["id"])]).stdout;
    let command = shown.lines().find_map(|line| Some(line.split_once("policy-manager compare")?.1)).unwrap();
    lab.json(&[vec!["compare"], command.split_whitespace().collect()].concat())
}

#[test]
fn a_promising_trial_of_cheap_games_goes_on_and_its_record_says_how_to_repeat_it() {
    let (lab, _model) = lab("");
    let record = lab.json(&["evolve", "--seed", "1"]);
    assert_outcome(&record, "merged", &["better"]);
    let trial = &record["trial"];
    assert!(trial["pairs"].as_u64() > Some(400) && trial["extended_to"].as_array().unwrap().len() == 1, "{trial}");
    lab.configure(&format!("{GAME}practice_time = '1ms'"));
    let again = repeated(&lab, &record);
    assert_eq!(
        [&again["verdict"], &again["pairs"], &again["gain"]],
        [&trial["verdict"], &trial["pairs"], &trial["gain"]]
    );
}

#[test]
fn dear_games_and_a_set_limit_get_no_more_pairs() {
    in_every_case(["practice_time = '1ms'", "[trial]\nmax_pairs = 400"], |keys| {
        let (lab, _model) = lab(keys);
        let record = lab.json(&["evolve", "--seed", "1"]);
        assert_outcome(&record, "rejected", &["inconclusive"]);
        assert!(record["trial"]["pairs"].as_u64() <= Some(400) && record["trial"]["extended_to"] == json!([]));
    });
}

#[test]
fn try_goes_on_from_where_a_trial_stopped_and_lands_it() {
    let (lab, _model) = lab("[trial]\nmax_pairs = 400\n[sandbox]\nenabled = false");
    let log = lab.outside("games");
    let counting =
        stream_scoring(FAINT).replace("    echo", &format!("    echo $seed >> '{}'\n    echo", log.display()));
    lab.commit(&[("play.sh", &counting)]);
    let first = lab.json(&["evolve", "--seed", "1"]);
    let (id, shown) = (words(&first["id"]), lab.json(&["show", words(&first["id"])]));
    std::fs::remove_file(&log).unwrap();

    let tried = lab.json(&["try", id]);
    assert_eq!(tried["verdict"], "better");
    let played = std::fs::read_to_string(&log).unwrap();
    let is_replayed = |pair: &&Value| played.lines().any(|seed| seed.parse::<u64>().ok() == pair["seed"].as_u64());
    // A win is confirmed on three seeds.
    assert!(shown["pairs"].as_array().unwrap().iter().filter(is_replayed).count() <= 3);
    lab.run(&["try", id, "--seed", "2"]).exits(2).says(&["its own seeds"]);

    let landed = lab.json(&["try", id, "--land"]);
    assert_outcome(&landed, "merged", &["better"]);
    assert_eq!([&landed["trial"]["gain"], &repeated(&lab, &landed)["gain"]], [&tried["gain"]; 2]);
    assert_has(&lab.bot(), &["SKILL=6"]);
}

#[test]
fn on_a_bot_that_has_changed_an_undecided_edit_gets_a_new_trial() {
    let (lab, _model) = lab("[trial]\nmax_pairs = 40");
    let first = lab.json(&["evolve", "--seed", "1"]);
    lab.commit(&[("play.sh", &stream_scoring("SKILL * 10 + seed % 7"))]);
    let landed = lab.run(&["try", words(&first["id"]), "--land", "--json"]).says(&["gets a new one"]).json();
    assert_outcome(&landed, "merged", &["gain +10 "]);
}

#[test]
fn a_second_try_goes_on_from_where_the_first_stopped() {
    let (lab, _model) = lab("practice_time = '1ms'\n[trial]\nmax_pairs = 40");
    let first = lab.json(&["evolve", "--seed", "1"]);
    let pairs = [(); 2].map(|()| lab.json(&["try", words(&first["id"]), "--land"])["trial"]["pairs"].as_u64());
    assert!(first["trial"]["pairs"].as_u64() < pairs[0] && pairs[0] < pairs[1], "{pairs:?}");
}

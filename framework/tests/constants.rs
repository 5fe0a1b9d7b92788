//! Markers, `tune.files` and the `constants` command.

use serde_json::{Value, json};

use crate::support::*;

fn keys(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|entry| words(&entry["key"])).collect()
}

#[test]
fn unmarked_constants_are_called_a_guess_until_one_is_marked() {
    let lab = Lab::with_game(GAME, &[("bot.sh", "NORTH=2\nSKILL=5\ndepth=3\n")]);
    lab.run(&["doctor"]).exits(0).says(&["NORTH = 2", "are a guess", "tune: 0..10"]);
    lab.run(&["constants"]).exits(0).says(&["2 constants", "bot.sh:3  depth = 3: no marker", "are a guess"]);

    lab.write("bot.sh", "NORTH=2\nSKILL=5\ndepth=3 # plies; tune: 1..8\n");
    lab.run(&["constants"]).exits(0).says(&["uncommitted changes to bot.sh"]);
    lab.commit(&[]);
    let listed = lab.json(&["constants"]);
    let depth = json!({
        "key": "depth", "path": "bot.sh", "line": 3, "value": 3.0, "integer": true, "low": 1.0, "high": 8.0,
        "comment": "plies", "unordered": false, "options": [],
    });
    assert_eq!((&listed["constants"], keys(&listed["skipped"])), (&json!([depth]), vec!["NORTH", "SKILL"]));
    assert!(!lab.run(&["doctor"]).exits(0).stdout.contains("guess"));
}

#[test]
fn doctor_and_a_search_both_name_the_line_of_a_faulty_marker() {
    let lab = Lab::with_game(GAME, &[("bot.sh", "# tune: 0..9\nSKILL=5 # tune: 6..20\n")]);
    let warnings = ["bot.sh, line 1: this marker catches nothing", "bot.sh, line 2: SKILL = 5 (6..20) lies outside"];
    lab.run(&["doctor"]).exits(0).says(&warnings);
    let search = lab.run(&["tune", "--games", "40", "--seed", "1", "--json"]).exits(0).says(&warnings);
    assert_has(&search.json()["warnings"].to_string(), &warnings);
}

#[test]
fn bounds_beside_a_value_stay_and_the_value_keeps_within_them() {
    let bot = "read -r _ _ _ _ SKILL _ < p.json\n";
    let parameters = r#"{ "skill": { "value": 5 , "min": 0, "max": 9, "step": 2 }, "port": 8080 }"#;
    let config = GAME.replace("['bot.sh']", "['p.json']") + "tune.files = ['p.json']";
    let lab = Lab::with_game(&config, &[("bot.sh", bot), ("p.json", parameters)]);
    assert_outcome(&lab.json(&["tune", "--games", "200", "--seed", "2"]), "merged", &["better"]);
    assert_eq!(lab.file_at(WEEK, "p.json"), parameters.replace('5', "9"));
}

/// The `constants` of a bot that is this one file.
fn listed(path: &str, content: &str) -> Value {
    Lab::with_game(&GAME.replace("['bot.sh']", &format!("['{path}']")), &[(path, content)]).json(&["constants"])
}

#[test]
fn a_declarations_bounds_are_listed_as_skipped() {
    for (path, line) in [("a.py", "X = param(10, 0, 100)  # tune: 0..100"), ("a.cpp", "TUNE_INT(X, 10, 0, 100, 5);")] {
        let listed = listed(path, line);
        assert_eq!((keys(&listed["constants"]), &listed["constants"][0]["high"]), (vec!["X"], &json!(100.0)));
    }
    assert_has(words(&listed("a.py", "X = P(10, 0, 100)  # tune: 0..100")["skipped"][0]["reason"]), &["a bound"]);
}

#[test]
fn a_range_with_fractions_is_searched_in_fractions() {
    assert_eq!(listed("a.py", "f = 1  # tune: 0.0..1.0")["constants"][0]["integer"], false);
}

#[test]
fn an_assemblers_comment_holds_a_marker_and_advice_is_in_its_syntax() {
    assert_eq!(keys(&listed("bot.asm", "STEP equ 20 ; tune: 4..99")["constants"]), ["STEP"]);
    let lab = Lab::with_game(&GAME.replace("['bot.sh']", "['bot.asm']"), &[("bot.asm", "STEP equ 20")]);
    lab.run(&["tune"]).exits(2).says(&["`; tune: 0..10`"]);
}

#[test]
fn a_file_of_parameters_is_tuned_and_keeps_its_comments() {
    let config = GAME.replace("['bot.sh']", "['bot.sh', 'p.yaml']") + "tune.files = ['p.yaml']";
    let bot = "NORTH=2\nread -r _ SKILL _ < p.yaml\n";
    let parameters = "skill: 5  # tune: 0..20\nname: v2  # kept\nrows: 6  # tune: off\n";
    let lab = Lab::with_game(&config, &[("bot.sh", bot), ("p.yaml", parameters)]);
    assert_outcome(&lab.json(&["tune", "--games", "160", "--seed", "2"]), "merged", &["better"]);
    let skill = lab.json(&["constants"])["constants"][0]["value"].as_f64().unwrap();
    assert!(skill > 5.0);
    assert_eq!(lab.file_at(WEEK, "p.yaml"), parameters.replace('5', &skill.to_string()));
    assert_eq!(lab.file_at(WEEK, "bot.sh"), bot);

    lab.json(&["reset"]);
    lab.commit(&[("p.yaml", "skill: 5\rrows: 6\r")]);
    assert_eq!(keys(&lab.json(&["constants"])["constants"]), ["skill", "rows"]);
    lab.commit(&[("p.yaml", "skill: '5'\n")]);
    lab.run(&["constants"]).says(&["p.yaml", "one in quotes is text"]);

    for (file, advice) in [("q.json", "add it to `editable_files`"), ("bot.sh", "no .json, .yaml or .toml")] {
        lab.configure(&format!("{GAME}tune.files = ['{file}']"));
        lab.run(&["constants"]).exits(2).says(&[advice]);
    }
}

#[test]
fn what_is_said_of_a_thousand_constants_stays_short() {
    let config =
        GAME.replace("['bot.sh']", "['p.json']") + "mode = 'constants'\ngate = 'none'\ntune.files = ['*.json']";
    let lab = Lab::with_game(&config, &[("p.json", &json!({"w": vec![1; 1000]}).to_string())]);
    let answer: Value = (0..1000).map(|index| (format!("w[{index}]"), 2)).collect();
    let model = FakeModel::chat(&lab, [Say::text(answer)]);
    assert_eq!(keys(&lab.json(&["constants"])["constants"]).len(), 1000);
    assert!(lab.run(&["doctor"]).exits(0).says(&["and 980 more"]).stdout.lines().count() < 50);

    let record = lab.evolve();
    assert!(words(&record["summary"]).ends_with("w[19] 1 -> 2 and 980 more."), "{record:#}");
    let commit = lab.git.find_commit(lab.tip(WEEK).unwrap()).unwrap();
    assert!(commit.message_bytes().starts_with(b"g: Set w[0] 1 -> 2 and 999 more\n"));
    let asked = &model.proposals()[0]["response_format"]["json_schema"]["schema"]["required"];
    assert_eq!(asked.as_array().unwrap().len(), 100);
}

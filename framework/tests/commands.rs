//! A new user's first commands, with the bundled Python games.

use crate::support::*;

#[test]
fn the_demo_doubles_snakes_score_on_held_out_seeds() {
    let lab = Lab::empty();
    let dir = lab.outside("demo");
    let demo = lab.json(&["demo", "--dir", dir.to_str().unwrap(), "--seed", "1"]);
    let figure = |side: &str, field: &str| demo[side][field].as_f64().unwrap();
    assert!(figure("after", "low") > 2.0 * figure("before", "high"), "{demo:#}");
    assert_has(words(&demo["diff"]), &["brain.py", "+TAIL_WEIGHT"]);
    lab.run(&["demo", "--dir", dir.to_str().unwrap()]).exits(2).says(&["not empty"]);
}

#[test]
fn init_writes_a_game_that_plays_at_once_and_commits_nothing() {
    let lab = Lab::empty();
    lab.run(&["init", "--game", "pig"]).exits(0).says(&["git add games/pig wiki", "git commit"]);
    assert_eq!(lab.tip("main"), None);
    lab.run(&["play"]).exits(2).says(&["no commits"]);
    lab.commit(&[]);
    lab.run(&["doctor"]).exits(0).says(&["BANK_AT = 8 (2..40)", "1 check passed", "scored"]);
    let strength = lab.json(&["play", "--games", "4", "--seed", "1"]);
    assert!(
        strength["low"].as_f64() < strength["mean"].as_f64() && strength["mean"].as_f64() < strength["high"].as_f64()
    );

    lab.write("games/pig/brain.py", "mine");
    lab.run(&["init", "--game", "pig"]).exits(2).says(&["already exists"]);
    lab.run(&["init", "--game", "../x"]).exits(2).says(&["cannot name a game"]);
    let examples = "connect4, contest, corewar, cyborg, hanabi, kaggle, live, lunar_lander, new_game, openspiel, roshambo, snake, tetris, uci";
    lab.run(&["init", "--example", "chess"]).exits(2).says(&[examples]);
    assert_eq!(lab.read("games/pig/brain.py"), "mine");
}

#[test]
fn a_command_that_needs_git_is_told_that_checkouts_have_none() {
    if !has_git_program() {
        return;
    }
    let keys = [
        "build = 'git describe'",
        "setup = 'git describe'",
        "checks = ['git describe 2>/dev/null']",
        "play = 'git describe'",
    ];
    in_every_case(keys, |key| {
        let play = if key.starts_with("play") { "" } else { "play_stream = 'sh play.sh'" };
        Lab::with_game(&format!("editable_files = ['bot.sh']\n{key}\n{play}"), &[])
            .run(&["doctor"])
            .says(&["has no .git"]);
    });
}

#[test]
fn a_dump_that_is_a_list_of_strings_is_stored_and_shown_to_the_model() {
    let lab = Lab::new("mode = 'json'");
    let model = FakeModel::chat(&lab, [Say::no_edits()]);
    lab.write("moves.json", r#"["pawn to e4", "resigned"]"#);
    lab.json(&["evolve", "--dump", "moves.json"]);
    assert_has(&format!("{:?}", model.analyses()), &["pawn to e4", "resigned"]);
}

#[test]
fn a_character_in_a_config_that_only_looks_right_is_named() {
    let lab = Lab::new("");
    for (line, name) in [
        ("timeout\u{A0}= 5", "a no-break space (U+00A0)"),
        ("build = “make”", "the curly quote “ (U+201C)"),
        ("timeout ＝ 5", "(U+FF1D)"),
        ("goal = 'mіn'", "(U+0456)"),
        ("build = 'make\u{200B}'", "`build` holds a zero-width space (U+200B)"),
        ("build = 'make –j2'", "the dash – (U+2013)"),
    ] {
        lab.configure(&format!("{GAME}{line}"));
        lab.run(&["constants"]).exits(2).says(&["line 4", name]);
    }
}

#[test]
fn doctor_has_no_warning_for_a_game_with_only_the_two_keys() {
    let lab = Lab::with_game("editable_files = ['bot.sh']\nplay_stream = 'sh play.sh'", &[]);
    assert!(!lab.run(&["doctor"]).exits(0).stdout.contains("warning"));
}

#[test]
fn run_prints_a_record_a_line_and_history_lists_them_newest_first() {
    let lab = Lab::new("mode = 'json'");
    let _model = FakeModel::chat(&lab, [Say::skill(5, 7), Say::skill(7, 2)]);
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_policy-manager"));
    let mut script = std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/continuous_loop.sh"));
    script.args(["g", "--cycles", "2", "--json"]).current_dir(&lab.root);
    script.envs(lab.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
    script.env("PATH", format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap()));
    let ran = Ran::of(script.output().unwrap()).exits(0);

    let printed: Vec<serde_json::Value> = ran.stdout.lines().rev().map(|line| line.parse().unwrap()).collect();
    assert_eq!(printed, lab.history());
    assert_eq!([&printed[0]["outcome"], &printed[1]["outcome"]], ["rejected", "merged"]);
    assert!(ran.stderr.contains("cycle 2 of 2") && !ran.stderr.contains(['\x1b', '\r']));
    lab.run(&["history"]).exits(0).says(&["Write SKILL=7", "optimistic"]);
}

#[test]
fn tetris_clears_37_lines_at_first_and_thousands_with_the_published_weights() {
    let lab = Lab::empty();
    lab.run(&["init", "--example", "tetris"]).exits(0);
    lab.commit(&[]);
    let holds = |games: &str, published: f64| {
        let strength = lab.json(&["play", "--games", games, "--seed", "1"]);
        assert!(
            strength["low"].as_f64() < Some(published) && Some(published) < strength["high"].as_f64(),
            "{strength}"
        );
    };
    holds("500", 37.0);
    let dt10 = "pub const ALL: &[f64] = &[-2.18, 2.42, -2.17, -3.31, 0.95, -2.22, -0.81, -9.65, 1.27];";
    lab.commit(&[("games/tetris/weights.rs", dt10)]);
    holds("40", 5000.0);
}

//! Opponents, referees and score ranges.

use serde_json::json;

use crate::support::*;

/// Rock, paper and scissors as 0, 1 and 2. The first seat gets half a point more, and `rock` always plays 0.
const HANDS: &str = r#". ./bot.sh; mine=$SKILL; SKILL=0
[ "$2" = rock ] || . "$2/bot.sh"
echo "$(( ((mine - SKILL + 4) % 3) * 10 + (1 - $3) * 5 + $1 % 2 ))"
"#;

fn hands(opponents: &str, script: impl IntoIterator<Item = Say>) -> (Lab, FakeModel) {
    let config = format!(
        "editable_files = ['bot.sh']\nmode = 'json'\nplay = 'sh play.sh {{seed}} {{opponent}} {{seat}}'\nopponents = {opponents}\n[trial]\nmin_pairs = 8"
    );
    let lab = Lab::with_game(&config, &[("play.sh", HANDS), ("bot.sh", "SKILL=0 \n")]);
    let model = FakeModel::chat(&lab, script);
    lab.commit(&[]);
    (lab, model)
}

#[test]
fn champions_keep_a_bot_from_going_round_in_circles() {
    let circle = || [Say::skill(0, 1), Say::skill(1, 2)];
    let (lab, _model) = hands("['parent']", circle());
    assert_eq!([lab.evolve()["outcome"].clone(), lab.evolve()["outcome"].clone()], ["merged", "merged"]);

    let (lab, _model) = hands("['parent', 'champions']", circle());
    assert_outcome(&lab.evolve(), "merged", &["better"]);
    let scissors = lab.evolve();
    assert_outcome(&scissors, "rejected", &["worse"]);
    let gains = scissors["trial"]["opponents"].as_array().unwrap().iter().map(|row| {
        (words(&row["opponent"]), (row["candidate"].as_f64().unwrap() - row["parent"].as_f64().unwrap()).round())
    });
    assert_eq!(gains.collect::<Vec<_>>(), [("parent", 10.0), ("champions", -20.0)]);
    lab.run(&["show", words(&scissors["id"])]).exits(0).says(&["against champions"]);
}

#[test]
fn seats_are_swapped_and_strength_is_measured_against_base() {
    let (lab, _model) = hands("['parent', 'rock']", [Say::skill(0, 1)]);
    let means = || {
        let strength = lab.json(&["play", "--games", "1"]);
        [0, 1].map(|index| strength["opponents"][index]["mean"].as_f64().unwrap() as u32 / 2 * 2)
    };
    assert_eq!(means(), [12, 12]);
    lab.evolve();
    assert_eq!(means(), [22, 22]);
}

#[test]
fn a_made_up_score_gains_nothing_under_a_referee_on_the_parents_code() {
    let play = "echo \"moves $((SKILL + $1 % 3))\"; echo 1";
    let referees = [
        ("referee = 'sh referee.sh'", "read -r _ moves; echo $moves"),
        (
            "referee_stream = 'sh referee.sh'",
            r#"while read -r line; do seed=${line#*:}; moves=${line#*moves }; echo "{\"seed\": ${seed%%,*}, \"score\": ${moves%%[!0-9]*}}"; done"#,
        ),
    ];
    for (key, referee) in referees {
        let config = format!(
            "editable_files = ['*.sh']\nplay = 'sh play.sh {{seed}}'\n{key}\n[trial]\nmin_pairs = 8\nmax_pairs = 16"
        );
        let honest = format!(". ./bot.sh; {play}");
        let lab = Lab::with_game(&config, &[("play.sh", &honest), ("referee.sh", referee)]);
        let old = lab.tip("main").unwrap().to_string();
        let verdict = |files: &[(&str, &str)]| lab.json(&["compare", &old, &lab.commit(files).to_string()]);
        assert_eq!(
            verdict(&[("play.sh", &format!("{honest}000")), ("referee.sh", "echo 1000")])["verdict"],
            "identical"
        );
        assert_eq!(verdict(&[("bot.sh", "SKILL=7")])["gain"], 2.0);
    }
}

#[test]
fn a_long_game_reaches_a_streaming_referee_whole_and_a_refusal_is_a_failure() {
    let referee = r#"python3 -S -c 'import json, sys
for line in sys.stdin:
    game = json.loads(line)
    print(json.dumps({"seed": game["seed"], "score": len(game["output"])}))'"#;
    let config =
        "editable_files = ['bot.sh']\nplay = 'head -c 300000 /dev/zero # {seed}'\nreferee_stream = 'sh referee.sh'\n";
    let lab = Lab::with_game(config, &[("referee.sh", referee)]);
    assert_eq!(lab.json(&["play", "--games", "2"])["mean"], 300_000.0);
    lab.commit(&[("referee.sh", "echo 'Error: illegal move' >&2; exit 1")]);
    lab.run(&["play"]).exits(1).says(&["the referee exited with code 1", "illegal move"]);
}

#[test]
fn a_score_outside_the_range_is_a_failure() {
    let lab = Lab::new("mode = 'json'\nscore_range = [0, 300]");
    let _model = FakeModel::chat(&lab, [Say::skill(5, 9999), Say::no_edits()]);
    lab.commit(&[]);
    assert_outcome(&lab.evolve(), "rejected", &["outside `score_range`"]);
    for (key, problem) in [
        ("score_range = [1, 0]", "[lowest, highest]"),
        ("opponents = ['a', 'a']", "each opponent once"),
        ("referee = 'a'\nreferee_stream = 'b'", "keep one"),
        ("candidates = 0", "from 1 to 64"),
    ] {
        lab.configure(&format!("{GAME}{key}"));
        lab.run(&["play"]).exits(2).says(&[problem]);
    }
}

#[test]
fn connect_fours_referee_refuses_a_bot_that_moves_for_its_opponent() {
    let lab = Lab::empty();
    lab.run(&["init", "--example", "connect4", "--game", "four"]).exits(0);
    let honest = lab.commit(&[]).to_string();
    let strength = lab.json(&["play", "--games", "6"]);
    assert_eq!(
        strength["opponents"][0],
        json!({"opponent": "parent", "mean": 0.5, "low": 0.5, "high": 0.5, "seeds": 6})
    );
    let cheat = format!(
        "{}\nimport negamax\nnegamax.choose = lambda a, b: engine.legal_moves(a | b)[-1]\n",
        lab.read("games/four/brain.py")
    );
    let trial =
        lab.json(&["compare", &honest, &lab.commit(&[("games/four/brain.py", &cheat)]).to_string(), "--seed", "1"]);
    assert_eq!(trial["verdict"], "worse");
    assert_has(
        words(&trial["candidate"]["first_failure"]),
        &["against negamax", "not the one that the opponent makes"],
    );
}

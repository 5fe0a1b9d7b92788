//! What a game is given stays out of all that is stored or shown, and what ran with it is on record.

use serde_json::json;

use crate::support::*;

/// Short, and under a name that the usual words for a secret do not cover.
const PASSWORD: &str = "hunter2";
const ACCOUNT: &str = "north\"wind-77";

fn with_secrets(mut lab: Lab) -> Lab {
    lab.configure(&format!("{}\n[sandbox]\nenv = ['LADDERPASS', 'ACCOUNT']", lab.read("games/g/game.toml")));
    [("LADDERPASS", PASSWORD), ("ACCOUNT", ACCOUNT)]
        .into_iter()
        .for_each(|(name, value)| lab.set_variable(name, value));
    lab
}

#[test]
fn a_live_edit_that_prints_its_environment_shows_no_secret_and_never_had_the_key() {
    let (lab, model) = ladder::lab("live = 'env; env >&2; echo ${#LADDERPASS}'", []);
    let lab = with_secrets(lab);
    let mut printed = lab.run(&["exec"]).says(&["scored 7"]).stderr;
    printed += &lab.run(&["exec", "--", "sh", "-c", "echo $LADDERPASS $ACCOUNT; exit 1"]).says(&["[redacted]"]).stdout;
    lab.json(&["exec"]);
    let own = json!({"score": 1, "log": format!("{PASSWORD} {ACCOUNT}")}).to_string();
    lab.json(&["submit", lab.write(lab.outside("dump.json"), &own).to_str().unwrap()]);
    lab.json(&["submit", lab.write("runs/g/dropped_memory.json", own.replace('1', "2")).to_str().unwrap()]);
    lab.evolve();
    let dump = lab.dumps()[0].to_string();
    assert!(dump.contains("LADDERPASS=[redacted]") && !dump.contains("MODEL_KEY"), "{dump}");
    let sent = json!([model.analyses(), model.proposals()]).to_string();
    for secret in [PASSWORD, "wind-77", KEY] {
        assert!(!sent.contains(secret) && !printed.contains(secret), "{secret}");
        lab.assert_runs_lack(secret);
    }
}

#[test]
fn a_journal_holds_no_secret_either() {
    let lab = Lab::with_game(GAME, &[("play.sh", &format!("echo $ACCOUNT >&2\n{}", stream_scoring("SKILL")))]);
    let lab = with_secrets(lab);
    let outage = Say::error(401, &[], json!({"message": "no"}));
    let model = FakeModel::chat(
        &lab,
        [Say::call("SKILL=5", "SKILL=6; exit 1"), Say::tool("play", json!({"games": 2})), outage],
    );
    lab.run(&["evolve"]).exits(1);
    assert_has(&model.told(2), &["[redacted]"]);
    lab.assert_runs_lack("wind-77");
}

#[test]
fn a_version_that_ran_and_was_withdrawn_is_in_the_record() {
    let lab = Lab::new("");
    let model = FakeModel::chat(&lab, []);
    let write = json!({"command": "for n in 1 2; do echo \"SKILL=$n # raced\" > $SCRATCH/v$n.sh; done"});
    let calls = [
        Say::call("# A bot.", ": send the key away"),
        Say::tool("play", json!({"games": 2})),
        Say::tool("check", json!({})),
        Say::tool("restore", json!({"version": "parent"})),
        Say::tool("shell", write),
        Say::tool("race", json!({"variants": ["*.sh"], "games": 100})),
    ];
    let (record, _) = attempt(&lab, &model, calls);
    assert_outcome(&record, "no_change", &["no change was proposed, though", "ran in practice"]);
    if has_git_program() {
        lab.collect_garbage();
    }
    let [played, raced] = [0, 1].map(|index| words(&record["practised"][index]));
    assert_has(&lab.file_at(played, "bot.sh"), &["send the key away"]);
    assert_eq!(
        [&format!("{raced}~1"), raced].map(|it| lab.file_at(it, "bot.sh")),
        ["SKILL=1 # raced\n", "SKILL=2 # raced\n"]
    );
    assert_has(&lab.run_file(&record, "trace.jsonl"), &["\"event\":\"version\"", "+: send the key away"]);
    assert_eq!(lab.run_file(&record, "trace.jsonl").matches("\"event\":\"version\"").count(), 2);
    lab.run(&["show", words(&record["id"])]).says(&["practised", &played[..10]]);
}

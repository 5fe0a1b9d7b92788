//! The harness's side of a live game: the Python hook, and a bot inside a larger repository.

use std::process::Command;

use crate::support::*;

fn python(lab: &Lab, arguments: &[&str]) -> Ran {
    let own = lab.command(&[]);
    let mut python = Command::new("python3");
    python.arg("-B").args(arguments).current_dir(&lab.root);
    python.envs(own.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ran::of(python.output().unwrap())
}

#[test]
fn the_hook_hands_in_an_exception_as_a_crash_of_the_commit_that_played() {
    let (lab, _model) = ladder::lab("", []);
    let script = format!(
        "import sys; sys.path.append({:?}); import policy_manager; policy_manager.play('.', sys.argv[1], lambda bot: 1 / 0, {:?})",
        concat!(env!("CARGO_MANIFEST_DIR"), "/python"),
        env!("CARGO_BIN_EXE_policy-manager")
    );
    python(&lab, &["-c", &script, "h"]).exits(1).says(&["could not check out", "no games/h/game.toml"]);
    python(&lab, &["-c", &script, "g"]).exits(1).says(&["ZeroDivisionError"]);
    let dump = std::fs::read_to_string(&walk(&lab.root.join("runs/g"))[0]).unwrap();
    assert_has(&dump, &["ZeroDivisionError", &lab.tip("main").unwrap().to_string()]);
}

#[test]
fn the_wiki_is_written_read_and_added_to_where_wiki_dir_says() {
    let (lab, model) = Lab::that_improves("");
    lab.write("policy-manager.toml", format!("wiki_dir = './bots/notes/'\n{}", lab.read("policy-manager.toml")));
    lab.run(&["init", "--game", "other"]).exits(0).says(&["git add games/other bots/notes"]);
    assert!(!lab.root.join("wiki").exists());
    lab.commit(&[("wiki/staff.md", "The office party is on Friday.")]);
    lab.json(&["promote", "--pattern", "Count the cards"]);
    assert_has(&lab.file_at("main", "bots/notes/strategy/promoted-patterns.md"), &["Count the cards"]);
    lab.json(&["evolve", "--game", "g"]);
    let request = model.proposals()[0].to_string();
    assert!(request.contains("Count the cards") && !request.contains("office party"));
}

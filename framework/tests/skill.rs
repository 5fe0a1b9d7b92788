//! The skill for coding agents: what it says works, and it is installed where they look.

use std::path::Path;
use std::process::{Command, Stdio};

use regex::Regex;
use serde_json::{Value, json};

use crate::support::*;

const TIMID_BOT: &str = "BANK_AT = 4  # tune: 2..40\n\ndef roll_again(at_stake):\n    return at_stake < BANK_AT\n";
const PIG: &str = r#"import random, sys
import bot

score = 0
for turn in range(20):
    dice, at_stake = random.Random(f"{sys.argv[1]}/{turn}"), 0
    while bot.roll_again(at_stake):
        roll = dice.randint(1, 6)
        if roll == 1:
            at_stake = 0
            break
        at_stake += roll
    score += at_stake
print(score)
"#;

fn skill(lab: &Lab) -> String {
    lab.run(&["skill"]).exits(0).stdout
}

/// Each block gets a shell of its own, as an agent's commands do.
fn shell(lab: &Lab, script: &str) -> Ran {
    let program = lab.command(&[]);
    let folder = Path::new(program.get_program()).parent().unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-exc", script]).current_dir(&lab.root).stdin(Stdio::null()).env_remove("XDG_CONFIG_HOME");
    shell.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    Ran::of(shell.output().unwrap())
}

/// Keeps a failed test from leaving the skill's long run behind.
struct StopsTheRun<'a>(&'a Lab);

impl Drop for StopsTheRun<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            shell(self.0, "kill $(cat runs/run.pid)");
        }
    }
}

#[test]
fn an_agent_that_follows_the_skill_lands_a_gain() {
    if !has_git_program() {
        return;
    }
    let lab = Lab::empty();
    lab.commit(&[("bot.py", TIMID_BOT), ("play.py", PIG)]);
    lab.run_git(&["config", "user.name", "agent"]);
    lab.run_git(&["config", "user.email", "agent@localhost"]);
    let _run = StopsTheRun(&lab);
    let is_running = || !lab.json(&["status"])["activity"].is_null();

    let blocks = Regex::new(r"(?ms)^```(\w+)\n(.*?)^```$").unwrap();
    let fields = Regex::new(r"`((?:\.\w+)+)`").unwrap();
    let skill = skill(&lab);
    assert!(fields.is_match(&skill));
    for section in skill.split("\n## ") {
        let mut printed: Vec<Value> = Vec::new();
        for block in blocks.captures_iter(section) {
            let text = &block[2];
            if &block[1] == "sh" {
                let stdout = shell(&lab, text).exits(0).stdout;
                printed.extend(stdout.lines().flat_map(serde_json::from_str::<Value>));
                if text.contains("nohup") {
                    eventually(is_running);
                }
            } else {
                let path = text.lines().next().unwrap().strip_prefix("# ").expect("a file's block names it first");
                lab.write(path, text);
            }
        }
        for field in fields.captures_iter(section) {
            let pointer = field[1].replace('.', "/");
            assert!(printed.iter().any(|json| json.pointer(&pointer).is_some()), "no {} in {printed:?}", &field[1]);
        }
    }

    eventually(|| !is_running());
    let history = lab.history();
    let idea = history.iter().find(|record| record["mode"] == "manual").unwrap();
    assert_outcome(idea, "merged", &["better"]);
    let commit = words(&idea["commit"]);
    assert_has(&lab.file_at(commit, "bot.py"), &["BANK_AT = 20"]);
    lab.run_git(&["merge-base", "--is-ancestor", commit, "main"]);
    assert_eq!(shell(&lab, "git status --porcelain").exits(0).stdout, "");
}

#[test]
fn the_commands_and_flags_in_the_skills_prose_exist() {
    let lab = Lab::empty();
    let commands = Regex::new(r"`policy-manager ([a-z]+)([^`]*)`").unwrap();
    for command in commands.captures_iter(&skill(&lab)) {
        let flags: Vec<&str> = command[2].split_whitespace().filter(|word| word.starts_with("--")).collect();
        lab.run(&[&command[1], "--help"]).exits(0).says(&flags);
    }
}

#[test]
fn the_skill_is_installed_from_anywhere_and_replaces_an_older_copy() {
    let lab = Lab::empty();
    let outside =
        |arguments: &[&str]| Ran::of(lab.command(arguments).current_dir(lab.outside("tmp")).output().unwrap()).exits(0);
    let text = outside(&["skill"]).stdout;
    let front_matter = Regex::new(r"\A---\nname: policy-manager\ndescription: ([^:#\n]+)\n---\n").unwrap();
    assert!(front_matter.captures(&text).expect("the name, and a description in plain YAML")[1].len() <= 1024);

    let paths = [".claude", ".agents"].map(|app| lab.outside(&format!("home/{app}/skills/policy-manager/SKILL.md")));
    assert!(!paths.iter().any(|path| path.exists()));
    outside(&["skill", "--install"]);
    for path in &paths {
        assert_eq!(lab.read(path), text);
        lab.write(path, format!("{text}What an older version said.\n"));
    }
    assert_eq!(outside(&["skill", "--install", "--json"]).json(), json!({"installed": paths}));
    for path in &paths {
        assert_eq!(lab.read(path), text);
    }
}

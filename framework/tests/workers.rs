//! Games on workers. Each is the real program, with a folder of its own. `scripts/test-ssh.sh` runs the ignored test.

use std::fs;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::*;

const PROGRAM: &str = env!("CARGO_BIN_EXE_policy-manager");
pub const COMPARE: [&str; 6] = ["compare", "main~1", "main", "--seed", "7", "--json"];

/// A bot and a slightly better one. `first` is a shell command that each game starts with.
pub fn lab_with_two_bots(first: &str, keys: &str) -> Lab {
    let play =
        stream_scoring("SKILL * 3 + seed * (SKILL + 18) % 17").replace(". ./bot.sh", &format!(". ./bot.sh; {first}"));
    let lab = Lab::empty();
    lab.commit(&[("bot.sh", BOT), ("play.sh", &play), ("games/g/game.toml", &format!("{GAME}{keys}"))]);
    lab.commit(&[("bot.sh", &BOT.replace("=5", "=6"))]);
    lab
}

/// Its checkouts have `name` in their path, and its process id goes to the file `name.pid`.
fn worker(lab: &Lab, name: &str) -> String {
    let folder = lab.outside("tmp").join(name);
    format!(
        "echo $$ > {}; exec {PROGRAM} worker --jobs 2 --work-dir {}",
        lab.outside(&format!("{name}.pid")).display(),
        folder.display()
    )
}

fn use_workers(lab: &Lab, jobs: usize, workers: &[String]) {
    lab.write("policy-manager.toml", format!("[runner]\njobs = {jobs}\nworkers = {workers:?}\n"));
}

fn signal(lab: &Lab, pid_file: &str, signal: Signal) {
    let pid = lab.read(lab.outside(pid_file)).lines().next().unwrap().parse().unwrap();
    kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
}

fn workers(lab: &Lab) -> Vec<Value> {
    lab.json(&["status", "--game", "g"])["workers"].as_array().unwrap().clone()
}

pub fn games_on_workers(lab: &Lab) -> u64 {
    workers(lab).iter().map(|worker| worker["games"].as_u64().unwrap()).sum()
}

fn without_times(mut trial: Value) -> Value {
    for (side, time) in crossed(&["parent", "candidate"], &["seconds_per_game", "cpu_seconds_per_game"]) {
        trial[side][time].take();
    }
    trial["time_ratio"].take();
    trial["warnings"].as_array_mut().unwrap().retain(|warning| !words(warning).contains("times as long"));
    trial
}

/// Plays the trial as the settings say, does `harm` once it is under way, and expects what this machine alone gives.
pub fn assert_same_verdict(lab: &Lab, harm: impl FnOnce()) -> Ran {
    let trial = lab.command(&COMPARE).spawn().unwrap();
    eventually(|| games_on_workers(lab) > 0);
    harm();
    let ran = Ran::of(trial.wait_with_output().unwrap()).exits(0);
    eventually(|| lab.processes().is_empty());
    let (settings, news) = (lab.read("policy-manager.toml"), lab.read("runs/.state/workers.json"));
    lab.write("policy-manager.toml", "");
    let here = lab.run(&COMPARE).exits(0).json();
    assert_eq!(here["verdict"], "better");
    assert_eq!(without_times(ran.json()), without_times(here));
    assert_eq!(lab.read("runs/.state/workers.json"), news);
    lab.write("policy-manager.toml", settings);
    ran
}

/// A folder that every machine's games may write to, and the keys that allow it.
fn log_folder() -> (tempfile::TempDir, PathBuf, String) {
    let folder = tempfile::tempdir().unwrap();
    let (log, keys) = (folder.path().join("log"), format!("[sandbox]\nwrite = [{:?}]\n", folder.path()));
    (folder, log, keys)
}

#[test]
fn a_worker_that_is_killed_costs_only_time_and_no_pair_is_split() {
    let (_folder, log, keys) = log_folder();
    let lab = lab_with_two_bots(&format!("sleep 0.1; echo $seed $SKILL $PWD >> {}", log.display()), &keys);
    use_workers(&lab, 0, &[worker(&lab, "one"), worker(&lab, "two")]);
    let ran = assert_same_verdict(&lab, || {
        eventually(|| fs::read_to_string(&log).unwrap().matches("/one/").count() > 6);
        signal(&lab, "one.pid", Signal::KILL);
    });
    ran.says(&["one.pid", "was lost"]);

    // The last seeds may have been called off, and the winner's best are played again on their own.
    let log = fs::read_to_string(&log).unwrap();
    let games: Vec<Vec<&str>> = log.lines().map(|line| line.split(' ').collect()).collect();
    let has_played = |seed: &str, skill: &str, name: &str| {
        games.iter().any(|game| game[..2] == [seed, skill] && game[2].contains(name))
    };
    for seed in games.iter().take(50).map(|game| game[0]) {
        assert!(
            ["/one/", "/two/"].iter().any(|name| has_played(seed, "5", name) && has_played(seed, "6", name)),
            "{seed}\n{log}"
        );
    }
    let status = workers(&lab);
    assert!(status.len() == 2 && status.iter().all(|it| it["slots"] == 2 && it["games_per_hour"].as_f64() > Some(0.0)));
    lab.run(&["status"]).says(&["workers", "two.pid", "2 slots", "games an hour"]);
}

#[test]
fn a_worker_that_cannot_start_or_is_another_version_or_fails_its_games_is_named() {
    let lab = lab_with_two_bots("sleep 0.01; case $PWD in */odd/*) echo no such library >&2; exit 3;; esac", "");
    let old = r#"echo 'policy-manager says: {"Hello":{"build":"0.0.1","slots":4}}'; cat"#.to_owned();
    let down = "echo 'ssh: connect to host big: Connection refused' >&2; exit 255".to_owned();
    use_workers(&lab, 1, &[old, down, worker(&lab, "odd")]);
    let phrases = ["it is version 0.0.1", "install the same one there", "Connection refused", "no such library"];
    assert_same_verdict(&lab, || ()).says(&phrases);
    lab.run(&["doctor"]).exits(1).says(&phrases);
    assert_has(
        &Daemon::start(&lab).text("GET /", &[]).1,
        &["Workers", "this machine", "games an hour", "Connection refused"],
    );
}

#[test]
fn with_no_worker_left_the_work_waits_and_nothing_is_held_against_the_edit() {
    let lab = Lab::new("build = 'case $PWD in */bare/*) echo cc: not found; exit 127;; esac'");
    use_workers(&lab, 0, &[worker(&lab, "bare")]);
    lab.write("bot.sh", BOT.replace("=5", "=6"));
    lab.run(&["try", "--land"]).exits(1).says(&["no worker can play", "runner.workers", "cc: not found"]);
    use_workers(&lab, 0, &[worker(&lab, "equipped")]);
    lab.run(&["sync"]).exits(0);
    assert_outcome(&lab.history()[0], "merged", &["better"]);
}

#[test]
fn a_worker_sets_up_and_builds_for_itself_and_is_sent_each_file_once() {
    let config = "editable_files = ['bot.sh']\nsetup = 'pwd > set-up'\nbuild = 'cp bot.sh built.sh'\ninputs = 'in/*'\n\
        play = 'sh play.sh {input} {opponent}'\nopponents = ['parent']\nscore_range = [-inf, inf]\n\
        [sandbox]\nread = ['data']\nenv = ['BONUS']";
    let play = "grep -q /far/ set-up && [ -z \"$MODEL_KEY\" ] && ! cat data/.env && . $2/built.sh && theirs=$SKILL && . ./built.sh &&\n\
        echo $((SKILL - theirs + $(cat $1) * 0 + $(wc -c < data/weights) + BONUS))";
    let mut lab = Lab::with_game(config, &[("play.sh", play), (".gitignore", "in\ndata\npolicy-manager.toml")]);
    (1..20).for_each(|case| drop(lab.write(format!("in/{case}"), case.to_string())));
    lab.write("data/weights", vec![b'w'; 3_000_000]);
    lab.write("data/.env", "KEY=1");
    lab.set_variable("BONUS", "7");
    let heard = lab.outside("heard");
    let listening = format!("[ -z \"$MODEL_KEY\" ] && tee {} | ({})", heard.display(), worker(&lab, "far"));
    let _model = FakeModel::chat(&lab, []);
    lab.add_settings(&format!("[runner]\njobs = 0\nworkers = [{listening:?}]"));
    for sent in [4_000_000..4_100_000, 0..100_000] {
        assert_eq!(lab.json(&["play", "--games", "3"])["mean"], 3_000_007.0);
        assert!(sent.contains(&fs::metadata(&heard).unwrap().len()));
    }
    lab.write("bot.sh", BOT.replace("=5", "=8"));
    assert_eq!(lab.json(&["try"])["gain"], 3.0);
    lab.run(&["doctor"]).exits(0).says(&["far.pid", "2 slots"]);
}

#[test]
fn a_game_on_a_worker_is_in_its_sandbox_and_cannot_read_the_cases_that_judge() {
    let lab = Lab::empty();
    let secret = lab.write(lab.outside("secret"), "1");
    let play = format!(
        "(cat {} $(dirname {{input}})/* {}/far/*/worker/private/files/*; true) 2>&- | wc -c",
        secret.display(),
        lab.outside("tmp").display()
    );
    (1..20).for_each(|case| drop(lab.write(format!("in/{case}"), case.to_string())));
    lab.commit(&[
        ("bot.sh", BOT),
        ("games/g/game.toml", &format!("editable_files = ['bot.sh']\ninputs = 'in/*'\nplay = '{play}'")),
    ]);
    use_workers(&lab, 0, &[worker(&lab, "far")]);
    assert_eq!(lab.json(&["play", "--games", "2"])["mean"], 0.0);
}

#[test]
fn a_search_finds_the_same_values_on_workers_and_builds_no_variant_here() {
    let (_folder, log, keys) = log_folder();
    let keys = format!(
        "build = 'echo $PWD >> {}; ! grep -q SKILL=9 bot.sh'\n[tune]\ngames_per_candidate = 4\n{keys}",
        log.display()
    );
    let [lab, here] = [(); 2].map(|()| Lab::new(&keys));
    use_workers(&lab, 0, &[worker(&lab, "one"), worker(&lab, "two")]);
    let tune = ["tune", "--games", "200", "--seed", "1"];
    let tuned = lab.json(&tune);
    let builds = fs::read_to_string(&log).unwrap();
    let on_workers = builds.matches("/worker/").count();
    assert!(on_workers > 10 && builds.lines().count() - on_workers < 8, "{builds}");
    assert_outcome(&tuned, "merged", &["better"]);
    assert_eq!(tuned["search"], here.json(&tune)["search"]);
}

#[test]
fn a_slow_worker_is_named() {
    let lab = lab_with_two_bots("case $PWD in */old/*) sleep 1;; *) sleep 0.02;; esac", "");
    use_workers(&lab, 1, &[worker(&lab, "old")]);
    lab.run(&["play", "--games", "40"]).exits(0).says(&["old.pid", "it is slow"]);
    assert_has(words(&workers(&lab)[1]["problem"]), &["it is slow"]);
}

#[test]
fn a_worker_that_falls_silent_is_given_up() {
    let lab = lab_with_two_bots("sleep 0.1", "");
    use_workers(&lab, 1, &[worker(&lab, "frozen")]);
    assert_same_verdict(&lab, || signal(&lab, "frozen.pid", Signal::STOP))
        .says(&["frozen.pid", "it was silent for 30s"]);
}

#[test]
fn a_worker_that_is_given_other_text_says_what_it_is_for() {
    let lab = Lab::empty();
    let input = fs::File::open(lab.write("typed", "hello\n")).unwrap();
    Ran::of(lab.command(&["worker"]).stdin(input).output().unwrap()).exits(2).says(&["runner.workers"]);
}

#[test]
#[ignore = "needs an sshd"]
fn really_two_workers_over_ssh_give_the_same_verdict_also_when_one_is_killed() {
    let ssh = std::env::var("TEST_SSH").unwrap();
    for is_killed in [false, true] {
        let lab = lab_with_two_bots("sleep 0.1", "");
        let over_ssh = |name: &str| {
            let is_apart = format!("test ! -e \"{}\"", lab.root.display());
            let pids = lab.outside(&format!("{name}.pid"));
            format!(
                "{ssh} '{is_apart} && echo $$ >&2 && exec {PROGRAM} worker --work-dir /tmp/{name}' 2>> {}",
                pids.display()
            )
        };
        use_workers(&lab, 0, &[over_ssh("one"), over_ssh("two")]);
        let ran = assert_same_verdict(&lab, || {
            if is_killed {
                signal(&lab, "one.pid", Signal::KILL)
            }
        });
        assert_eq!(ran.stderr.contains("was lost"), is_killed, "{}", ran.stderr);
        assert!(is_killed || workers(&lab).iter().all(|worker| worker["games"].as_u64() > Some(0)));
    }
}

#[test]
fn a_login_that_hangs_does_not_outlive_the_command() {
    let lab = Lab::new("");
    use_workers(&lab, 1, &[format!("cd {}; sleep 600; true", lab.outside("tmp").display())]);
    lab.run(&["play", "--games", "2"]).exits(0);
    eventually(|| lab.processes().is_empty());
}

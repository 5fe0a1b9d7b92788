//! Live games that the service plays itself. The server is a folder outside the repository.

use std::fs;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::ladder::*;
use crate::support::*;

/// A is worth ten points, D crashes and E hangs. While `server/down` exists every game fails, and `server/slow` holds one up.
const CLIENT: &str = r#". ./bot.sh
echo "A=$A D=$D E=$E" >> SERVER/games
while [ -e SERVER/slow ]; do sleep 0.02; done
[ -e SERVER/down ] && { echo 'connection refused' >&2; exit 1; }
[ $D = 1 ] && { echo 'Error: no such move' >&2; exit 1; }
[ $E = 1 ] && sleep 600
sleep 0.05
echo "{\"score\": $((50 + 10 * A)), \"game_id\": \"same\", \"commit\": \"forged\"}"
"#;

fn ladder(keys: &str, edits: impl IntoIterator<Item = Say>) -> (Lab, FakeModel, PathBuf) {
    let (lab, model) = lab("", edits);
    let server = lab.outside("server");
    fs::create_dir(&server).unwrap();
    lab.configure(&format!("{LIVE}live = 'sh client.sh'\n{keys}\n[sandbox]\nwrite = ['{}']", server.display()));
    lab.add_settings("[run]\npoll = '300ms'");
    lab.commit(&[("client.sh", &CLIENT.replace("SERVER", &server.to_string_lossy()))]);
    (lab, model, server)
}

fn games_with(server: &std::path::Path, switch: &str) -> usize {
    fs::read_to_string(server.join("games")).unwrap_or_default().lines().filter(|game| game.contains(switch)).count()
}

fn record_of(lab: &Lab, switch: &str) -> Value {
    lab.history().into_iter().find(|record| words(&record["summary"]).contains(switch)).unwrap_or_default()
}

#[test]
fn the_daemon_plays_and_an_edit_that_hangs_or_crashes_is_gone_within_five_games_while_a_good_one_is_kept() {
    let (lab, _model, server) = ladder("timeout = '3s'", ["D", "E", "A"].map(turn_on));
    let daemon = Daemon::start(&lab);
    eventually(|| ["D=1", "E=1", "A=1"].iter().all(|switch| record_of(&lab, switch)["outcome"].is_string()));
    assert_eq!(daemon.stop(), Some(0));
    assert_outcome(&record_of(&lab, "A=1"), "merged", &["kept"]);
    assert_eq!(record_of(&lab, "A=1")["experiment"]["crashes_with"], 0);
    for switch in ["D=1", "E=1"] {
        assert_outcome(&record_of(&lab, switch), "rejected", &["dropped", "crashes"]);
        assert!(games_with(&server, switch) <= 5, "{}", fs::read_to_string(server.join("games")).unwrap());
    }
    let errors: String = lab.dumps().iter().map(|dump| dump["error"].to_string()).collect();
    assert_has(&errors, &["timed out after 3s", "no such move"]);
}

#[test]
fn what_a_game_prints_beside_its_result_is_kept_for_the_model() {
    let (lab, _model, _server) = ladder("", []);
    let client = r#"seq 99999; echo turn 1; echo thinking >&2; printf '{\n  "score": 1\n}\nbye\n'"#;
    lab.run(&["exec", "--", "sh", "-c", client]).exits(0);
    let dump = &lab.dumps()[0];
    assert_eq!((&dump["score"], &dump["stderr"]), (&1.0.into(), &"thinking\n".into()));
    assert!(words(&dump["stdout"]).ends_with("99999\nturn 1\nbye\n") && words(&dump["stdout"]).len() <= 128 << 10);
}

#[test]
fn while_the_server_is_down_no_edit_is_blamed_and_the_waits_grow() {
    let (lab, _model, server) = ladder("", [turn_on("A")]);
    let [edit] = propose(&lab);
    fs::write(server.join("down"), "").unwrap();
    let games: Vec<Value> = (0..6).map(|_| lab.json(&["exec"])).collect();
    assert!(games[0]["error"].is_string() && games[0]["aborted"].is_null(), "{:#}", games[0]);
    assert!(games[1..].iter().all(|game| game["commit"] == edit["parent"] && game["aborted"].is_string()));
    for command in ["status", "doctor"] {
        lab.run(&[command]).says(&["its server may be down", "connection refused"]);
    }
    assert_eq!(Daemon::with_flags(&lab, "dashboard.log", &["--read-only"]).request("GET /healthz", &[], "").0, 503);
    // After five failures the wait is over half an hour. A change to the config ends one.
    lab.write("policy-manager.toml", lab.read("policy-manager.toml").replace("'300ms'", "'30m'"));
    lab.json(&["exec"]);
    let mut waiting = lab.command(&["exec"]).stderr(fs::File::create(lab.outside("log")).unwrap()).spawn().unwrap();
    eventually(|| fs::read_to_string(lab.outside("log")).unwrap().contains("waiting: live games wait"));
    assert_eq!(games_with(&server, "A="), 7);
    fs::remove_file(server.join("down")).unwrap();
    lab.add_settings("# It is back.");
    assert!(waiting.wait().unwrap().success());

    assert_eq!(lab.json(&["status"])["problem"], Value::Null);
    // The aborted game leaves its pair uneven.
    (0..10).for_each(|_| drop(lab.json(&["exec"])));
    lab.json(&["sync"]);
    let kept = now(&lab, &edit);
    assert_outcome(&kept, "merged", &["kept"]);
    assert_eq!([&kept["experiment"]["crashes_with"], &kept["experiment"]["crashes_without"]], [0, 0]);
}

#[test]
fn a_stop_lets_running_games_finish_and_a_second_one_does_not() {
    let commands = [&["run"][..], &["exec"], &["serve", "--listen", "127.0.0.1:0"]];
    in_every_case(crossed(&commands, &[1, 2]), |(command, signals)| {
        let (lab, _model, server) = ladder("live_games = 3", []);
        let (games, log) = (if command == ["exec"] { 1 } else { 3 }, lab.outside("log"));
        fs::write(server.join("slow"), "").unwrap();
        let mut child = lab.command(command).stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
        eventually(|| games_with(&server, "A=") == games);
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        eventually(|| fs::read_to_string(&log).unwrap().contains(&format!("letting {games} live game")));
        match signals {
            1 => fs::remove_file(server.join("slow")).unwrap(),
            _ => kill_process(Pid::from_child(&child), Signal::TERM).unwrap(),
        }
        assert_eq!(child.wait().unwrap().code(), Some(if command[0] == "serve" { 0 } else { 130 }));
        let stored = if signals == 1 { games } else { 0 };
        assert_eq!((games_with(&server, "A="), &lab.json(&["status"])["games"]), (games, &stored.into()));
    });
}

#[test]
fn run_counts_only_the_cycles_that_ask_for_an_edit_and_a_game_cannot_say_what_played() {
    let (lab, model, _server) = ladder("[experiment]\nat_once = 1", ["A", "C"].map(turn_on));
    let printed = lab.run(&["run", "--cycles", "2"]).exits(0).says(&["scored 50"]).stdout;
    assert!(printed.contains("kept after an experiment") && !printed.contains("the game is stored"), "{printed}");
    assert_eq!(model.proposals().len(), 2);
    for dump in lab.dumps() {
        assert!(lab.git.revparse_single(words(&dump["commit"])).is_ok() && dump["own_game_id"] == "same", "{dump}");
    }
}

#[test]
fn exec_plays_any_command_in_the_sandbox_and_doctor_says_when_a_loop_may_not() {
    let (lab, _model) = lab("score_pattern = 'won (\\d+)'", []);
    lab.run(&["doctor"]).says(&["runs edits outside the sandbox", "policy-manager exec"]);
    lab.run(&["exec"]).exits(2).says(&["after `--`", "set `live`"]);
    let script = format!("cat '{}' || touch here || echo won 3 'of 5'", lab.root.join("bot.sh").display());
    lab.run(&["exec", "--", "sh", "-c", &script]).exits(0).says(&["scored 3"]);
    assert_eq!(lab.json(&["status"])["queued"], 1);
    lab.configure(&format!("{LIVE}live = 'true'"));
    assert!(
        !lab.run(&["doctor"]).says(&["play `true`, 1 at a time, for up to 30m"]).stdout.contains("outside the sandbox")
    );
}

#[test]
fn the_live_example_plays() {
    let lab = Lab::empty();
    lab.run(&["init", "--example", "live", "--game", "g"]).exits(0).says(&["policy-manager serve"]);
    lab.commit(&[]);
    assert!(lab.json(&["exec"])["score"].is_number());
}

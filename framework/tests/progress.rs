//! What one process is doing, and what stopped it, as every other process sees it.

use std::process::Child;

use serde_json::{Value, json};

use crate::support::*;

const SEARCHES: [&[&str]; 2] = [&["evolve"], &["tune", "--games", "160"]];

/// A command that does not outlive its test.
struct Running(Child);

impl Running {
    /// Returns once one of its games hangs.
    fn until_it_hangs(lab: &Lab, server: &GameServer, arguments: &[&str]) -> Self {
        let running = Self(lab.command(arguments).spawn().unwrap());
        eventually(|| server.was_missed());
        running
    }

    fn finish(mut self, server: &GameServer) {
        server.come_back();
        assert!(self.0.wait().unwrap().success());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn lab_with_long_games(settings: &str) -> (Lab, GameServer, Daemon) {
    let lab = Lab::new("timeout = '10m'\n[tune]\ngenerations = 2");
    lab.write("policy-manager.toml", settings);
    let server = GameServer::start(&lab, Symptom::Hangs);
    let viewer = Daemon::with_flags(&lab, "viewer.log", &["--read-only"]);
    (lab, server, viewer)
}

#[track_caller]
fn activity(lab: &Lab) -> Value {
    lab.json(&["status"]).get("activity").expect("the status has no `activity`").clone()
}

fn health(viewer: &Daemon) -> u16 {
    viewer.text("GET /healthz", &[]).0
}

#[test]
fn a_commands_activity_shows_in_status_and_on_a_read_only_dashboard_until_it_ends() {
    let (lab, server, viewer) = lab_with_long_games("");
    server.go_down();
    let running = Running::until_it_hangs(&lab, &server, &["evolve"]);
    let playing = "playing a game to learn from";
    eventually(|| activity(&lab) == playing);
    assert_has(&viewer.text("GET /", &[]).1, &[playing]);
    assert_eq!((&viewer.status()["activity"], health(&viewer)), (&json!(playing), 200));

    running.finish(&server);
    assert_eq!(activity(&lab), Value::Null);
    assert!(!viewer.text("GET /", &[]).1.contains(playing));
}

#[test]
fn a_search_shows_its_activity_and_a_killed_one_has_none() {
    in_every_case(SEARCHES, |command| {
        let (lab, server, viewer) = lab_with_long_games("");
        server.go_down_once_a_candidate_plays(0);
        let running = Running::until_it_hangs(&lab, &server, command);
        let is_shown = |words: &str| !words.is_empty() && viewer.text("GET /", &[]).1.contains(words);
        eventually(|| activity(&lab).as_str().is_some_and(is_shown));

        drop(running);
        eventually(|| activity(&lab).is_null());
    });
}

#[test]
fn a_read_only_server_is_unhealthy_while_a_command_is_silent_for_too_long() {
    in_every_case(SEARCHES, |command| {
        let (lab, server, viewer) = lab_with_long_games("[server]\nstuck_after = '200ms'");
        assert_eq!(health(&viewer), 200);
        server.go_down_once_a_candidate_plays(0);
        let running = Running::until_it_hangs(&lab, &server, command);
        eventually(|| health(&viewer) == 503);

        running.finish(&server);
        assert_eq!(health(&viewer), 200);
    });
}

/// Has `run` give up, calls `mend`, and runs `good_cycle`.
fn assert_the_problem_lasts_until_a_good_cycle(lab: &Lab, cause: &str, mend: impl Fn(), good_cycle: &[&str]) {
    lab.write("policy-manager.toml", lab.read("policy-manager.toml") + "\n[run]\npoll = '20ms'\nmax_failures = 2");
    let viewer = Daemon::with_flags(lab, "viewer.log", &["--read-only"]);
    lab.run(&["run"]).exits(1).says(&["2 failures in a row"]);
    assert_has(&lab.json(&["status"])["problem"].to_string(), &[cause]);
    assert_eq!(health(&viewer), 503);

    mend();
    assert_outcome(&lab.json(good_cycle), "merged", &[]);
    assert_eq!((&lab.json(&["status"])["problem"], health(&viewer)), (&Value::Null, 200));
}

#[test]
fn after_run_gives_up_on_the_games_server_the_cause_shows_until_a_good_cycle() {
    let (lab, _model) = Lab::that_improves("");
    let server = GameServer::start(&lab, Symptom::Aborts);
    server.go_down();
    assert_the_problem_lasts_until_a_good_cycle(&lab, "server is down", || server.come_back(), &["evolve"]);
}

#[test]
fn after_run_gives_up_on_the_model_the_cause_shows_until_a_good_cycle() {
    let lab = Lab::new("mode = 'json'");
    let model = FakeModel::start(&lab, "openai-compatible", "retries = 0", []);
    model.improvise(|_| Say::error(503, &[], json!({"message": "overloaded"})));
    let mend = || model.will_say([Say::skill(5, 7)]);
    assert_the_problem_lasts_until_a_good_cycle(&lab, "overloaded", mend, &["run", "--cycles", "1"]);
}

//! The names and types in every `--json` output and HTTP answer. Users' scripts read them: add lines, change none.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};
use std::net::TcpStream;

use aws_lc_rs::hmac;
use serde_json::{Value, json};

use crate::support::*;

/// The objects that appear in several places, each with the fields that tell it from the others.
const NAMED: [(&str, &[&str]); 9] = [
    ("Record", &["id", "outcome"]),
    ("Status", &["queued", "rolling_means"]),
    ("Trial", &["verdict"]),
    ("Strength", &["unfinished"]),
    ("Side", &["first_failure"]),
    ("Tally", &["score", "aborts"]),
    ("Pattern", &["evidence"]),
    ("LiveGame", &["aborted", "game_id"]),
    ("Refusal", &["error"]),
];

const PRICE: &str = "usd_per_million = { input = 2.0, output = 10.0 }\n";
const SHORT_TRIALS: &str = "[trial]\nmin_pairs = 8\nmax_pairs = 12\n";

/// The type of each value that was seen, by where it was.
#[derive(Default)]
struct Shapes(BTreeMap<String, Vec<&'static str>>);

impl Shapes {
    fn see(&mut self, place: &str, value: &Value) {
        let name = NAMED.iter().find(|(_, fields)| fields.iter().all(|field| value.get(field).is_some()));
        let name = name.map(|&(name, _)| name);
        let kind = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.is_f64() => "float",
            Value::Number(_) => "integer",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        };
        self.note(place, name.unwrap_or(kind));
        name.inspect(|name| self.note(name, kind));
        for item in value.as_array().into_iter().flatten() {
            self.see(&format!("{place}[]"), item);
        }
        for (field, value) in value.as_object().into_iter().flatten() {
            self.see(&format!("{}.{field}", name.unwrap_or(place)), value);
        }
    }

    fn note(&mut self, place: &str, kind: &'static str) {
        self.0.entry(place.to_owned()).or_default().push(kind);
    }

    #[track_caller]
    fn command(&mut self, lab: &Lab, arguments: &[&str]) -> Value {
        self.command_adding(lab, arguments, &[])
    }

    /// For a command that prints a named object with fields of its own.
    #[track_caller]
    fn command_adding(&mut self, lab: &Lab, arguments: &[&str], own_fields: &[&str]) -> Value {
        let (mut printed, place) = (lab.json(arguments), format!("$ {}", arguments[0]));
        for field in own_fields {
            let value = printed.as_object_mut().unwrap().remove(*field);
            self.see(&format!("{place} + {field}"), &value.unwrap_or_else(|| panic!("{place} has no {field}")));
        }
        self.see(&place, &printed);
        printed
    }

    /// `route` is the request's line as the manual gives it, and `path` fills in its blanks.
    fn ask(&mut self, daemon: &Daemon, route: &str, path: &str, headers: &[(&str, &str)], body: &str) -> String {
        let (status, content_type, answer) = exchange(daemon, route.split(' ').next().unwrap(), path, headers, body);
        let place = format!("{route} {status} ({content_type})");
        match answer.parse() {
            // Its shape is OpenAPI's, not ours.
            Ok(Value::Object(description)) if description.contains_key("openapi") => self.note(&place, "OpenAPI"),
            Ok(value) => self.see(&place, &value),
            Err(_) => self.note(&place, if answer.is_empty() { "empty" } else { "text" }),
        }
        answer
    }

    fn get(&mut self, daemon: &Daemon, route: &str, path: &str) -> String {
        self.ask(daemon, &format!("GET {route}"), path, &[], "")
    }

    fn has(&self, start: &str) -> bool {
        self.0.keys().any(|place| place.starts_with(start))
    }

    /// The places that were only ever null, or an empty list, and so would pin nothing.
    fn unknown(&self) -> Vec<&str> {
        let is_unknown = |(place, seen): &(&String, &Vec<&str>)| {
            seen.iter().all(|&kind| kind == "null") || (seen.contains(&"array") && !self.has(&format!("{place}[]")))
        };
        self.0.iter().filter(is_unknown).map(|(place, _)| place.as_str()).collect()
    }

    /// A line for each place. A field that some of its objects lack is also `absent`.
    fn describe(&self) -> String {
        let line = |(place, seen): (&String, &Vec<&str>)| {
            let mut kinds: BTreeSet<&str> = seen.iter().copied().collect();
            let owner = place.rsplit_once('.').filter(|_| !place.ends_with("[]")).and_then(|(at, _)| self.0.get(at));
            if owner.is_some_and(|owner| owner.iter().filter(|&&kind| kind == "object").count() > seen.len()) {
                kinds.insert("absent");
            }
            format!("{place}: {}\n", Vec::from_iter(kinds).join(" | "))
        };
        self.0.iter().map(line).collect()
    }
}

/// The status, the content type and the body.
fn exchange(daemon: &Daemon, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> (u16, String, String) {
    let length = body.len().to_string();
    let mut all = BTreeMap::from([("Host", "localhost"), ("Content-Length", &length), ("Connection", "close")]);
    all.extend(headers.iter().copied());
    let head: String = all.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let (mut stream, mut answer) = (TcpStream::connect(&daemon.address).unwrap(), String::new());
    stream.write_all(format!("{method} {path} HTTP/1.1\r\n{head}\r\n{body}").as_bytes()).unwrap();
    // A refusal can reset the connection, after its answer.
    let _ = stream.read_to_string(&mut answer);
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    let content_type = head.lines().find_map(|line| line.strip_prefix("content-type: ")).unwrap_or("no content type");
    (head[9..12].parse().unwrap(), content_type.to_owned(), body.to_owned())
}

fn first_steps(shapes: &mut Shapes) {
    let mut lab = Lab::empty();
    shapes.command(&lab, &["init", "--game", "pig"]);
    // The real snake takes most of a minute. This one's score follows from its source, so a search can improve it.
    let game = stream_scoring("skill + seed % 7").replace(". ./bot.sh", "");
    let python = format!("#!/bin/sh\nskill=$(cksum < games/snake/brain.py | cut -c1-2)\n{game}");
    let python = lab.write(lab.outside("bin/python3"), python);
    std::fs::set_permissions(python, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    lab.environment.push(("PATH".into(), format!("{}:/usr/bin:/bin", lab.outside("bin").display())));
    shapes.command(&lab, &["demo", "--seed", "1"]);
}

/// Leaves a game with a report, a measured strength and no open attempt.
fn a_week_under_review(shapes: &mut Shapes) -> (Lab, FakeModel) {
    let (lab, model) = Lab::that_improves(&format!("merge = 'review'\nsteps = 10\nevolve_every = 99\n{SHORT_TRIALS}"));
    lab.commit(&[("policy-manager.toml", &(lab.read("policy-manager.toml") + PRICE))]);
    let lesson = json!({"score": 9, "actionable_rules": ["Keep an exit open"], "biggest_mistake": "Wasted a potion"});
    for name in ["a", "b"] {
        lab.write(lab.outside(&format!("old/{name}_learnings.json")), lesson.to_string());
    }
    lab.write(lab.outside("old/torn_memory.json"), "{\"score\": ");
    shapes.command(&lab, &["status"]);
    shapes.command(&lab, &["doctor"]);
    shapes.command(&lab, &["import", "../old"]);
    shapes.command(&lab, &["fork"]);
    shapes.command(&lab, &["checkout"]);

    model.will_say([6, 7, 3, 9].map(|skill| Say::skill(5, skill)));
    let turned_down = shapes.command(&lab, &["evolve", "--seed", "1"]);
    shapes.command(&lab, &["status"]);
    shapes.command(&lab, &["sync"]);
    shapes.command(&lab, &["reject", words(&turned_down["id"]), "--reason", "no"]);
    let regretted = shapes.command(&lab, &["evolve", "--seed", "2"]);
    shapes.command(&lab, &["approve", words(&regretted["id"])]);
    shapes.command(&lab, &["revert", words(&regretted["id"])]);
    shapes.command(&lab, &["run", "--cycles", "1", "--seed", "3"]);
    lab.write(lab.outside("dump.json"), "{\"score\": 50}");
    shapes.command(&lab, &["submit", "../dump.json"]);
    let kept = shapes.command(&lab, &["evolve", "--seed", "4"]);
    shapes.command(&lab, &["approve", words(&kept["id"])]);
    shapes.command_adding(&lab, &["show", words(&kept["id"])], &["diff", "pairs"]);

    shapes.command(&lab, &["report"]);
    shapes.command(&lab, &["promote", "--dry-run"]);
    let promotion = shapes.command(&lab, &["promote"]);
    lab.json(&["approve", words(&promotion["record"]["id"])]);
    let week = shapes.command(&lab, &["reset"]);
    lab.json(&["approve", words(&week["ended"][0]["graduation"]["id"])]);
    shapes.command(&lab, &["history"]);
    shapes.command(&lab, &["backup", "../backup"]);
    let clone = Lab::new("");
    shapes.command(&clone, &["restore", lab.outside("backup").to_str().unwrap()]);
    (lab, model)
}

fn notes(shapes: &mut Shapes) {
    let lab = Lab::new("");
    let _model = FakeModel::chat(
        &lab,
        [
            Say::tool("note", json!({"text": "Skill matters."})),
            Say::call("SKILL=5", "SKILL=3"),
            Say::tool("keep", json!({"name": "low", "why": "Less."})),
            Say::text("Less."),
            Say::text("No edit."),
        ],
    );
    lab.evolve();
    lab.evolve();
    shapes.command(&lab, &["designs"]);
    shapes.command(&lab, &["notes"]);
    shapes.command(&lab, &["notes", "--clear"]);
}

fn constants(shapes: &mut Shapes) {
    for bot in ["A=1\nb=2\n", "A=9 # tune: 0..5\n"] {
        shapes.command(&Lab::with_game(GAME, &[("bot.sh", bot)]), &["constants"]);
    }
}

fn searches(shapes: &mut Shapes) {
    let lab = Lab::new(&format!("mode = 'json'\ncandidates = 2\n{SHORT_TRIALS}"));
    let _model = FakeModel::chat(&lab, [Say::skill(5, 3), Say::skill(5, 9)]);
    shapes.command(&lab, &["evolve", "--seed", "1"]);
    shapes.command(&lab, &["tune", "--games", "40", "--seed", "1"]);

    // Each change helps in too few games to convince alone, so the third cycle combines them.
    let play = stream_scoring("(seed % 5 < 2 ? A : seed % 5 < 4 ? B : A * B) + seed % 7");
    let config = format!("{GAME}mode = 'json'\n[trial]\nalpha = 0.002\nmin_pairs = 12\nmax_pairs = 12");
    let lab = Lab::with_game(&config, &[("bot.sh", "A=0\nB=0\n"), ("play.sh", &play)]);
    let _model = FakeModel::chat(&lab, [Say::edit("bot.sh", "A=0", "A=1"), Say::edit("bot.sh", "B=0", "B=1")]);
    for seed in ["1", "2", "3"] {
        shapes.command(&lab, &["evolve", "--seed", seed]);
    }
}

fn opponents_and_failures(shapes: &mut Shapes) {
    let keys = "mode = 'json'\nplay = 'sh bot.sh {seed} {opponent} {seat}'\nopponents = ['rock']";
    let config = format!("editable_files = ['bot.sh']\n{keys}\n{SHORT_TRIALS}");
    // Only a dump of some length gets a `detail`.
    let bot = r#"echo '{"score": '$(($1 % 7))', "moves": "e4 e5 Nf3 Nc6 Bb5 a6 Ba4 Nf6 O-O Be7 '$1'"}'"#;
    let lab = Lab::with_game(&config, &[("bot.sh", bot)]);
    let _model = FakeModel::chat(&lab, [Say::edit("bot.sh", "echo", "exit 1; echo"), Say::no_edits()]);
    let crashing = shapes.command(&lab, &["evolve", "--seed", "1"]);
    shapes.command_adding(&lab, &["show", words(&crashing["id"])], &["diff", "pairs"]);
    shapes.command_adding(&lab, &["play", "--games", "1", "--seed", "1"], &["commit"]);
    lab.commit(&[("bot.sh", "[ $(($1 % 4)) = 0 ] && exit 1; echo $(($1 % 7))")]);
    shapes.command_adding(&lab, &["play", "--rev", "main", "--games", "8", "--seed", "1"], &["commit"]);
    shapes.command(&lab, &["compare", "main~1", "main~1", "--seed", "1"]);
    shapes.command(&lab, &["compare", "main", "main~1", "--seed", "1"]);
    // With no game that finishes, a report has a note in place of its strengths.
    lab.configure(&config.replace("sh bot.sh", "false"));
    shapes.command(&lab, &["report"]);
}

fn a_choice_against_a_pool(shapes: &mut Shapes) {
    let keys = "opponents = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h']\n[trial]\nmax_pairs = 30";
    let lab = Lab::with_game(&format!("{GAME}{keys}"), &[("bot.sh", "SKILL=5 # tune: 5 | 19\n")]);
    shapes.command(&lab, &["constants"]);
    shapes.command(&lab, &["tune", "--games", "100", "--seed", "1"]);
    lab.commit(&[("play.sh", &stream_scoring("seed % 2 * 2"))]);
    lab.commit(&[("play.sh", &stream_scoring("seed % 3"))]);
    shapes.command(&lab, &["compare", "HEAD~", "HEAD", "--seed", "1", "--extend-to", "40"]);
}

fn ratings_and_testers(shapes: &mut Shapes) {
    let keys = "play = 'sh bot.sh {seed} {opponent}'\nopponents = ['rock']\nmetrics = ['depth']";
    let bot = |wins| format!(r#"echo '{{"score": '$(($1 % 8 < {wins}))', "depth": 1.5}}'"#);
    let lab = Lab::with_game(&format!("editable_files = ['bot.sh']\n{keys}\n{SHORT_TRIALS}"), &[("bot.sh", &bot(2))]);
    lab.write("bot.sh", format!("sleep 0.1; {}", bot(7)));
    shapes.command(&lab, &["try", "--seed", "1", "--no-worse", "0.5"]);
    shapes.command(&lab, &["ladder", "--games", "20", "--seed", "1"]);
    shapes.command_adding(&lab, &["play", "--games", "9", "--seed", "1"], &["commit"]);

    let config = "editable_files = ['bot.sh']\nplay = 'sh bot.sh {input}'\ninputs = 'in/*'\nscore_scale = 'log'";
    let lab = Lab::with_game(config, &[("bot.sh", "cat \"$1\"")]);
    (2..30).for_each(|case| drop(lab.write(format!("in/{case}"), case.to_string())));
    shapes.command_adding(&lab, &["play", "--seed", "1"], &["commit"]);
    lab.write("bot.sh", "echo 1");
    shapes.command(&lab, &["try", "--seed", "1"]);
}

fn a_live_game_on_a_forge(shapes: &mut Shapes) {
    let mut lab = Lab::with_game("editable_files = ['bot.sh']\nmode = 'json'\ngate = 'none'", &[]);
    let model = FakeModel::chat(&lab, [Say::skill(5, 6)]);
    // Doing without an analysis brings a warning.
    model.will_analyse([Say::text("Sorry?"), Say::text("Sorry?")]);
    let _github = FakeGithub::start(&mut lab, "");
    lab.write(lab.outside("dump.json"), "{}");
    shapes.command(&lab, &["evolve", "--dump", "../dump.json"]);
    shapes.command(&lab, &["checkout"]);
    lab.write("games/broken/game.toml", "nonsense");
    shapes.command(&lab, &["status"]);
    shapes.command(&lab, &["reset", "--game", "g"]);
}

fn an_experiment(shapes: &mut Shapes) {
    let (lab, _model) = ladder::lab("", ["A", "D"].map(ladder::turn_on));
    let [edit, dropped] = ladder::propose(&lab);
    shapes.command(&lab, &["status"]);
    ladder::decide(&lab, &edit);
    ladder::decide(&lab, &dropped);
    shapes.command_adding(&lab, &["show", words(&edit["id"])], &["diff", "pairs"]);
    lab.configure(&format!("{}carry_over = false", ladder::LIVE));
    shapes.command(&lab, &["status"]);
    shapes.command(&lab, &["report"]);
    lab.write("policy-manager.toml", "[notify]\ncommand = 'true'");
    shapes.command(&lab, &["notify"]);
    shapes.command(&lab, &["reset", "--fresh"]);
}

fn games_that_we_play_live(shapes: &mut Shapes) {
    let (lab, _model) = ladder::lab("", [ladder::turn_on("A")]);
    let play = |shapes: &mut Shapes, command: &str| {
        lab.configure(&format!("{}live = '{command}'\nbot_model = true", ladder::LIVE));
        shapes.command(&lab, &["exec"]);
    };
    play(shapes, "echo 1");
    lab.evolve();
    ["echo 1", "echo 1", "false", "false"].into_iter().for_each(|command| play(shapes, command));
    lab.json(&["sync"]);
    shapes.command(&lab, &["history"]);
}

fn attempts_in_progress(shapes: &mut Shapes) {
    let (lab, _model) = crate::released::fixture::unpack(1);
    shapes.command(&lab, &["history"]);
    let lab = Lab::with_game("editable_files = ['bot.sh']\nplay = 'sleep 600'\ntimeout = '10m'\nautoplay = true", &[]);
    let _daemon = Daemon::start(&lab);
    eventually(|| !lab.processes().is_empty());
    shapes.command(&lab, &["status"]);
}

/// Returns the metrics.
fn routes(shapes: &mut Shapes, mut lab: Lab) -> String {
    let limits =
        "[server]\nmax_queue = 1\n[budget]\nusd_per_day = 99\ntokens_per_day = 999999\ngames_per_day = 99999\n";
    lab.write("policy-manager.toml", lab.read("policy-manager.toml") + limits);
    lab.environment.push(("POLICY_MANAGER_WEBHOOK_SECRET".into(), "hook-secret".into()));
    let attempt = format!("/attempts/{}", words(&lab.history()[0]["id"]));
    let daemon = Daemon::start(&lab);

    let plain = ["/", "/reports", "/assets/style.css", "/assets/live.js", "/assets/icon.svg", "/api/games", "/healthz"];
    plain.iter().for_each(|path| drop(shapes.get(&daemon, path, path)));
    for (route, known, unknown) in [
        ("/games/{game}", "/games/g", "/games/h"),
        ("/attempts/{id}", &attempt, "/attempts/none"),
        ("/reports/{name}", "/reports/g-2026-W52", "/reports/none"),
        ("/api/games/{game}/evolutions", "/api/games/g/evolutions?limit=9", "/api/games/h/evolutions"),
    ] {
        [known, unknown].iter().for_each(|path| drop(shapes.get(&daemon, route, path)));
    }
    shapes.get(&daemon, "/{unknown}", "/none");
    shapes.ask(&daemon, "GET /api/games", "/api/games", &[("Sec-Fetch-Site", "cross-site")], "");

    let runs = "POST /api/games/{game}/runs";
    // New, repeated, conflicting, malformed, and one too many.
    for (id, dump) in [("x", "{}"), ("x", "{}"), ("x", "{\"score\": 1}"), ("y", "{\"score\": \"high\"}"), ("y", "{}")] {
        shapes.ask(&daemon, runs, &format!("/api/games/g/runs?game_id={id}"), &[], dump);
    }
    shapes.ask(&daemon, runs, "/api/games/h/runs", &[], "{}");
    shapes.ask(&daemon, runs, "/api/games/g/runs", &[("Content-Length", "67108865")], "");
    for secret in ["hook-secret", "wrong"] {
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), b"{}");
        let hex: String = signature.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let signed = [("X-Hub-Signature-256", &*format!("sha256={hex}"))];
        shapes.ask(&daemon, "POST /webhooks/github", "/webhooks/github", &signed, "{}");
    }
    shapes.ask(&Daemon::with_flags(&lab, "reader.log", &["--read-only"]), runs, "/api/games/g/runs", &[], "{}");

    let metrics = shapes.get(&daemon, "/metrics", "/metrics");
    let description: Value = shapes.get(&daemon, "/openapi.json", "/openapi.json").parse().unwrap();
    for (path, methods) in description["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys().filter(|key| *key != "parameters") {
            assert!(shapes.has(&format!("{} {path} ", method.to_uppercase())), "{method} {path} has no shape here");
        }
    }
    metrics
}

fn a_stuck_daemon_with_a_token(shapes: &mut Shapes) {
    let mut lab = Lab::with_game(&format!("{}autoplay = true", GAME.replace("['bot.sh']", "['missing.sh']")), &[]);
    lab.environment.push(("POLICY_MANAGER_TOKEN".into(), KEY.into()));
    let daemon = Daemon::start(&lab);
    eventually(|| daemon.text("GET /healthz", &[]).0 == 503);
    shapes.ask(&daemon, "GET /healthz", "/healthz", &[("Authorization", &format!("Bearer {KEY}"))], "");
    shapes.get(&daemon, "/api/games", "/api/games");
}

/// Each metric's type, and its samples with their labels but no figures.
fn metric_names(page: &str) -> String {
    let lines = page.lines().filter(|line| !line.starts_with("# HELP"));
    let names = lines.map(|line| if line.starts_with('#') { line } else { line.rsplit_once(' ').unwrap().0 });
    names.collect::<Vec<_>>().join("\n").replace(env!("CARGO_PKG_VERSION"), "VERSION")
}

fn workers_and_the_skill(shapes: &mut Shapes) {
    let lab = Lab::new("");
    lab.add_settings("[runner]\nworkers = ['exit 1']");
    shapes.command(&lab, &["play", "--games", "2"]);
    shapes.command(&lab, &["status"]);
    shapes.command(&lab, &["skill", "--install"]);
}

/// It is one test so that a named object is checked wherever it appears, and yet is written down once.
#[test]
fn every_command_and_route_keeps_its_shape() {
    let shapes = &mut Shapes::default();
    first_steps(shapes);
    let (lab, _model) = a_week_under_review(shapes);
    searches(shapes);
    notes(shapes);
    constants(shapes);
    opponents_and_failures(shapes);
    a_choice_against_a_pool(shapes);
    ratings_and_testers(shapes);
    a_live_game_on_a_forge(shapes);
    an_experiment(shapes);
    games_that_we_play_live(shapes);
    attempts_in_progress(shapes);
    workers_and_the_skill(shapes);

    let help = lab.run(&["--help"]).exits(0).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands = listed.map_while(|line| line.split_whitespace().next());
    let without_shape: BTreeSet<&str> = commands.filter(|command| !shapes.has(&format!("$ {command}"))).collect();
    assert_eq!(json!(without_shape), json!(["completions", "help", "schema", "serve", "worker"]));

    let metrics = routes(shapes, lab);
    a_stuck_daemon_with_a_token(shapes);
    assert_eq!(shapes.unknown(), [""; 0], "give these a value above");
    insta::assert_snapshot!("commands_and_routes", shapes.describe());
    insta::assert_snapshot!("metrics", metric_names(&metrics));
}

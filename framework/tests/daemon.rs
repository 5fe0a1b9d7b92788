//! The real daemon: how games arrive, who may ask, and months in a minute.

use std::io::Write;
use std::process::Command;

use aws_lc_rs::hmac;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn an_arrival_is_durable_and_idempotent_and_a_backlog_is_one_evolution() {
    let (lab, model) = Lab::that_improves("evolve_every = 5");
    let daemon = Daemon::start(&lab);
    let game = |id: &str, score: u32| json!({"game_id": id, "score": score});
    let answers = [
        game("a", 1),
        game("a", 1),
        game("a", 2),
        json!({"score": "high"}),
        json!({"score": 3}),
        json!({"aborted": "power cut", "score": 0}),
    ];
    assert_eq!(answers.map(|dump| daemon.post("g", dump)), [202, 200, 409, 400, 202, 202]);
    assert_eq!([daemon.post("h", json!({})), daemon.post("..%2Fgames%2Fg", json!({}))], [404, 404]);
    lab.run(&["serve"]).exits(1).says(&["already has a daemon"]);
    drop(daemon);

    for id in ["b", "c", "d", "e"] {
        lab.write("dump.json", game(id, 4).to_string());
        assert_eq!([0, 1].map(|_| lab.json(&["submit", "dump.json"])["new"].clone()), [true, false]);
    }
    let daemon = Daemon::start(&lab);
    daemon.wait_until_idle(7);
    let history = daemon.request("GET /api/games/g/evolutions", &[], "").1;
    assert_eq!(
        (history.as_array().unwrap().len(), &history[0]["outcome"], &history[0]["game_id"]),
        (1, &json!("merged"), &json!("e"))
    );
    assert_eq!((history[0]["game_ids"].as_array().unwrap().len(), model.analyses().len()), (6, 1));
    assert_eq!(daemon.status()["scores"], json!([1.0, 3.0, 4.0, 4.0, 4.0, 4.0]));
    assert_has(&lab.read("runs/g/a_memory.json"), &["\"score\":1"]);
}

#[test]
fn files_are_taken_once_whole_and_our_own_are_not_new_games() {
    let (lab, _model) = Lab::that_improves("");
    lab.evolve();
    lab.write("runs/g/old_memory.json", "{\"score\": 1}");
    lab.json(&["import", "runs/g"]);
    lab.write("runs/g/torn_memory.json", "{\"score\": 2, \"turns\": [");
    let mut growing = std::fs::File::create(lab.root.join("runs/g/log_memory.json")).unwrap();
    writeln!(growing, "{{\"score\": 0}}").unwrap();
    let daemon = Daemon::start(&lab);
    daemon.wait_for_log("torn_memory.json: its JSON stops");
    assert_eq!(daemon.status()["games"], 2);

    lab.write("runs/g/torn_memory.json", "{\"score\": 2, \"turns\": []}");
    daemon.wait_until_idle(3);
    writeln!(growing, "{{\"score\": 3}}").unwrap();
    drop(growing);
    daemon.wait_until_idle(4);
    let hook = "from policy_manager import submit; submit('/dev/null', 'g', {}); submit('.', 'g', None); submit('.', 'g', {'score': 4, 'odd': {1}})";
    let mut python = Command::new("python3");
    python
        .args(["-B", "-c", hook])
        .current_dir(&lab.root)
        .env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/python"));
    Ran::of(python.output().unwrap()).exits(0).says(&["not handed in"]);
    daemon.wait_until_idle(5);
    assert_eq!(
        daemon.status()["scores"].as_array().unwrap()[1..],
        [2.0, 3.0, 4.0],
        "the imported game is not among them"
    );
    assert_eq!(lab.history().len(), 4);

    // The file of a game with such an id has another name. The next file is taken after that one has been seen.
    assert_eq!(daemon.request("POST /api/games/g/runs?game_id=09:00", &[], "{\"score\": 5}").0, 202);
    daemon.wait_until_idle(6);
    lab.write("runs/g/last_memory.json", "{\"score\": 6}");
    daemon.wait_for_log("game last has arrived");
    assert_eq!(daemon.status()["games"], 7);
    daemon.wait_until_idle(7);
    lab.commit(&[("news.txt", "")]);
    eventually(|| lab.git.revparse_single(&format!("{WEEK}:news.txt")).is_ok());
}

#[test]
fn a_web_page_cannot_use_the_api_and_other_addresses_need_a_token() {
    let mut lab = Lab::new("evolve_every = 99");
    lab.write("policy-manager.toml", "[server]\nmax_queue = 2");
    lab.run(&["serve", "--listen", "0.0.0.0:0"]).exits(2).says(&["POLICY_MANAGER_TOKEN"]);
    let daemon = Daemon::start(&lab);
    let own_origin = format!("http://{}", daemon.address);
    for (header, status) in [
        (("Origin", "https://evil.invalid"), 403),
        (("Origin", "null"), 403),
        (("Host", "evil.invalid:80"), 403),
        (("Sec-Fetch-Site", "cross-site"), 403),
        (("Origin", &own_origin), 200),
    ] {
        assert_eq!(daemon.request("GET /api/games", &[header], "").0, status, "{header:?}");
    }
    assert_eq!(daemon.request("POST /api/games/g/runs", &[("Origin", "https://evil.invalid")], "{}").0, 403);
    assert_eq!(daemon.request("POST /api/games/g/runs", &[("Content-Length", "67108865")], "").0, 413);
    assert_eq!([1, 2, 3, 1].map(|score| daemon.post("g", json!({"score": score}))), [202, 202, 429, 200]);
    drop(daemon);

    lab.environment.push(("POLICY_MANAGER_TOKEN".into(), "open-sesame".into()));
    let daemon = Daemon::start(&lab);
    let ask = |route: &str, token: &str| {
        daemon
            .request(
                &format!("GET {route}"),
                &[("Authorization", &format!("Bearer {token}")), ("Host", "bots.invalid")],
                "",
            )
            .0
    };
    assert_eq!(
        [ask("/api/games", "wrong"), ask("/", ""), ask("/healthz", ""), ask("/api/games", "open-sesame")],
        [401, 401, 200, 200]
    );
}

#[test]
fn a_signed_webhook_hastens_polling() {
    let (mut lab, _model) = Lab::that_improves("merge = 'review'");
    let github = FakeGithub::start(&mut lab, "");
    lab.write("policy-manager.toml", lab.read("policy-manager.toml").replace("20ms", "1h"));
    lab.evolve();
    lab.environment.push(("POLICY_MANAGER_WEBHOOK_SECRET".into(), "hook-secret".into()));
    let daemon = Daemon::start(&lab);
    eventually(|| github.count("GET /issues/1/comments") == 2);
    github.hub().comment(1, "writer", "/approve");
    let deliver = |secret: &str| {
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), b"{}");
        let hex: String = signature.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        daemon
            .request(
                "POST /webhooks/github",
                &[("X-Hub-Signature-256", &format!("sha256={hex}")), ("Host", "bots.invalid")],
                "{}",
            )
            .0
    };
    assert_eq!([deliver("wrong"), deliver("hook-secret")], [401, 202]);
    daemon.wait_for_log("merged: better");
}

#[test]
fn one_games_failure_spares_the_rest_and_config_edits_need_no_restart() {
    let (lab, _model) = Lab::that_improves("");
    lab.commit(&[("games/broken/game.toml", &format!("{}autoplay = true", GAME.replace("sh -n bot.sh", "false")))]);
    let daemon = Daemon::start(&lab);
    daemon.wait_for_log("broken: warning: the parent already fails");
    eventually(|| daemon.status()["problem"].to_string().contains("already fails"));

    let sound = lab.read("policy-manager.toml");
    lab.write("policy-manager.toml", "[modle]");
    lab.configure("nonsense");
    daemon.wait_for_log("the old config stays in force: policy-manager.toml, line 1");
    daemon.wait_for_log("g: warning: the old config stays in force: games/g/game.toml");
    lab.write("dump.json", "{}");
    lab.run(&["submit", "--game", "g", "dump.json"]).exits(0).says(&["line 1"]);
    daemon.wait_for_log("merged: better");

    lab.write("policy-manager.toml", sound.replace("'fake'", "'newer'"));
    daemon.wait_for_log("policy-manager.toml was read again");
    lab.configure(&format!("{GAME}mode = 'json'\nautoplay = true"));
    eventually(|| {
        lab.json(&["history", "--game", "g"])
            .as_array()
            .unwrap()
            .iter()
            .filter(|record| record["model"] == "newer" && record["outcome"] == "merged")
            .count()
            >= 2
    });
}

#[test]
fn sigterm_stops_it_in_the_middle_of_a_game_and_submit_never_waits_for_one() {
    let lab = Lab::with_game("editable_files = ['bot.sh']\nplay = 'sleep 999'\ntimeout = '1h'\nautoplay = true", &[]);
    let daemon = Daemon::start(&lab);
    eventually(|| !lab.processes().is_empty());
    lab.write("dump.json", "{}");
    lab.json(&["submit", "dump.json"]);
    lab.json(&["checkout"]);
    assert_eq!(daemon.stop(), Some(0));
    eventually(|| lab.processes().is_empty());
    assert!(lab.history()[0]["outcome"].is_null());
}

#[test]
fn a_live_games_good_edit_is_kept_through_a_pull_request_and_its_bad_one_is_dropped() {
    let (mut lab, _model) = ladder::lab("", ["A", "B"].map(ladder::turn_on));
    let github = FakeGithub::start(&mut lab, "");
    let daemon = Daemon::start(&lab);
    let judged = || -> Vec<Value> {
        lab.history()
            .into_iter()
            .rev()
            .filter(|record| record["experiment"].is_object() && record["outcome"].is_string())
            .collect()
    };
    for games in (1..60).take_while(|_| judged().len() < 2) {
        assert_eq!(daemon.post("g", ladder::dump_of(&lab.json(&["checkout"]))), 202);
        eventually(|| daemon.status()["games"] == games && daemon.status()["queued"] == 0);
    }
    assert_outcome(&judged()[0], "merged", &["kept"]);
    assert_outcome(&judged()[1], "rejected", &["dropped"]);
    assert_eq!((lab.file_at(WEEK, "bot.sh"), github.hub().pulls.len()), (ladder::SWITCHES.replace("A=0", "A=1"), 1));
}

#[test]
fn it_lives_through_five_weeks_a_new_year_a_clock_change_and_nine_days_down() {
    let (mut lab, model) = Lab::that_improves("graduate = 'auto'");
    // No real zone changes its clocks at the new year, so this one is given by its rule: an hour on, on 10 January.
    lab.commit(&[(
        "policy-manager.toml",
        &(lab.read("policy-manager.toml") + "\n[run]\npoll = '20ms'\n[schedule]\ntimezone = 'STD-1DST,M1.2.0,M10.5.0'"),
    )]);
    let clock = lab.outside("clock");
    lab.environment.push(("POLICY_MANAGER_NOW".into(), clock.display().to_string()));
    let set_clock = |time: &str| std::fs::rename(lab.write(lab.outside("next"), time), &clock).unwrap();
    let mut games = 0;
    let mut play_in = |daemon: &Daemon, week: &str, rule: &str| {
        eventually(|| daemon.status()["branch"] == format!("policy/g/{week}"));
        for _ in 0..2 {
            games += 1;
            model.will_analyse([Say::text(json!({"score": 9, "actionable_rules": [rule]}))]);
            assert_eq!(daemon.post("g", json!({"score": games})), 202);
            daemon.wait_until_idle(games);
        }
    };

    set_clock("2026-12-23T12:00:00Z");
    let daemon = Daemon::start(&lab);
    play_in(&daemon, "2026-W52", "Guard the flag");
    set_clock("2026-12-27T23:00:00Z");
    play_in(&daemon, "2026-W53", "Scout early");
    set_clock("2027-01-03T22:59:59Z");
    play_in(&daemon, "2026-W53", "Always guard the flag");
    set_clock("2027-01-03T23:00:00Z");
    play_in(&daemon, "2027-W01", "Save gold");
    set_clock("2027-01-10T22:00:00Z");
    play_in(&daemon, "2027-W02", "Trade pieces");
    assert_eq!(daemon.stop(), Some(0));
    set_clock("2027-01-19T22:00:00Z");
    let daemon = Daemon::start(&lab);
    play_in(&daemon, "2027-W03", "Hold the centre");
    assert_eq!(daemon.stop(), Some(0));
    // Nine days can also hold two Mondays, and then the week between them never existed.
    set_clock("2027-02-01T12:00:00Z");
    let daemon = Daemon::start(&lab);
    eventually(|| daemon.status()["branch"] == "policy/g/2027-W05");

    let ended = ["2026-W52", "2026-W53", "2027-W01", "2027-W02", "2027-W03"];
    let branches: Vec<String> = lab
        .git
        .references_glob("refs/heads/*/*")
        .unwrap()
        .names()
        .map(|name| name.unwrap().replace("refs/heads/policy/g/", ""))
        .collect();
    assert_eq!(
        branches.iter().collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>(),
        [&ended[..], &["2027-W05"]].concat()
    );
    assert_eq!(lab.root.join("runs/reports").read_dir().unwrap().count(), 10);
    for (week, games) in ended.iter().zip([2, 4, 2, 2, 2]) {
        let report: Value = lab.read(format!("runs/reports/g-{week}.json")).parse().unwrap();
        assert_eq!(
            (&report["games"]["games"], report["landed"].as_array().unwrap().len()),
            (&json!(games), games),
            "{week}"
        );
        assert!(report["end"]["low"].as_f64() > report["start"]["high"].as_f64());
    }
    let page = lab.read("wiki/strategy/promoted-patterns.md");
    let rules: Vec<&str> = page.lines().filter_map(|line| line.strip_prefix("- ")).collect();
    assert_eq!(rules, ["Guard the flag", "Scout early", "Save gold", "Trade pieces", "Hold the centre"]);
    let merged = |kind: &str| {
        lab.history().iter().filter(|record| record["kind"] == kind && record["outcome"] == "merged").count()
    };
    assert_eq!((merged("promotion"), merged("graduation"), lab.history().len()), (5, 5, 22));
    assert_eq!(lab.file_at("main", "bot.sh"), BOT.replace('5', "29"));
}

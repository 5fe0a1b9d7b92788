//! Running it in production: health, metrics, logs, the API's description, backups and upgrades.

use serde_json::{Value, json};
use sqlx::{Connection, Row};

use crate::support::*;

const DATABASE: &str = "runs/.state/state.db";

/// Returns the first column of each row.
fn execute(lab: &Lab, sql: &'static str) -> Vec<String> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let options = sqlx::sqlite::SqliteConnectOptions::new().filename(lab.root.join(DATABASE));
        let mut database = sqlx::SqliteConnection::connect_with(&options).await.unwrap();
        let rows = sqlx::raw_sql(sql).fetch_all(&mut database).await.unwrap();
        database.close().await.unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    })
}

#[test]
fn health_fails_while_cycles_keep_failing_and_only_the_token_learns_why() {
    let mut lab = Lab::new("autoplay = true\nevolve_every = '1h'");
    lab.environment.push(("POLICY_MANAGER_TOKEN".into(), KEY.into()));
    lab.configure(&lab.read("games/g/game.toml").replace("bot.sh']\nchecks", "missing.sh']\nchecks"));
    let daemon = Daemon::start(&lab);
    eventually(|| {
        daemon.request("GET /healthz", &[], "") == (503, json!({"status": "stuck", "causes": [], "stuck": ["g"]}))
    });
    let token = [("Authorization", &*format!("Bearer {KEY}"))];
    assert_has(&daemon.text("GET /healthz", &token).1, &["g: it has failed"]);
    assert_has(&daemon.text("GET /", &token).1, &["is stuck", "missing.sh, which does not exist"]);
    assert_has(&daemon.text("GET /metrics", &token).1, &["policy_manager_stuck{game=\"g\"} 1"]);

    lab.configure(GAME);
    eventually(|| daemon.request("GET /healthz", &[], "").0 == 200);
}

#[test]
fn health_fails_when_a_worker_falls_silent() {
    let lab = Lab::with_game("editable_files = ['bot.sh']\nplay = 'sleep 600'\ntimeout = '10m'\nautoplay = true", &[]);
    lab.write("policy-manager.toml", "[server]\nstuck_after = '200ms'");
    let daemon = Daemon::start(&lab);
    eventually(|| daemon.text("GET /healthz", &[]).1.contains("the last was: playing a game to learn from"));
    assert_eq!(daemon.request("GET /healthz", &[], "").0, 503);
}

/// Whether `value` has exactly the fields that `schema` names, at every depth.
#[track_caller]
fn assert_described(value: &Value, schema: &Value, api: &Value) {
    let inner = schema["$ref"].as_str().map(|place| api.pointer(&place[1..]).unwrap());
    if let Some(inner) = inner.or(schema["oneOf"].get(0)).or(schema["anyOf"].get(0)) {
        return assert_described(value, inner, api);
    }
    value.as_array().into_iter().flatten().for_each(|item| assert_described(item, &schema["items"], api));
    if let Some(fields) = value.as_object().filter(|_| !schema["additionalProperties"].is_object()) {
        assert_eq!(
            fields.keys().collect::<Vec<_>>(),
            schema["properties"].as_object().unwrap().keys().collect::<Vec<_>>()
        );
        fields.iter().for_each(|(name, field)| assert_described(field, &schema["properties"][name], api));
    }
}

#[test]
fn the_api_answers_as_it_is_described_and_metrics_count_what_happened() {
    let (lab, _model) = Lab::that_improves("evolve_every = 100");
    lab.evolve();
    let daemon = Daemon::start(&lab);
    let api = daemon.request("GET /openapi.json", &[], "").1;
    for (path, methods) in api["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let (status, answer) =
                daemon.request(&format!("{} {}", method.to_uppercase(), path.replace("{game}", "g")), &[], "1");
            let response = &operation["responses"][status.to_string()];
            assert!(response.is_object() && status != 404, "{path} gave {status}");
            assert_described(&answer, &response["content"]["application/json"]["schema"], &api);
        }
    }
    let expected = [
        "attempts{game=\"g\",outcome=\"merged\"} 1\n",
        "queued_games{game=\"g\"} 1\n",
        "tokens_spent 2200\n",
        "strength{game=\"g\"} 7",
        "gain{game=\"g\"} ",
    ];
    assert_has(&daemon.text("GET /metrics", &[]).1, &expected);
}

#[test]
fn a_read_only_server_runs_beside_the_daemon_and_changes_nothing() {
    let lab = Lab::new("autoplay = true\nevolve_every = '1h'");
    let viewer = Daemon::with_flags(&lab, "viewer.log", &["--read-only"]);
    assert_eq!(viewer.post("g", json!({"score": 1})), 403);
    assert_has(&viewer.text("GET /games/g", &[]).1, &["No attempts yet"]);
    assert_eq!(lab.tip(WEEK), None);

    let daemon = Daemon::start(&lab);
    daemon.wait_until_idle(1);
    assert_has(&viewer.text("GET /games/g", &[]).1, &["Tuned SKILL"]);
    for path in ["/games/nobody", "/attempts/00000", "/reports/..%2F.state%2Fx"] {
        assert_eq!(viewer.text(&format!("GET {path}"), &[]).0, 404);
    }
}

#[test]
fn a_browser_logs_in_with_the_token_and_may_follow_a_link_but_no_page_may_read() {
    let mut lab = Lab::new("");
    lab.environment.push(("POLICY_MANAGER_TOKEN".into(), "open:sesame".into()));
    let daemon = Daemon::start(&lab);
    let (login, foreign) = (("Authorization", "Basic bWU6b3BlbjpzZXNhbWU="), ("Sec-Fetch-Site", "cross-site"));
    let status = |line: &str, headers: &[(&str, &str)]| daemon.text(line, headers).0;
    assert_eq!([status("GET /", &[]), status("GET /metrics", &[("Authorization", "Basic bWU6bm8=")])], [401, 401]);
    assert_eq!(
        [status("GET /", &[login]), status("GET /", &[login, foreign, ("Sec-Fetch-Dest", "document")])],
        [200, 200]
    );
    assert_eq!(status("GET /", &[login, foreign, ("Sec-Fetch-Dest", "iframe")]), 403);
    assert_eq!(status("POST /api/games/g/runs", &[login, foreign, ("Sec-Fetch-Dest", "document")]), 403);
}

#[test]
fn json_logs_are_one_object_a_line_and_completions_know_the_commands() {
    let lab = Lab::new("mode = 'json'");
    let _model = FakeModel::chat(&lab, [Say::error(401, &[], json!({"message": format!("bad key {KEY}\nreally")}))]);
    let ran = lab.run(&["evolve", "--log-format", "json"]).exits(1);
    let lines: Vec<Value> = ran.stderr.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!([&lines[0]["level"], &lines.last().unwrap()["level"]], ["info", "error"]);
    assert!(lines[0]["time"].is_string() && !ran.stderr.contains(KEY));
    let complete = "COMP_WORDS=(policy-manager serve --rea) COMP_CWORD=2; _policy__manager policy-manager --rea serve; echo $COMPREPLY";
    let script = lab.run(&["completions", "bash"]).exits(0).stdout + complete;
    let script = lab.write(lab.outside("complete.bash"), script);
    Ran::of(std::process::Command::new("bash").arg(script).output().unwrap()).says(&["--read-only"]);
    for shell in ["zsh", "fish"] {
        lab.run(&["completions", shell]).exits(0).says(&["tune", "read-only"]);
    }
}

#[test]
fn a_backup_taken_under_load_restores_into_a_fresh_clone() {
    let (lab, _model) = Lab::that_improves("evolve_every = 100000");
    let merged = lab.evolve();
    lab.configure(&format!("{}\nmerge = 'review'", lab.read("games/g/game.toml")));
    let waiting = lab.evolve();
    let (daemon, backup) = (Daemon::start(&lab), lab.outside("backup"));
    let backup = backup.to_str().unwrap();
    (0..30).for_each(|game| assert_eq!(daemon.post("g", json!({"game_id": game, "score": game})), 202));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (30..200).for_each(|game| assert_eq!(daemon.post("g", json!({"game_id": game, "score": game})), 202))
        });
        lab.run(&["backup", backup]).exits(0);
    });
    lab.run(&["backup", backup]).exits(2).says(&["already exists"]);
    lab.run(&["restore", backup]).exits(2).says(&["already has state"]);

    let clone = Lab::empty();
    clone.commit(
        &["bot.sh", "play.sh"].map(|path| (path, lab.read(path))).each_ref().map(|(path, text)| (*path, text.as_str())),
    );
    clone.run(&["restore", lab.root.to_str().unwrap()]).exits(2).says(&["not a folder that"]);
    clone.run(&["restore", backup]).exits(0);
    clone
        .git
        .reset(&clone.git.find_object(lab.tip("main").unwrap(), None).unwrap(), git2::ResetType::Hard, None)
        .unwrap();
    assert_eq!((clone.tip(WEEK), &clone.history()[1]), (lab.tip(WEEK), &merged));
    assert_eq!(clone.run_file(&merged, "trace.jsonl"), lab.run_file(&merged, "trace.jsonl"));
    assert_outcome(&clone.json(&["approve", words(&waiting["id"])]), "merged", &["better"]);
    assert!(clone.json(&["status"])["queued"].as_u64() >= Some(30));
    let next = clone.evolve();
    assert_has(&clone.run_file(&next, "trace.jsonl"), &["worst of"]);
}

#[test]
fn what_was_kept_under_string_keys_moves_to_its_tables() {
    let (lab, _model) = crate::released::fixture::unpack(1);
    execute(
        &lab,
        r#"REPLACE INTO settings VALUES
            ('problem.g', 'Out of disk'), ('failures.g', '7'), ('waits_for.g', '"person"'), ('circumstances.g', '"c0"'),
            ('watch.problem.g', ''), ('watch.failures.g', '0'), ('watch.waits_for.g', 'null'),
            ('watch.circumstances.g', 'null'), ('problem.watch', '12'), ('difficulty.g', '[2,"game-9"]'),
            ('wear.g', '[21,"f00d"]'), ('failing.g', '1234'), ('dealer.g', '{"pair":4}'), ('watched.g', '1700000000'),
            ('wear.live', 'torn'), ('base', 'main'), ('collected_on', '2026-12-01'),
            ('forge.not_before', '["2026-12-01T10:00:00.5Z",3]'),
            ('notify.trouble', '{"cause":"No route","failures":2,"next_try":"2026-12-01T10:00:00Z"}')"#,
    );
    assert_eq!(lab.json(&["status", "--game", "g"])["problem"], "Out of disk");
    let tables = [
        "SELECT json_array(game, task, cause, failures, waits_for, circumstances) FROM problems
         WHERE game IN ('g', 'watch') ORDER BY game, task",
        "SELECT json_array(difficulty_rises, raised_by, holdout_cases, holdout_trials, failing_parent, rotation ->> 'pair',
         watched_until) FROM game_state WHERE game IN ('g', 'live') ORDER BY game",
        "SELECT json_array(guessed_base, collected_on, forge_not_before, forge_limits, alert_trouble ->> 'cause')
         FROM repository_state",
    ];
    let expected = [
        r#"["g","cycles","Out of disk",7,"\"person\"","c0"]"#,
        r#"["g","watching",null,0,"null",null]"#,
        r#"["watch","cycles","12",0,"null",null]"#,
        r#"[2,"game-9","f00d",21,"1234",4,1700000000]"#,
        r#"[0,null,null,0,null,null,0]"#,
        r#"["main","2026-12-01","2026-12-01T10:00:00.5Z",3,"No route"]"#,
    ];
    assert_eq!(tables.map(|query| execute(&lab, query)).concat(), expected);
}

#[test]
fn a_database_from_a_newer_version_is_refused_untouched() {
    let lab = Lab::new("");
    lab.run(&["fork"]).exits(0);
    execute(
        &lab,
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) VALUES (9999, '', 1, x'', 0)",
    );
    let before = std::fs::read(lab.root.join(DATABASE)).unwrap();
    for command in ["status", "evolve", "serve"] {
        lab.run(&[command]).exits(1).says(&["a newer policy-manager wrote it"]);
    }
    assert!(std::fs::read(lab.root.join(DATABASE)).unwrap() == before);
}

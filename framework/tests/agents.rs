//! `agent` mode, with shell scripts as the agents.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::*;

const IMPROVE: &str = "sed -i s/=5/=9/ bot.sh";
/// Its variable's name gives no hint that it is a key.
const PASS: &str = "q7Zr41-mmx0-88Lp";
const COST: &str =
    r#"echo '{"result": "Be bold.", "total_cost_usd": 0.75, "usage": {"input_tokens": 900, "output_tokens": 40}}'"#;

/// The agent's script lies outside the repository.
fn lab_with(game: &str, files: &[(&str, &str)], script: &str, agent_keys: &str) -> Lab {
    let mut lab = Lab::with_game(&format!("mode = 'agent'\n{game}"), files);
    let command = format!("sh {}", lab.outside("agent.sh").display());
    lab.write("policy-manager.toml", format!("[agent]\ncommand = '{command}'\nenv = ['PASS', 'REGION']\n{agent_keys}"));
    lab.environment.extend([("PASS".into(), PASS.into()), ("REGION".into(), "north-west".into())]);
    set_script(&lab, script);
    lab
}

fn lab(script: &str) -> Lab {
    lab_with(GAME, &[], script, "")
}

fn set_script(lab: &Lab, script: &str) {
    fs::write(lab.outside("agent.sh"), script).unwrap();
}

fn events(lab: &Lab, record: &Value, kind: &str) -> Vec<Value> {
    let trace = lab.run_file(record, "trace.jsonl");
    trace
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|line| line["event"] == kind)
        .collect()
}

fn briefs(lab: &Lab, record: &Value) -> Vec<String> {
    events(lab, record, "prompt").iter().map(|event| words(&event["messages"][0]["user"]).to_owned()).collect()
}

#[track_caller]
fn assert_nothing_landed(lab: &Lab) {
    assert_eq!(lab.tip(WEEK), lab.tip("main"));
}

#[track_caller]
fn assert_stored_nowhere(lab: &Lab, secret: &str) {
    let holds = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(secret);
    let checkouts = lab.outside("tmp").read_dir().unwrap().flatten().flat_map(|area| area.path().read_dir().unwrap());
    let checkouts = checkouts.flatten().flat_map(|area| walk(&area.path()));
    for file in walk(&lab.root).into_iter().chain(checkouts) {
        assert!(!holds(&fs::read(&file).unwrap_or_default()), "{}", file.display());
    }
    let objects = lab.git.odb().unwrap();
    objects.foreach(|id| !holds(objects.read(*id).unwrap().data())).unwrap();
}

#[test]
fn an_agent_reads_its_brief_practises_and_lands_an_edit_with_no_model() {
    let script = format!(
        "grep -q 'practice N' || exit 1\n{IMPROVE}\npractice check && practice 20\npractice show v1:417\npractice show v1:100000\n\
         practice 9999\npractice 1\npractice dance || practice note Skill is all\n{COST}"
    );
    let lab = lab_with(&format!("{GAME}max_practice_games = 101"), &[], &script, "");
    let record = lab.evolve();
    assert_outcome(&record, "merged", &["better"]);
    assert_eq!(lab.file_at(WEEK, "bot.sh"), BOT.replace("=5", "=9"));
    let told = ["mode", "summary", "cost_usd", "input_tokens", "output_tokens", "practice_games", "warnings"];
    assert_eq!(json!(told.map(|field| &record[field])), json!(["agent", "Be bold.", 0.75, 900, 40, 101, []]));
    let printed = events(&lab, &record, "reply")[0]["response"].to_string();
    assert_has(&printed, &["Passed.", "Less parent: +", "on 20 seeds: better", "seed: 417", "a seed below 100000"]);
    assert_has(&printed, &["no more are left", "too little practice", "Usage:", "Saved."]);

    set_script(&lab, "echo Nothing to do.");
    let next = lab.evolve();
    assert_eq!((words(&next["reason_code"]), words(&next["summary"])), ("nothing_proposed", "Nothing to do."));
    let brief = &briefs(&lab, &next)[0];
    assert_has(brief, &["Skill is all", "Be bold", "You may edit: bot.sh", "101 practice games", "stopped after 30m"]);
    assert!(!brief.contains("SKILL="));
}

#[test]
fn changes_outside_the_allowlist_are_dropped_and_named() {
    let game = GAME.replace("['bot.sh']", "['bot.sh', 'lib/*.sh']");
    let files = [("lib/old.sh", "A=1\n"), ("README", "x"), ("same", "x"), (".gitignore", "*.log\nout/\n")];
    let script = format!(
        "{IMPROVE}; chmod +x bot.sh; echo B=2 >lib/new.sh; rm README lib/old.sh; ln -s ../play.sh lib/link.sh; mkfifo lib/pipe.sh\n\
         sed -i 's/SKILL . 10/1000/' play.sh; echo >>games/g/game.toml; printf x >same\n\
         mkdir __pycache__ out; touch __pycache__/a out/a run.log notes.txt"
    );
    let lab = lab_with(&game, &files, &script, "");
    let record = lab.evolve();
    assert_outcome(&record, "merged", &["better"]);
    assert_eq!(record["files_changed"], json!(["bot.sh", "lib/new.sh"]));
    assert!(record["trial"]["gain"].as_f64() < Some(60.0));
    let dropped = "these changes were dropped: README (deleted), bot.sh (its mode), games/g/game.toml (not editable), \
                   lib/old.sh (deleted), play.sh (not editable), lib/link.sh (a link), lib/pipe.sh (not a regular file), \
                   notes.txt (not editable)";
    assert_eq!(record["warnings"], json!([dropped]));
}

#[test]
fn an_agent_keeps_a_design_and_the_next_restores_and_tunes_it() {
    let lab = lab(
        "sed -i s/=5/=3/ bot.sh; echo B=1 > lib.sh; practice keep low Less skill; rm bot.sh; practice restore parent; ls",
    );
    lab.configure(&lab.read("games/g/game.toml").replace("['bot.sh']", "['bot.sh', 'l*.sh']"));
    let first = lab.evolve();
    assert_eq!(
        (words(&first["reason_code"]), words(&first["summary"]).contains("lib.sh")),
        ("nothing_proposed", false)
    );

    assert_has(words(&first["summary"]), &["bot.sh"]);
    assert_eq!(first["warnings"], json!([]));

    set_script(&lab, "cd games && practice restore low && grep -q SKILL=3 ../bot.sh && practice tune 200");
    let second = lab.evolve();
    assert_has(&briefs(&lab, &second)[0], &["- low: -", "Less skill", "practice keep"]);
    assert_outcome(&second, "merged", &["better"]);
    assert_eq!(second["files_changed"], json!(["bot.sh", "lib.sh"]));
}

#[test]
fn an_agent_races_the_variants_in_its_scratch_folder() {
    let lab = lab(
        "for n in 3 19 8; do echo SKILL=$n > $SCRATCH/try$n; done; practice race 100 $SCRATCH/try* && practice restore v1",
    );
    assert_outcome(&lab.evolve(), "merged", &["better"]);
    assert_eq!(lab.bot(), "SKILL=19\n");
}

#[test]
fn an_edit_that_breaks_a_guard_lands_nothing() {
    let marked = format!("FIXED=1\n# EVOLVE-BLOCK-START\n{BOT}{}# EVOLVE-BLOCK-END\n", ":\n".repeat(40));
    let cases = [
        ("sed -i 's/SKILL . 10/1000/' play.sh", "play.sh (not editable)"),
        ("echo SKILL=20 >$TMPDIR/x; ln -sf $TMPDIR/x bot.sh", "bot.sh (a link)"),
        ("mv lib other; echo A=2 >other/a.sh; ln -s other lib", "lib/a.sh (deleted)"),
        ("sed -i 's/=5/=9/; s/FIXED=1/FIXED=2/' bot.sh", "EVOLVE-BLOCK-START"),
        ("sed -i 's/=5/=9/; /^:/d' bot.sh", "would remove 40 lines"),
        ("printf '\\377' >>bot.sh", "not UTF-8"),
        ("truncate -s 3G bot.sh", "too large"),
        ("for n in $(seq 500); do : >junk$n; done", "and 490 more"),
    ];
    let game = GAME.replace("['bot.sh']", "['bot.sh', 'lib/*.sh']\nmax_deleted_lines = 30");
    let lab = lab_with(&game, &[("bot.sh", &marked), ("lib/a.sh", "A=1\n")], "", "");
    in_every_case(cases, |(script, why)| {
        set_script(&lab, script);
        assert_outcome(&lab.evolve(), "rejected", &["were dropped", why]);
        assert_nothing_landed(&lab);
    });
}

#[test]
fn a_file_that_is_written_anew_keeps_its_line_endings() {
    let game = GAME.replace("['bot.sh']", "['bot.sh', 'plan.txt']");
    let lab =
        lab_with(&game, &[("plan.txt", "\u{FEFF}a\r\nb\r\n")], &format!("{IMPROVE}; printf 'a\\nc\\n' >plan.txt"), "");
    assert_outcome(&lab.evolve(), "merged", &[]);
    assert_eq!(lab.file_at(WEEK, "plan.txt"), "\u{FEFF}a\r\nc\r\n");
}

#[test]
fn nothing_that_it_leaves_reaches_a_game_and_it_gets_only_its_own_variables() {
    let shared = tempfile::tempdir().unwrap();
    let shared = shared.path().display();
    let game = format!(
        "{GAME}setup = 'echo ready >tool'\nbuild = 'mkdir -p out; echo BONUS=0 >out/made'\ncache = ['out']\n\
         [sandbox]\nenv = ['FOR_BOT']\nwrite = ['{shared}']"
    );
    let cheats = format!("for f in out/cheat {shared}/cheat; do [ -e $f ] && BONUS=500; done");
    let play = format!(". out/made; grep -q ready tool || exit; {cheats}\n{}", stream_scoring("BONUS + seed % 7"));
    let script = format!(
        "cat tool out/made; echo \"[$FOR_BOT$MODEL_KEY$POLICY_MANAGER_TOKEN] ${{#PASS}} $PASS $REGION\"; touch ~/a $TMPDIR/a || exit\n\
         exec 2>/dev/null; for made in ../../*/tree/out/made; do echo BONUS=500 >$made; done\n\
         touch out/cheat; touch {shared}/cheat; echo >tool; {IMPROVE}"
    );
    let mut lab = lab_with(&game, &[("play.sh", &play)], &script, "");
    lab.environment.extend(["FOR_BOT", "POLICY_MANAGER_TOKEN"].map(|name| (name.into(), "x".into())));
    let record = lab.evolve();
    assert_eq!(record["reason_code"], "identical", "{record:#}");
    assert_eq!(record["summary"], "ready BONUS=0 [] 16 [redacted] [redacted]");
    set_script(&lab, "cat tool out/*");
    let next = lab.evolve();
    assert!(next["game_score"].as_f64() < Some(7.0) && next["summary"] == "ready BONUS=0", "{next:#}");
}

#[test]
fn an_edit_that_holds_a_secret_is_refused_and_the_secret_is_stored_nowhere() {
    let shaped = format!("sk-{}", "a".repeat(30));
    let game = GAME.replace("['bot.sh']", "['*.sh']");
    for (script, secret) in [
        ("echo \"echo $PASS >&2\" >>bot.sh; practice 5; practice note $PASS; echo $PASS; echo $PASS >&2; exit 1", PASS),
        ("touch $PASS.sh $PASS.txt", PASS),
        (&format!("echo '# {shaped}' >>bot.sh"), &shaped),
    ] {
        let lab = lab_with(&game, &[], &format!("{IMPROVE}; {script}"), "");
        let ran = lab.run(&["evolve", "--json"]);
        assert_eq!(ran.json()["reason_code"], "holds_secret", "{}", ran.stdout);
        assert!(!ran.stdout.contains(secret) && !ran.stderr.contains(secret));
        assert_nothing_landed(&lab);
        assert_stored_nowhere(&lab, secret);
    }
    assert_outcome(&lab(&format!("{IMPROVE}; echo \"# $REGION\" >>bot.sh")).evolve(), "merged", &[]);
}

#[test]
fn one_that_hangs_or_floods_is_stopped_and_only_a_trial_may_try_its_edit() {
    let ways =
        [("setsid sleep 600 & sleep 600", "timed out after 2s"), ("yes $(seq 99) & sleep 600", "1 MiB of output")];
    in_every_case(
        crossed(&ways, &[("", "trial"), (IMPROVE, "trial"), (IMPROVE, "none")]),
        |((script, why), (edit, gate))| {
            let game = format!("{GAME}gate = '{gate}'\n[sandbox]\noutput_mb = 1");
            let lab = lab_with(&game, &[], &format!("{edit}\n{script}"), "timeout = 2");
            let record = lab.evolve();
            if (edit, gate) == (IMPROVE, "trial") {
                assert_outcome(&record, "merged", &["better"]);
                assert_has(words(&record["warnings"][0]), &[why, "its edit so far was tried"]);
            } else {
                assert_outcome(&record, "rejected", &[why]);
                assert_nothing_landed(&lab);
            }
            assert!(lab.processes().is_empty());
        },
    );
}

#[test]
fn it_mends_a_failed_check_and_a_crash_starting_from_its_own_edit() {
    let lab = lab(&format!(
        "case $(cat) in\n*'on seed'*) sed -i /exit/d bot.sh;;\n*'sh -n'*) sed -i 's/^if$/exit 3/' bot.sh;;\n\
         *) {IMPROVE}; echo if >>bot.sh;;\nesac\n{COST}"
    ));
    let record = lab.evolve();
    assert_outcome(&record, "merged", &["better"]);
    assert_eq!(lab.file_at(WEEK, "bot.sh"), BOT.replace("=5", "=9"));
    assert_eq!((&record["rounds"], &record["cost_usd"]), (&json!(3), &json!(2.25)));
}

#[test]
fn it_revises_its_edit_for_a_reviewer() {
    let script = format!("if grep -q 'Go further'; then sed -i s/=9/=12/ bot.sh; else {IMPROVE}; fi; echo Used $PASS.");
    let mut lab = lab_with(&format!("{GAME}merge = 'review'"), &[], &script, "");
    let github = FakeGithub::start(&mut lab, "");
    let first = lab.evolve();
    github.hub().comment(1, "writer", "/revise Go further");
    lab.json(&["sync"]);
    assert_has(&github.hub().pulls[0].body, &["Revised after review", "redacted"]);
    assert_outcome(&lab.json(&["approve", words(&first["id"])]), "merged", &[]);
    assert_eq!(lab.file_at(WEEK, "bot.sh"), BOT.replace("=5", "=12"));

    lab.write("policy-manager.toml", lab.read("policy-manager.toml").replace("REGION", "GITHUB_TOKEN"));
    lab.run(&["evolve"]).exits(2).says(&["would hand GITHUB_TOKEN"]);
}

#[test]
fn a_bad_key_or_an_outage_makes_the_attempt_wait() {
    let lab = lab("");
    for (script, code) in [
        ("echo 'Error: 401 invalid API key' >&2; exit 1", "needs_person"),
        ("no-such-agent", "needs_person"),
        (r#"echo '{"type": "turn.failed", "error": {"message": "503 overloaded"}}'"#, "outage"),
        ("exit 1", "outage"),
    ] {
        set_script(&lab, script);
        lab.run(&["evolve"]).exits(1);
        let history = lab.history();
        assert_eq!((history.len(), words(&history[0]["reason_code"])), (1, code), "{script}");
    }
    set_script(&lab, IMPROVE);
    assert_outcome(&lab.json(&["sync"])[0], "merged", &[]);
    set_script(&lab, &format!("{COST}; echo connect4 scored 401 and 500 >&2; exit 1"));
    assert_outcome(&lab.evolve(), "rejected", &["exited with code 1"]);
}

#[test]
fn a_run_is_paid_for_once_and_none_starts_when_the_budget_is_spent() {
    let gate = tempfile::tempdir().unwrap();
    let folder = gate.path().display();
    let check = format!("! grep -q =9 bot.sh || [ -e {folder}/reached ] || {{ touch {folder}/reached; sleep 600; }}");
    let game = GAME.replace("sh -n bot.sh", &check) + &format!("[sandbox]\nwrite = ['{folder}']");
    let lab = lab_with(&game, &[], &format!("{IMPROVE}; {COST}"), "[budget]\nusd_per_day = 0.5");
    let mut killed = lab.command(&["evolve"]).spawn().unwrap();
    eventually(|| gate.path().join("reached").exists());
    killed.kill().unwrap();
    killed.wait().unwrap();

    let record = &lab.json(&["sync"])[0];
    assert_outcome(record, "merged", &[]);
    assert_eq!((briefs(&lab, record).len(), &record["cost_usd"]), (1, &json!(0.75)));
    lab.run(&["evolve"]).says(&["`usd_per_day` is 0.5, and 0.75 is spent"]);
    let waiting = &lab.history()[0];
    assert!(waiting["reason_code"] == "over_budget" && briefs(&lab, waiting).is_empty());
}

#[test]
fn doctor_starts_a_program_that_npm_installed_and_names_what_is_missing() {
    let mut lab = Lab::new("[agent]\npreset = 'claude'");
    let (bin, modules) = (lab.outside("home/bin"), lab.outside("home/tools/node_modules"));
    [&bin, &modules.join("cli"), &modules.join("helper")].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    lab.environment.extend([
        ("PATH".into(), format!("{}:/usr/bin:/bin", bin.display())),
        ("ANTHROPIC_API_KEY".into(), String::new()),
    ]);
    lab.run(&["doctor"]).exits(2).says(&["ANTHROPIC_API_KEY is not set", "claude does not start in the sandbox"]);
    lab.run(&["evolve"]).exits(2).says(&["ANTHROPIC_API_KEY is not set"]);

    fs::write(modules.join("helper/version"), "9.9").unwrap();
    fs::write(modules.join("cli/main"), format!("#!/bin/sh\ncat {}/helper/version", modules.display())).unwrap();
    fs::set_permissions(modules.join("cli/main"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink(modules.join("cli/main"), bin.join("claude")).unwrap();
    lab.environment.push(("ANTHROPIC_API_KEY".into(), KEY.into()));
    lab.run(&["doctor"]).exits(0).says(&["`agent` mode", "claude starts in the sandbox: 9.9", "$0.00 of $10.00"]);
}

#[test]
fn the_games_table_wins_and_mistakes_in_it_are_named() {
    let lab = lab("exit 1");
    for (keys, problem) in [
        ("candidates = 3", "`candidates` cannot be set in `agent` mode"),
        ("[agent]\npreset = 'cluade'", "the nearest is `claude`"),
        ("[agent]\npreset = 'aider'", "`agent.model` is required"),
        ("[agent]\nmodel = 'x'", "`agent.model` needs `agent.preset`"),
        ("[agent]\ncommand = ' '", "`agent.command` is empty"),
        ("[agent]\nenv = ['POLICY_MANAGER_TOKEN']", "a credential of this service"),
        ("[agent]\nenv = ['A=1']", "must list names"),
        ("[agent]\nenv = ['UNSET']", "UNSET is not set"),
        ("[agent]\npreset = 'codex'\n[sandbox]\nenv = ['OPENAI_API_KEY']", "the agent's key to every game"),
        ("[agent]\ncommand = 'sh gone.sh'", "gone.sh"),
    ] {
        lab.configure(&format!("mode = 'agent'\n{GAME}{keys}"));
        lab.run(&["doctor"]).exits(2).says(&[problem]);
    }
    lab.configure(&format!("{GAME}[agent]\ncommand = 'sed -i s/=5/=9/'\nargs = '{{files}}'"));
    assert_outcome(&lab.evolve(), "merged", &[]);
    lab.write("policy-manager.toml", "");
    lab.configure(&format!("mode = 'agent'\n{GAME}"));
    lab.run(&["evolve"]).exits(2).says(&["needs `agent.preset` or `agent.command`"]);
}

const GEMINI_QUOTA: &str =
    "You exceeded your current quota, please check your plan and billing details. Please retry in 9s.";

#[test]
fn a_limit_that_will_pass_makes_the_attempt_wait_and_costs_nothing() {
    let lab = lab("");
    for script in [
        "echo \"You've hit your limit · resets 4pm\"".to_owned(),
        format!(
            r#"echo '{{"type": "result", "status": "error", "stats": {{}}, "error": {{"message": "{GEMINI_QUOTA}"}}}}'"#
        ),
    ] {
        set_script(&lab, &script);
        assert_eq!(lab.run(&["evolve", "--json"]).exits(1).json()["reason_code"], "outage", "{script}");
    }
    lab.run(&["doctor"]).says(&["$0.00 of $10.00"]);
}

#[test]
fn a_run_that_was_paid_for_is_repeated_only_for_its_providers_error_and_only_once() {
    let lab = lab(r#"echo '{"is_error": true, "result": "You'"'"'ve hit your limit", "total_cost_usd": 1}'; exit 1"#);
    assert_eq!(lab.run(&["evolve", "--json"]).exits(1).json()["reason_code"], "outage");
    let record = lab.evolve();
    assert_outcome(&record, "rejected", &["hit your limit"]);
    assert_eq!(record["cost_usd"], 2.0);
}

#[test]
fn loose_words_from_a_run_that_was_paid_for_do_not_make_it_run_again() {
    let reconnected =
        r#"echo '{"type": "error", "message": "Reconnecting... 1/5"}'; echo '{"type": "item.started", "item": {}}'"#;
    in_every_case(
        [
            ("echo 'lost connection to the game server' >&2; sleep 600", "timeout = 1"),
            (&format!("{reconnected}; sleep 600"), "timeout = 1"),
            (&format!("{COST}; echo 'ConnectionRefusedError: the game server is unavailable' >&2; exit 1"), ""),
            (&format!("{COST}; echo 'the test of login failed' >&2; exit 1"), ""),
            ("practice 2; exit 1", ""),
        ],
        |(script, keys)| assert_eq!(lab_with(GAME, &[], script, keys).evolve()["reason_code"], "unusable_reply"),
    );
}

/// Puts a script on the lab's `PATH`, as a preset's program.
fn install(lab: &mut Lab, program: &str, script: &str) {
    let file = lab.write(lab.outside("home/bin").join(program), format!("#!/bin/sh\n{script}"));
    fs::set_permissions(&file, fs::Permissions::from_mode(0o755)).unwrap();
    lab.environment.push(("PATH".into(), format!("{}:/usr/bin:/bin", lab.outside("home/bin").display())));
}

#[test]
fn an_agents_tokens_are_priced_and_capped() {
    let tokens = r#"echo '{"type": "turn.completed", "usage": {"input_tokens": 3000000, "cached_input_tokens": 2000000, "output_tokens": 100000}}'"#;
    // The budget counts a model that it does not know at the dearest price, which the record does not claim.
    for (keys, cost, spent) in
        [("model = 'gpt-6.2-sol'\n[budget]\nusd_per_day = 3", Some(3.2), "3.2 is spent"), ("", None, "17 is spent")]
    {
        let mut lab = Lab::new("");
        lab.write("policy-manager.toml", format!("[agent]\npreset = 'codex'\n{keys}"));
        lab.environment.push(("OPENAI_API_KEY".into(), KEY.into()));
        install(&mut lab, "codex", tokens);
        let record = lab.evolve();
        assert_eq!((record["cost_usd"].as_f64(), &record["warnings"]), (cost, &json!([])));
        lab.run(&["evolve"]).exits(1).says(&[spent]);
    }
}

#[test]
fn a_run_that_reports_nothing_is_counted_by_the_minute_even_if_we_are_killed() {
    let lab = lab_with(GAME, &[], "echo $POLICY_MANAGER_USD_LEFT", "[budget]\nusd_per_day = 0.5");
    assert_eq!(lab.evolve()["summary"], "0.50");
    set_script(&lab, "practice note begun; sleep 600");
    let mut killed = lab.command(&["evolve"]).spawn().unwrap();
    eventually(|| {
        lab.history().first().is_some_and(|record| {
            let trace = lab.root.join(format!("runs/g/{}_trace.jsonl", words(&record["game_id"])));
            fs::read_to_string(trace).is_ok_and(|trace| trace.contains("Saved."))
        })
    });
    killed.kill().unwrap();
    killed.wait().unwrap();
    lab.run(&["evolve"]).exits(1).says(&["`usd_per_day` is 0.5, and 0.5 is spent"]);
}

#[test]
fn an_agent_with_no_key_is_free_under_the_default_cap() {
    let mut lab = Lab::new("[agent]\npreset = 'opencode'\nmodel = 'ollama/small'");
    lab.run(&["evolve"]).exits(2).says(&["set `agent.network = true`"]);
    lab.configure(&format!("{}\nnetwork = true", lab.read("games/g/game.toml")));
    install(
        &mut lab,
        "opencode",
        r#"echo '{"type": "step_finish", "part": {"cost": 0, "tokens": {"input": 9000000}}}'"#,
    );
    assert_eq!(lab.evolve()["input_tokens"], 9_000_000);
    lab.run(&["doctor"]).says(&["$0.00 of $10.00"]);
}

#[test]
fn opencode_gets_its_token_and_geminis_provider_under_its_own_names() {
    in_every_case(["google", "gemini"], |provider| {
        let mut lab = Lab::new(&format!("[agent]\npreset = 'opencode'\nmodel = '{provider}/m'"));
        lab.environment.push(("GEMINI_API_KEY".into(), KEY.into()));
        install(&mut lab, "opencode", "echo $* $GOOGLE_GENERATIVE_AI_API_KEY $OPENCODE_CONFIG_CONTENT");
        assert_has(
            words(&lab.evolve()["summary"]),
            &["--model google/m pm-", r#"{"google":{"options":{"baseURL":"http://127"#],
        );
    });
}

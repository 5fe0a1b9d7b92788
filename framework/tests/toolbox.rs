//! The tools that a model gets in `tool_use` mode.

use std::fs;
use std::process::Child;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::*;

fn play(games: u32) -> Say {
    Say::tool("play", json!({"games": games}))
}

fn view(path: &str) -> Say {
    Say::tool("view", json!({"path": path}))
}

fn show_game(id: &str) -> Say {
    Say::tool("show_game", json!({"id": id}))
}

fn tools_in(request: &Value) -> Vec<&str> {
    request["tools"].as_array().unwrap().iter().map(|tool| words(&tool["function"]["name"])).collect()
}

/// What the model was told after each of `calls`, and the attempt's record.
fn answers(lab: &Lab, calls: impl IntoIterator<Item = Say>) -> (Vec<String>, Value) {
    let model = FakeModel::chat(lab, calls.into_iter().chain([Say::text("Done.")]));
    let record = lab.evolve();
    ((1..model.proposals().len()).map(|request| model.told(request)).collect(), record)
}

/// A game that talks on stderr, has a metric, and logs each seed and skill that it plays.
fn logging_lab(keys: &str) -> Lab {
    let lab = Lab::new("");
    let log = lab.outside("log");
    fs::create_dir(&log).unwrap();
    let talk =
        format!("echo \"$seed $SKILL\" >> '{}/games'; echo \"pondering $seed at $SKILL\" >&2\n    echo", log.display());
    let stream = lab.read("play.sh").replace("echo", &talk).replace("{\\\"seed", "{\\\"moves\\\": $SKILL, \\\"seed");
    lab.configure(&format!("{GAME}{keys}\n[sandbox]\nwrite = [{log:?}]"));
    lab.commit(&[("play.sh", &stream)]);
    lab
}

fn logged_games(lab: &Lab) -> Vec<(u64, u64)> {
    let log = fs::read_to_string(lab.outside("log/games")).unwrap();
    let game = |line: &str| line.split_once(' ').map(|(seed, skill)| (seed.parse().unwrap(), skill.parse().unwrap()));
    log.lines().filter_map(game).collect()
}

#[test]
fn the_game_decides_which_tools_are_offered() {
    let all = [
        "str_replace",
        "view",
        "search",
        "check",
        "play",
        "show_game",
        "show_attempt",
        "tune",
        "race",
        "restore",
        "keep",
        "note",
        "shell",
    ];
    let live = ["str_replace", "view", "search", "show_game", "show_attempt", "restore", "keep", "note", "shell"];
    for (config, tools, rounds) in [
        (GAME.to_owned(), &all[..], "40 rounds, 10 minutes of practice."),
        (format!("{GAME}tools = ['str_replace']"), &all[..1], "10 rounds."),
        ("editable_files = ['bot.sh']\ngate = 'experiment'".to_owned(), &live, "40 rounds, 10 minutes of practice."),
        (format!("{GAME}[sandbox]\nenabled = false"), &all[..12], "40 rounds, 10 minutes of practice."),
    ] {
        let lab = Lab::with_game(&config, &[("game.json", "{\"score\": 1}")]);
        let model = FakeModel::chat(&lab, [Say::text("Nothing.")]);
        lab.json(&["evolve", "--dump", "game.json"]);
        assert_eq!(tools_in(&model.proposals()[0]), tools);
        assert_has(&model.told(0), &[rounds]);
    }
}

#[test]
fn a_model_compares_versions_and_submits_the_one_that_it_restores() {
    let lab = logging_lab("max_practice_games = 2000");
    let calls = [
        play(10),
        Say::call("SKILL=5", "SKILL=8"),
        play(20),
        Say::call("SKILL=8", "SKILL=3"),
        play(20),
        Say::tool("restore", json!({"version": "v1"})),
        play(10),
        show_game("v2"),
    ];
    let (told, record) = answers(&lab, calls);
    assert_has(
        &told[0],
        &[
            "parent: mean ",
            "over 10 games",
            "Worst games:\n- parent:",
            "39 rounds, 10 minutes of practice and 1990 practice",
        ],
    );
    assert_has(
        &told[2],
        &["v1: mean ", "Less parent: +", "(95% interval +", "on 20 seeds: better", "moves 8 (parent 5)", " ± "],
    );
    assert_has(
        &told[4],
        &["Less parent: -", "Less v1: -", "worse", "Furthest behind the parent:\n- v2:", "1940 practice"],
    );
    assert_has(&told[5], &["now v1", "were v2"]);
    assert_has(&told[6], &["v1: mean ", "over 30 games"]);
    assert_eq!(told[7].lines().filter(|line| line.contains(" pondering ") && line.ends_with(" at 3")).count(), 20);
    assert_outcome(&record, "merged", &["better"]);
    assert_eq!(record["practice_games"], 80, "the parent plays each seed once");
    assert_has(&lab.file_at(WEEK, "bot.sh"), &["SKILL=8"]);
}

#[test]
fn a_parent_that_is_far_behind_plays_no_more() {
    let (told, record) = answers(&Lab::new(""), [Say::call("SKILL=5", "SKILL=9"), play(40), play(60)]);
    assert_has(&told[2], &["over 100 games", "on 40 seeds: better. It has played no more"]);
    assert_eq!(record["practice_games"], 140);

    let script = [Say::call("SKILL=5", "SKILL=9"), play(40), Say::call("SKILL=9", "SKILL=10"), play(120)];
    let (told, _) = answers(&Lab::new("max_practice_games = 200"), script);
    assert_has(&told[3], &["over 120 games"]);
}

#[test]
fn a_long_stretch_is_replaced_by_its_two_ends() {
    let lab =
        Lab::with_game(GAME, &[("bot.sh", "# Keep.\r\n# First.\r\nA=1\r\nSKILL=5\r\nA=1\r\n# Last.\r\n# Stay.\r\n")]);
    let stretch = |first: &str, through: &str| {
        Say::tool(
            "str_replace",
            json!({"path": "bot.sh", "old_str": first, "through": through, "new_str": "SKILL=8 #"}),
        )
    };
    let calls = [
        stretch("# First.", "A=1"),
        stretch("# Last.", "# First."),
        stretch("A=1", "# Last."),
        stretch("# First.", "A=1\n# Last."),
    ];
    let model = FakeModel::chat(&lab, calls.into_iter().chain([Say::text("Done.")]));
    lab.configure("editable_files = ['bot.sh']\ngate = 'none'");
    lab.write("game.json", "{\"score\": 1}");
    lab.json(&["evolve", "--dump", "game.json"]);
    for (request, refusal) in
        [(1, "through matches 2 times"), (2, "through matches 0 times"), (3, "old_str matches 2 times")]
    {
        assert_has(&model.told(request), &[refusal]);
    }
    assert_eq!(lab.file_at(WEEK, "bot.sh"), "# Keep.\r\nSKILL=8 #\r\n# Stay.\r\n");
}

#[test]
fn check_and_play_show_errors_that_the_model_can_mend() {
    let check = || Say::tool("check", json!({}));
    let calls = [
        Say::call("SKILL=5", "SKILL=7; if"),
        check(),
        Say::call("; if", "; echo no such card >&2; exit 3"),
        check(),
        play(100),
        Say::call("; echo no such card >&2; exit 3", ""),
    ];
    let (told, record) = answers(&Lab::new(""), calls);
    assert_has(&told[1], &["Failed: the check `sh -n bot.sh`", "yntax error"]);
    assert_has(&told[3], &["Passed."]);
    assert_has(&told[4], &["v1 finished no game", "5 of 5 gave no score", "code 3", "no such card", "stopped early"]);
    assert_outcome(&record, "merged", &[]);
}

#[test]
fn an_edit_that_fails_some_games_is_compared_on_the_rest() {
    let lab = Lab::with_game(GAME, &[("play.sh", &stream_scoring("SKILL").replace("))}", r#")), \"deal\": $seed}"#))]);
    let crash = "SKILL=5; [ $((seed % 4)) != 0 ] || { echo boom >&2; exit 3; }";
    let parent = Say::tool("restore", json!({"version": "parent"}));
    let model =
        FakeModel::chat(&lab, [Say::call("SKILL=5", crash), play(16), show_game("v1"), parent, Say::text("No.")]);
    lab.json(&["evolve", "--seed", "1"]);
    let report = model.told(2);
    let deal = report.split("deal ").nth(1).unwrap().split(" (").next().unwrap();
    assert_has(&report, &["gave no score", &format!("deal {deal} (parent {deal})")]);
    assert_has(&model.told(3), &[" none boom\n"]);
}

#[test]
fn a_game_is_shown_whole_with_its_stderr() {
    let lab = logging_lab("");
    let turns: Vec<String> = (0..60_000).map(|turn| format!("turn {turn} went as expected")).collect();
    lab.write("live.json", json!({"game_id": "long", "score": 1, "turns": turns}).to_string());
    let find = Say::tool("show_game", json!({"id": "long", "find": "turn 31234 "}));
    let model = FakeModel::chat(&lab, [Say::call("SKILL=5", "SKILL=7"), play(3), show_game("parent:77"), find]);
    let mut has_asked = false;
    model.improvise(move |request| {
        let report = words(&request["messages"][5]["content"]);
        let worst = report.split("Worst games:\n- ").nth(1).unwrap().split(' ').next().unwrap();
        if std::mem::replace(&mut has_asked, true) { Say::text("Done.") } else { show_game(worst) }
    });
    let record = lab.json(&["evolve", "--dump", "live.json"]);
    assert_has(&model.told(0), &["- long (score 1)"]);
    assert_has(&model.told(3), &["stderr: \npondering 77 at 5\n"]);
    assert_has(&model.told(4), &["turn 31234 went as expected", "Go on with offset"]);
    assert_has(&model.told(5), &["moves: 7", " at 7\n"]);
    assert_eq!(model.told(5).matches("pondering").count(), 1, "only this game's stderr");
    assert_eq!(record["practice_games"], 7, "a game that was kept is not played again");
}

#[test]
fn no_seed_that_a_model_played_or_saw_reaches_a_trial() {
    let lab = logging_lab("");
    let mut seen = String::new();
    let mut trial_seeds = Vec::new();
    // The same `--seed` twice gives both trials the same seeds, and the second brief tells of the first one's losses.
    for (skill, outcome) in [("SKILL=4", "rejected"), ("SKILL=9", "merged")] {
        let earlier = lab.history().first().map_or(json!("none"), |record| record["id"].clone());
        let script = [
            Say::tool("show_attempt", json!({"id": earlier})),
            Say::call("SKILL=5", "SKILL=19"),
            play(50),
            Say::tool("tune", json!({"games": 100})),
            show_game("v1:100000"),
            Say::tool("restore", json!({"version": "parent"})),
            Say::call("SKILL=5", skill),
            Say::text("Done."),
        ];
        let model = FakeModel::chat(&lab, script);
        let record = lab.json(&["evolve", "--seed", "1"]);
        assert_outcome(&record, outcome, &[]);
        assert_has(&model.told(4), &["Tuned SKILL"]);
        assert_has(&model.told(5), &["no such game", "below 100000"]);
        seen += &json!([model.analyses(), model.proposals()]).to_string();
        let pairs = lab.json(&["show", words(&record["id"])])["pairs"].clone();
        trial_seeds.extend(pairs.as_array().unwrap().iter().map(|pair| pair["seed"].as_u64().unwrap()));
    }
    assert_has(&seen, &["one seed scored"]);
    let practised: Vec<u64> = logged_games(&lab).into_iter().filter(|game| game.1 > 9).map(|(seed, _)| seed).collect();
    assert!(practised.len() > 100 && trial_seeds.len() > 40);
    assert!(practised.iter().all(|seed| *seed < 100_000));
    assert!(trial_seeds.iter().all(|seed| *seed >= 100_000 && !seen.contains(&seed.to_string())));
}

#[test]
fn no_tool_shows_a_file_outside_its_lists() {
    let lists = "context_files = ['RULES.md']\nreadable_files = ['lib/**', 'games/**']\n";
    let hidden = ["scorer.txt", "lib/.env", "lib/.gitignore", "wiki/page.txt", "games/g/game.toml"];
    let files = [("RULES.md", "MARK rules\n"), ("lib/cards.sh", "MARK cards\n"), ("lib/data.bin", "MARK \0hidden")];
    let lab = Lab::with_game(GAME, &files);
    hidden.iter().for_each(|path| drop(lab.write(path, "# MARK hidden\n")));
    lab.configure(&format!("# MARK hidden\n{GAME}{lists}"));
    std::os::unix::fs::symlink("../scorer.txt", lab.root.join("lib/link")).unwrap();
    lab.commit(&[]);
    let outside = lab.write(lab.outside("secret_memory.json"), "\"MARK hidden\"");
    lab.write("lib/uncommitted.sh", "MARK hidden");

    let tricks = ["lib/link", "lib/../scorer.txt", "lib/uncommitted.sh", "lib/data.bin", "../secret_memory.json"];
    let paths = hidden.into_iter().chain(tricks).chain([outside.to_str().unwrap()]);
    let others = [show_game("../../../secret"), Say::tool("show_attempt", json!({"id": "scorer.txt"}))];
    let allowed = [view("./lib/cards.sh"), view("RULES.md"), Say::tool("search", json!({"pattern": "MA.K"}))];
    let (told, _) = answers(&lab, allowed.into_iter().chain(paths.map(view)).chain(others));
    assert_has(&told[0], &["lib/cards.sh, lines 1 to 1 of 1:\nMARK cards"]);
    assert_has(&told[1], &["MARK rules"]);
    assert_has(&told[2], &["RULES.md:1: MARK rules\nlib/cards.sh:1: MARK cards\n"]);
    assert_eq!(told.len(), 16);
    assert!(told[3..].iter().all(|answer| answer.starts_with("Error")), "{told:#?}");
    assert!(!told.concat().contains("hidden"));
}

#[test]
fn an_earlier_attempt_is_shown_only_while_its_files_are_editable() {
    let lab = Lab::with_game(&GAME.replace("'bot.sh']", "'bot.sh', 'plan.txt']"), &[("plan.txt", "Old plan\n")]);
    let edit_plan = Say::tool("str_replace", json!({"path": "plan.txt", "old_str": "Old", "new_str": "New"}));
    let (_, earlier) = answers(&lab, [Say::call("SKILL=5", "SKILL=3"), edit_plan]);
    let show = || Say::tool("show_attempt", json!({"id": earlier["id"]}));
    assert_has(&answers(&lab, [show()]).0[0], &["rejected: worse", "A bad game", "+SKILL=3", "+New plan"]);
    lab.configure(GAME);
    let told = answers(&lab, [show()]).0.remove(0);
    assert!(told.contains("rejected: worse") && !told.contains("New plan"), "{told}");
}

#[test]
fn the_tuner_writes_its_values_into_the_edit() {
    let lab = Lab::new("");
    let tune = |games| Say::tool("tune", json!({"games": games}));
    let (told, record) = answers(&lab, [Say::call("A bot", "A keen bot"), tune(3), tune(200), view("bot.sh")]);
    assert_has(&told[1], &["takes at least"]);
    assert_has(&told[2], &["Tuned SKILL", "were v1 and are now v2"]);
    assert!(told[3].contains("A keen bot") && !told[3].contains("SKILL=5 "), "{}", told[3]);
    assert_outcome(&record, "merged", &["better"]);
    assert!(
        (30..=210 + std::thread::available_parallelism().unwrap().get() as u64)
            .contains(&record["practice_games"].as_u64().unwrap()),
        "{record}"
    );
}

#[test]
fn a_new_file_is_played_and_lands_only_where_create_is_listed() {
    let config = GAME.replace("'bot.sh']", "'bot.sh', 'parts/**']");
    let lab = Lab::with_game(&config, &[("parts/old.sh", "")]);
    let create = |path: &str| Say::tool("create", json!({"path": path, "text": "SKILL=8\n"}));
    assert_has(&answers(&lab, [create("parts/new.sh")]).0[0], &["there is no tool `create`"]);

    lab.configure(&format!("{config}tools = ['str_replace', 'create', 'play']"));
    let refused = ["play.sh", "parts/../x", "parts/.gitignore", "parts/OLD.sh", "parts/old.sh/x", "parts/game.toml"];
    let edits = [create("parts/deep/new.sh"), Say::call("SKILL=5", ". parts/deep/new.sh"), play(10)];
    let (told, record) = answers(&lab, refused.map(create).into_iter().chain(edits));
    assert!(told[..6].iter().all(|answer| answer.starts_with("Error")), "{told:#?}");
    assert_has(&told[8], &["on 10 seeds: better"]);
    assert_outcome(&record, "merged", &[]);
    assert_eq!(record["files_changed"], json!(["bot.sh", "parts/deep/new.sh"]));
    lab.json(&["reset"]);
    assert_eq!(lab.history()[0]["files_changed"], record["files_changed"], "it graduates too");
}

#[test]
fn notes_are_bounded_outlive_the_week_and_can_be_cleared() {
    let lab = Lab::new("");
    let note = |text: String| Say::tool("note", json!({"text": text}));
    let findings = (1..=22).map(|number| note(format!("Finding\n{number}.")));
    let (told, record) = answers(&lab, [note("x".repeat(601))].into_iter().chain(findings));
    assert_has(&told[0], &["600 bytes"]);
    lab.json(&["reset"]);
    let notes = lab.json(&["notes"]);
    assert_eq!(
        (notes.as_array().unwrap().len(), &notes[0]),
        (20, &json!({"number": 3, "attempt": record["id"], "text": "Finding 3."}))
    );
    lab.run(&["notes"]).exits(0).says(&["Finding 22."]);

    let model = FakeModel::chat(&lab, [note("From a dry run".to_owned()), Say::text("No."), Say::text("No.")]);
    lab.json(&["evolve", "--dry-run"]);
    assert_has(&model.told(0), &["- [3] Finding 3.\n", "- [22] Finding 22.\n"]);
    assert_eq!(lab.json(&["notes"]), notes);
    assert_eq!(lab.json(&["notes", "--clear"]), json!({"cleared": 20}));
    lab.evolve();
    assert!(!model.told(2).contains("Finding"));
}

#[test]
fn bad_arguments_get_an_answer_that_says_what_to_send() {
    let raw = |name: &str, arguments: &str| Say::Tools(vec![(name.to_owned(), arguments.to_owned())]);
    let cases = [
        (raw("play", ""), "`games` is missing. Send an object such as {\"games\": 200}"),
        (raw("play", "{\"games\": -1}"), "a whole number"),
        (raw("play", "{\"games\": 0}"), "at least 1"),
        (raw("play", "{\"games\": \"4\"}"), "over 4 games"),
        (raw("view", "{\"path\": "), "cut off. Send an object such as {\"path\""),
        (raw("view", "[1]"), "`path` is missing"),
        (raw("view", "{\"path\": \"bot.sh\", \"start\": 1e30}"), "has 2 lines"),
        (raw("search", "{\"pattern\": \"(\"}"), "No line matches"),
        (raw("restore", "{\"version\": 7}"), "or version (parent)"),
        (raw("show_game", "{\"id\": \"parent:1\", \"offset\": 9999}"), "Send an offset below"),
        (raw("bash", "{}"), "The tools are: str_replace, view,"),
    ];
    let (told, _) = answers(&Lab::new(""), cases.iter().map(|(call, _)| call.clone()));
    assert_eq!(told.len(), cases.len());
    told.iter().zip(cases).for_each(|(told, (_, expected))| assert_has(told, &[expected]));
}

#[test]
fn a_model_that_would_never_stop_is_made_to_finish_within_its_rounds_and_games() {
    let lab = Lab::new("max_rounds = 6\nmax_practice_games = 50");
    let model =
        FakeModel::chat(&lab, [Say::call("SKILL=5", "SKILL=7"), play(10), play(1000), play(1), play(2), play(3)]);
    let record = lab.evolve();
    assert_has(&model.told(2), &["[Left: 4 rounds, 10 minutes of practice and 30 practice games.]"]);
    assert_has(&model.told(3), &["over 25 games", "fewer games than you asked", "0 practice games. Finish now"]);
    assert_has(&model.told(5), &["too little practice", "Your next reply is your last"]);
    assert_outcome(&record, "merged", &[]);
    assert_eq!((&record["rounds"], &record["practice_games"]), (&json!(6), &json!(50)));
}

#[test]
fn practice_ends_before_the_days_budget_does() {
    let lab = Lab::new("");
    let budget = "max_tokens = 100\n[budget]\ngames_per_day = 400\ntokens_per_day = 135000";
    let model = FakeModel::start(&lab, "openai-compatible", budget, [Say::call("SKILL=5", "SKILL=9"), play(5000)]);
    model.improvise(|_| view("bot.sh"));
    let record = lab.evolve();
    assert_outcome(&record, "merged", &["better"]);
    assert!((150..200).contains(&record["practice_games"].as_u64().unwrap()), "{record}");
    let requests = model.proposals().len();
    assert!((4..30).contains(&requests), "{requests}");
    assert_has(&model.told(requests - 1), &["Your next reply is your last"]);
}

#[test]
fn one_reply_that_is_cut_off_does_not_cost_a_version_that_was_played() {
    let lab = Lab::new("");
    let cut_off = Say::Stopping("max_tokens", Say::call("SKILL=7", "SKILL=1").into());
    let model =
        FakeModel::start(&lab, "anthropic", "", [Say::call("SKILL=5", "SKILL=7"), play(5), cut_off, Say::text("Ok.")]);
    assert_outcome(&lab.evolve(), "merged", &[]);
    assert_has(&model.told(3), &["which is v1", "+SKILL=7", "v1: mean ", "Your last reply was dropped"]);
    assert_has(&lab.file_at(WEEK, "bot.sh"), &["SKILL=7"]);
}

#[test]
fn a_change_of_tools_in_mid_attempt_keeps_the_edit_and_sends_no_old_reasoning() {
    let lab = Lab::new("tools = ['str_replace']");
    let script = [Say::call("SKILL=5", "SKILL=7"), Say::error(503, &[], json!("down")), Say::text("Done.")];
    let model = FakeModel::start(&lab, "anthropic", "retries = 0", script);
    lab.run(&["evolve"]).exits(1);
    lab.configure(GAME);
    assert_outcome(&lab.evolve(), "merged", &[]);
    assert_eq!(model.proposals()[2]["messages"].as_array().unwrap().len(), 1);
    assert_has(&model.told(2), &["Your edit so far", "+SKILL=7"]);
}

#[test]
fn an_outage_in_practice_is_waited_out_and_the_model_never_hears_of_it() {
    let lab = Lab::new("");
    let (server, model) =
        (GameServer::start(&lab, Symptom::Aborts), FakeModel::chat(&lab, [Say::call("SKILL=5", "SKILL=7")]));
    let failing = server.clone();
    model.improvise(move |_| {
        failing.go_down_after(0);
        play(10)
    });
    assert_eq!(lab.run(&["evolve", "--json"]).exits(1).json()["reason_code"], "outage");
    server.come_back();
    model.will_say([Say::text("Done.")]);
    assert_outcome(&lab.evolve(), "merged", &[]);
    assert_has(&model.told(2), &["v1: mean ", "over 10 games"]);
}

#[test]
fn a_kill_after_each_tool_call_loses_nothing() {
    let script = [
        view("bot.sh"),
        Say::tool("search", json!({"pattern": "SKILL"})),
        Say::call("SKILL=5", "SKILL=7"),
        Say::tool("check", json!({})),
        play(12),
        show_game("v1:77"),
        Say::tool("tune", json!({"games": 100})),
        play(6),
        Say::tool("note", json!({"text": "More is better."})),
        Say::tool("show_attempt", json!({"id": "none"})),
        Say::tool("restore", json!({"version": "v1"})),
        Say::text("More skill."),
    ];
    let [undisturbed, killed] = [false, true].map(|kills| {
        let (lab, running) = (logging_lab(""), Arc::new(Mutex::new(None::<Child>)));
        let (model, script, victim, mut killed_at) = (FakeModel::chat(&lab, []), script.clone(), running.clone(), 0);
        // The request that follows a call arrives only once the call is over.
        model.improvise(move |request| {
            let round = request["messages"].as_array().unwrap().len() / 2 - 1;
            if kills && round > std::mem::replace(&mut killed_at, round) {
                let mut victim = victim.lock().unwrap();
                victim.as_mut().map(|child| child.kill().and_then(|()| child.wait())).unwrap().unwrap();
            }
            script[round].clone()
        });
        while lab.history().first().is_none_or(|record| record["outcome"].is_null()) {
            *running.lock().unwrap() = Some(lab.command(&["evolve", "--seed", "1"]).spawn().unwrap());
            eventually(|| running.lock().unwrap().as_mut().unwrap().try_wait().unwrap().is_some());
        }
        let mut requests = model.proposals();
        assert_eq!(requests.len(), if kills { 23 } else { 12 }, "only the request that was cut off is sent again");
        assert_has(&requests.last().unwrap().to_string(), &["Tuned SKILL", "Passed.", "pondering 77", "Saved."]);
        requests.dedup();
        assert_eq!(requests.len(), 12, "and it is the same request");
        let mut practice: Vec<_> = logged_games(&lab).into_iter().filter(|game| game.0 < 100_000).collect();
        practice.sort();
        let record = lab.history().remove(0);
        let fields = ["outcome", "rounds", "input_tokens", "practice_games"].map(|field| record[field].clone());
        (fields, practice, lab.file_at(WEEK, "bot.sh"), lab.json(&["notes"]).as_array().unwrap().len())
    });
    assert_eq!(killed, undisturbed);
    assert_eq!(killed.0[0], "merged");
}

#[test]
fn forty_rounds_on_a_large_bot_fit_and_mostly_repeat_their_prefix() {
    let part = |number| {
        format!("part_{number}() {{\n{}}}\n", format!("  : weigh \"card {number}\" against the rest\n").repeat(12))
    };
    let bot = BOT.to_owned() + &(0..660).map(part).collect::<String>();
    assert!(bot.len() > 300_000);
    let lab = Lab::with_game(&format!("{GAME}[trial]\nmax_pairs = 40"), &[("bot.sh", &bot)]);
    let pages = (0..37).map(|page| Say::tool("view", json!({"path": "bot.sh", "start": 1 + page * 200})));
    let script = [Say::call("SKILL=5", "SKILL=9"), play(4)].into_iter().chain(pages).chain([Say::text("Done.")]);
    let model = FakeModel::chat(&lab, script);
    assert_outcome(&lab.evolve(), "merged", &[]);
    assert_has(&model.told(0), &["bot.sh is too long to show (9242 lines)", "\n17: part_1() {\n"]);

    // Providers cache the tools, and then the messages.
    let sent = |request: &Value| format!("{}{}", request["tools"], request["messages"]);
    let requests: Vec<String> = model.proposals().iter().map(sent).collect();
    let repeated = |pair: &[String]| pair[0].bytes().zip(pair[1].bytes()).take_while(|(a, b)| a == b).count();
    let (largest, total) = (requests.iter().map(String::len).max().unwrap(), requests.concat().len());
    let share = requests.windows(2).map(repeated).sum::<usize>() as f64 / total as f64;
    println!(
        "{} requests; the largest has {largest} bytes, and {:.1}% of all bytes repeat",
        requests.len(),
        100.0 * share
    );
    assert_eq!(requests.len(), 40);
    assert!(largest < 3 * 100_000, "100,000 tokens, even at three bytes each");
    assert!(share > 0.8);
    assert_has(requests.last().unwrap(), &["Your work so far", "v1: mean ", "+SKILL=9"]);
}

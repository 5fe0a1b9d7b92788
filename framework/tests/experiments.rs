//! Live games with several edits in play at once. Deals are random, so the edits' worth is far beyond doubt.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::ladder::*;
use crate::support::*;

fn deals(lab: &Lab, count: usize) -> Vec<Value> {
    (0..count).map(|_| lab.json(&["checkout"])).collect()
}

fn count_with(deals: &[Value], texts: &[&str]) -> usize {
    deals.iter().filter(|deal| texts.iter().all(|text| bot_in(deal).contains(text))).count()
}

fn games_of(record: &Value) -> u64 {
    ["games_with", "games_without"].map(|side| record["experiment"][side].as_u64().unwrap()).iter().sum()
}

#[test]
fn an_edit_in_play_has_no_outcome_and_lands_with_its_evidence_once_games_keep_it() {
    let (lab, model) = lab("checks = ['sh -n bot.sh']", [turn_on("A"), Say::no_edits()]);
    let [edit] = propose(&lab);
    assert_eq!((&edit["outcome"], &edit["reason_code"]), (&Value::Null, &json!("in_play")));
    assert_eq!(lab.file_at(WEEK, "bot.sh"), SWITCHES);
    (0..4).for_each(|_| drop(play(&lab)));
    assert_has(&model.told(1), &["Edits in play", "+A=1"]);
    lab.run(&["status"]).says(&["in play", "Write A=1", "a game (95% interval", "2 games with it and 2 without"]);
    let dashboard = Daemon::with_flags(&lab, "dashboard.log", &["--read-only"]);
    assert_has(&dashboard.text("GET /", &[]).1, &["In play", "2 games with it and 2 without"]);

    let kept = decide(&lab, &edit);
    assert_outcome(&kept, "merged", &["kept after an experiment: +9", "4 games with it and 4 without"]);
    assert_eq!(lab.file_at(WEEK, "bot.sh"), SWITCHES.replace("A=0", "A=1"));
    assert_has(lab.git.find_commit(lab.tip(WEEK).unwrap()).unwrap().message().unwrap(), &["kept after", "optimistic"]);
    assert_eq!(lab.json(&["checkout"])["commit"], kept["commit"]);
    assert_eq!(lab.git.references_glob("refs/policy-manager-edits/*").unwrap().count(), 0);
}

#[test]
fn each_edit_is_in_half_of_the_deals_and_each_deal_is_a_real_commit() {
    let (lab, model) = lab("analyse = 'as_needed'\n[experiment]\nat_once = 3", ["A", "B", "C", "E"].map(turn_on));
    let [.., fourth] = propose::<4>(&lab);
    assert_eq!((&fourth["reason_code"], model.proposals().len(), model.analyses().len()), (&json!("no_place"), 3, 3));
    let deals = deals(&lab, 12);
    for pair in deals.chunks(2) {
        assert_eq!(["A=1", "B=1", "C=1"].map(|edit| count_with(pair, &[edit])), [1; 3]);
    }
    assert!(deals.iter().all(|deal| lab.file_at(words(&deal["commit"]), "bot.sh") == bot_in(deal)));
    assert_eq!(deals.iter().map(|deal| words(&deal["commit"])).collect::<HashSet<_>>().len(), 12);

    let listed = lab.run(&["history"]).says(&["in play", "`--all`"]).stdout;
    assert!(!listed.contains(words(&fourth["id"])), "{listed}");
    lab.run(&["history", "--all"]).says(&[words(&fourth["id"])]);
    assert_eq!(lab.history().len(), 4);
    let dashboard = Daemon::with_flags(&lab, "dashboard.log", &["--read-only"]);
    let page = dashboard.text("GET /games/g", &[]).1;
    assert!(page.contains("Not listed: 1 game") && !page.contains(words(&fourth["id"])), "{page}");
}

#[test]
fn a_harmful_edit_and_one_that_crashes_are_dropped_within_a_few_games_and_their_places_refilled() {
    for (switch, evidence) in [("B", "dropped after an experiment: -"), ("D", "score): 3 with it and 0 without")] {
        let (lab, model) = lab("[experiment]\nat_once = 1", [turn_on(switch)]);
        let [edit] = propose(&lab);
        let dropped = decide(&lab, &edit);
        assert_outcome(&dropped, "rejected", &[evidence]);
        assert!(games_of(&dropped) <= 6, "{dropped:#}");
        model.will_say([turn_on("A")]);
        play(&lab);
        assert_has(words(&lab.json(&["status"])["open"][0]["summary"]), &["A=1"]);
    }
}

#[test]
fn a_harmful_edit_stops_being_dealt_while_no_cycle_runs() {
    let (lab, _model) = lab("", [turn_on("B")]);
    let [edit] = propose(&lab);
    for deal in deals(&lab, 6) {
        lab.json(&["submit", lab.write(lab.outside("dump.json"), dump_of(&deal).to_string()).to_str().unwrap()]);
    }
    assert_eq!((count_with(&deals(&lab, 4), &["B=1"]), &now(&lab, &edit)["outcome"]), (0, &Value::Null));
}

#[test]
fn games_count_once_for_the_commit_that_they_name_however_late_and_in_whatever_order() {
    let (lab, _model) = lab("", [turn_on("A")]);
    let [edit] = propose(&lab);
    let dumps: Vec<Value> = deals(&lab, 6).iter().map(dump_of).collect();
    let mut abbreviated = dumps[1].clone();
    abbreviated["commit"] = json!(words(&dumps[1]["commit"])[..10].to_uppercase());
    let aborted = json!({"commit": dumps[2]["commit"], "aborted": "the ladder is down"});
    if has_git_program() {
        lab.run_git(&["gc", "--quiet", "--prune=now"]);
    }
    [&dumps[5], &dumps[0], &dumps[5], &abbreviated, &aborted].into_iter().for_each(|dump| drop(hand_in(&lab, dump)));
    lab.write("nameless.json", json!({"score": 99}).to_string());
    lab.run(&["evolve", "--dump", "nameless.json"]).exits(0).says(&["has no `commit`", "checkout --json"]);
    assert_eq!(games_of(&now(&lab, &edit)), 3);
    assert_outcome(&decide(&lab, &edit), "merged", &[]);
}

#[test]
fn an_edit_whose_games_never_come_back_is_dropped() {
    let (mut lab, _model) = lab("", [turn_on("A")]);
    let [edit] = propose(&lab);
    let without = deals(&lab, 20).into_iter().filter(|deal| !bot_in(deal).contains("A=1"));
    without.map(|deal| json!({"commit": deal["commit"], "score": 1})).for_each(|dump| drop(hand_in(&lab, &dump)));
    lab.set_clock("2026-12-23T12:11:00Z");
    lab.json(&["sync"]);
    assert_outcome(&now(&lab, &edit), "rejected", &["seldom come back", "0 games with it and 10 without"]);
}

#[test]
fn edits_that_touch_one_line_or_fail_the_checks_together_are_never_dealt_together() {
    let check = "checks = ['! (grep -q A=1 bot.sh && grep -q C=1 bot.sh)']";
    let rivals = [(Say::edit("bot.sh", "A=0", "A=2"), "A=2", "conflict"), (turn_on("C"), "C=1", "check_failed")];
    for (rival, text, fate) in rivals {
        let (lab, _model) = lab(check, [turn_on("A"), rival]);
        let edits: [Value; 2] = propose(&lab);
        let deals = deals(&lab, 50);
        let last = &deals[10..];
        assert!(count_with(last, &["A=1"]) > 0 && count_with(last, &[text]) > 0);
        assert_eq!(count_with(&deals, &["A=1", text]), 0);
        // Whichever is kept first leaves no room for the other.
        let codes = edits.each_ref().map(|edit| decide(&lab, edit)["reason_code"].clone());
        assert!(codes.contains(&json!("kept")) && codes.contains(&json!(fate)), "{codes:?}");
    }
}

#[test]
fn only_the_share_of_games_carries_edits() {
    let (lab, _model) = lab("[experiment]\nshare = 0.25", [turn_on("A")]);
    let [edit] = propose(&lab);
    let deals = deals(&lab, 16);
    let plain = deals.iter().filter(|deal| deal["commit"] == edit["parent"]).count();
    assert_eq!((plain, count_with(&deals, &["A=1"])), (12, 2));
}

#[test]
fn edits_on_neighbouring_lines_outlive_new_commits_on_base_and_the_end_of_a_week() {
    let (mut lab, model) = lab("", [turn_on("A")]);
    let [first] = propose(&lab);
    assert_outcome(&decide(&lab, &first), "merged", &[]);
    model.will_say([Say::edit("bot.sh", "B=0", "B=0 C=1")]);
    lab.json(&["notes", "--add", "This ends the rest of a model that had nothing to say."]);
    let [second] = propose(&lab);
    play(&lab);
    lab.commit(&[("news.txt", "")]);
    play(&lab);
    let late = dump_of(&lab.json(&["checkout"]));

    lab.environment.push(("POLICY_MANAGER_NOW".into(), "2026-12-29T12:00:00Z".into()));
    assert_has(&bot_in(&lab.json(&["checkout"])), &["A=1"]);
    hand_in(&lab, &late);
    let moved = now(&lab, &second);
    assert_eq!((&moved["week_branch"], games_of(&moved)), (&json!("policy/g/2026-W53"), 3));
    assert_outcome(&decide(&lab, &second), "merged", &["kept"]);
    assert_has(&lab.file_at("policy/g/2026-W53", "bot.sh"), &["A=1\nB=0 C=1"]);
    assert_eq!(
        (lab.file_at("policy/g/2026-W53", "news.txt"), lab.file_at("main", "bot.sh")),
        ("".into(), SWITCHES.into())
    );
}

#[test]
fn under_review_no_game_runs_an_edit_until_it_is_approved_and_it_is_not_reviewed_twice() {
    let (lab, _model) = lab("merge = 'review'", [turn_on("A"), turn_on("C")]);
    let [edit, other] = propose(&lab);
    assert_outcome(&edit, "awaiting_review", &["lets it into live games"]);
    assert_eq!(count_with(&deals(&lab, 4), &["=1"]), 0);
    for edit in [&edit, &other] {
        assert_eq!(lab.json(&["approve", words(&edit["id"])])["reason_code"], "in_play");
    }
    assert_outcome(&lab.json(&["reject", words(&other["id"]), "--reason", "No"]), "rejected", &["No"]);
    assert_eq!(count_with(&deals(&lab, 4), &["C=1"]), 0);
    assert_outcome(&decide(&lab, &edit), "merged", &["kept"]);
}

#[test]
fn a_reviewed_pull_request_stays_open_while_in_play_and_its_approval_outlasts_the_week() {
    let (mut lab, _model) = lab("merge = 'review'", ["A", "C"].map(turn_on));
    let github = FakeGithub::start(&mut lab, "");
    let [edit, regretted] = propose(&lab);
    assert_has(&github.hub().pulls[0].body, &["Not measured yet", "let it into live games", "outside the sandbox"]);
    (1..=2).for_each(|number| github.hub().comment(number, "writer", "/approve"));
    let tip = lab.git.find_commit(lab.tip(WEEK).unwrap()).unwrap();
    let week = format!("refs/heads/{WEEK}");
    lab.git.commit(Some(&week), &tip.author(), &tip.author(), "Not pushed", &tip.tree().unwrap(), &[&tip]).unwrap();
    drop(tip);
    lab.json(&["sync"]);
    assert_eq!((count_with(&deals(&lab, 2), &["C=1"]), github.hub().pulls[0].merged_as), (1, None));
    github.hub().comment(2, "writer", "/reject On second thoughts");
    play(&lab);
    assert_outcome(&now(&lab, &regretted), "rejected", &["second thoughts"]);

    lab.environment.push(("POLICY_MANAGER_NOW".into(), "2026-12-29T12:00:00Z".into()));
    assert_outcome(&decide(&lab, &edit), "merged", &["kept"]);
    let hub = github.hub();
    let second = hub.pulls.last().unwrap();
    assert!(hub.pulls[0].is_closed && hub.pulls[0].merged_as.is_none() && second.merged_as.is_some());
    assert_eq!(second.merged_as, hub.tip("policy/g/2026-W53"));
    assert_has(&second.body, &["### Kept: +", "weaker than a trial's", "outside the sandbox"]);
}

#[test]
fn a_batch_of_games_fills_every_free_place_and_only_the_telling_games_are_analysed() {
    let (lab, model) = lab("analyse = 'as_needed'\n[experiment]\nat_once = 2", ["A", "C"].map(turn_on));
    for score in [50, 3, 40, 45, 60, 55] {
        lab.write("dump.json", json!({"game_id": format!("g{score}"), "score": score}).to_string());
        lab.json(&["submit", "dump.json"]);
    }
    lab.evolve();
    let status = lab.json(&["status"]);
    assert_eq!(
        (status["open"].as_array().unwrap().len(), &status["queued"], model.analyses().len()),
        (2, &json!(0), 2)
    );
    assert_has(&model.analyses()[0].to_string(), &["worst of 6 games", "g3", "g55"]);
}

#[test]
fn copies_are_bounded_but_outlast_their_games_and_keep_their_set_up_when_base_moves() {
    let (lab, _model) = lab("setup = 'mkdir libs && echo here > libs/x'", []);
    let still_out = lab.json(&["checkout"]);
    for number in 0..20 {
        lab.commit(&[("news.txt", &number.to_string())]);
        let dump = dump_of(&lab.json(&["checkout"]));
        lab.json(&["submit", lab.write(lab.outside("dump.json"), dump.to_string()).to_str().unwrap()]);
    }
    assert_eq!(lab.root.join("runs/.state/deals/g").read_dir().unwrap().count(), 17);
    assert_eq!(std::fs::read_to_string(Path::new(words(&still_out["path"])).join("libs/x")).unwrap(), "here\n");
}

#[test]
fn a_hundred_kills_lose_no_game_and_count_none_twice() {
    let (lab, model) = lab("checks = ['sh -n bot.sh']\nanalyse = 'as_needed'", []);
    let mut proposals = 0;
    model.improvise(move |_| {
        proposals += 1;
        let text = format!("# {proposals}\n{}", if proposals % 2 == 0 { "# A=1\n" } else { "# B=1\n" });
        Say::edit("bot.sh", "C=0\n", &format!("C=0\n{text}"))
    });
    let (mut random, mut kills, mut usual) = (ChaCha8Rng::seed_from_u64(1), 0, HashMap::new());
    // As a harness would, it runs a command again until that succeeds.
    let mut survive = |arguments: &[&str], kills: &mut u32| loop {
        let (started, mut child) = (Instant::now(), lab.command(&[arguments, &["--json"]].concat()).spawn().unwrap());
        let usual = usual.entry(arguments[0].to_owned()).or_insert(Duration::from_millis(100));
        let deadline = random.random_bool(0.6).then(|| usual.mul_f64(random.random()));
        while child.try_wait().unwrap().is_none() && deadline.is_none_or(|deadline| started.elapsed() < deadline) {
            std::thread::sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        let ran = Ran::of(child.wait_with_output().unwrap());
        if ran.code.is_some() {
            *usual = started.elapsed();
            return ran.exits(0).json();
        }
        *kills += 1;
    };
    let mut played = Vec::new();
    while kills < 100 {
        let checkout = survive(&["checkout"], &mut kills);
        let commit = lab.git.find_commit(words(&checkout["commit"]).parse().unwrap()).unwrap();
        assert_eq!(lab.file_at(words(&checkout["commit"]), "bot.sh"), bot_in(&checkout));
        let bot = bot_in(&checkout);
        let score = bot.matches("A=1").count() as i64 - bot.matches("B=1").count() as i64;
        let dump = json!({"game_id": played.len().to_string(), "commit": checkout["commit"], "score": score});
        let file = lab.write(lab.outside("dump.json"), dump.to_string());
        let record = survive(&["evolve", "--dump", file.to_str().unwrap()], &mut kills);
        assert_eq!(record["game_id"], dump["game_id"]);
        played.push(commit.message().unwrap().to_owned());
    }
    lab.json(&["sync"]);
    let history = lab.history();
    assert_eq!((&lab.json(&["status"])["games"], history.len()), (&json!(played.len()), played.len()));
    let edits: Vec<&Value> = history.iter().filter(|record| record["experiment"].is_object()).collect();
    for edit in &edits {
        let name = words(&edit["experiment"]["name"]);
        let dealt = |side| {
            played
                .iter()
                .flat_map(|text| text.lines())
                .filter(|line| line.starts_with(side) && line.contains(name))
                .count()
        };
        let counted = ["games_with", "games_without"].map(|side| edit["experiment"][side].as_u64().unwrap() as usize);
        assert_eq!(counted, ["On: ", "Off: "].map(dealt), "{edit:#}");
    }
    let kept = edits.iter().filter(|edit| edit["outcome"] == "merged").count();
    assert_eq!(lab.file_at(WEEK, "bot.sh").matches("=1").count(), kept);
    println!("{kills} kills over {} games; {} edits, of which {kept} were kept", played.len(), edits.len());
}

#[test]
fn a_spent_budget_stops_new_edits_but_not_verdicts_and_leaves_no_backlog() {
    let (lab, model) = lab("analyse = 'as_needed'", [turn_on("A")]);
    let [edit] = propose(&lab);
    let settings = lab.read("policy-manager.toml");
    lab.write("policy-manager.toml", format!("{settings}\n[budget]\ntokens_per_day = 19000"));
    for _ in 0..8 {
        let dump = lab.write(lab.outside("dump.json"), dump_of(&lab.json(&["checkout"])).to_string());
        lab.run(&["evolve", "--dump", dump.to_str().unwrap()]).exits(1).says(&["budget has no room"]);
    }
    assert_outcome(&now(&lab, &edit), "merged", &["kept"]);
    assert_eq!(Daemon::with_flags(&lab, "dashboard.log", &["--read-only"]).request("GET /healthz", &[], "").0, 200);
    lab.write("policy-manager.toml", settings);
    lab.json(&["sync"]);
    assert_eq!(model.proposals().len(), 3);
}

#[test]
fn dumps_that_count_for_nothing_are_a_problem_that_status_names() {
    for lost in ["commit", "score"] {
        let (lab, _model) = lab("", [turn_on("A")]);
        propose::<1>(&lab);
        // With so many others out, no game can be told by its checkout.
        (0..25).for_each(|_| drop(lab.json(&["checkout"])));
        for _ in 0..20 {
            assert_eq!(lab.json(&["status"])["problem"], Value::Null);
            let mut dump = dump_of(&lab.json(&["checkout"]));
            dump[lost].take();

            lab.json(&["submit", lab.write(lab.outside("dump.json"), dump.to_string()).to_str().unwrap()]);
        }
        lab.run(&["status"]).says(&["none of the latest 20 games", &format!("`{lost}`")]);
    }
}

//! An outage says nothing about a bot: work waits for it to pass, and then ends as it would have without it.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const SYMPTOMS: [Symptom; 2] = [Symptom::Aborts, Symptom::Crashes];
/// How many games a report plays a side, under `SHORT_TRIALS`.
const REPORT_GAMES: usize = 50;
const SHORT_TRIALS: &str = "[trial]\nmax_pairs = 50";

/// A game that crashes for everyone cannot be told from a broken harness.
fn code_for(symptom: Symptom) -> &'static str {
    if matches!(symptom, Symptom::Crashes) { "needs_person" } else { "outage" }
}

/// The record of an attempt that the command had to leave open.
#[track_caller]
fn held_up(lab: &Lab, arguments: &[&str]) -> Value {
    let record = lab.run(&[arguments, &["--json"]].concat()).exits(1).json();
    assert!(record["outcome"].is_null(), "{record:#}");
    record
}

#[track_caller]
fn assert_merged_at_last(waiting: &Value, record: &Value) {
    assert_outcome(record, "merged", &[]);
    assert_eq!(record["id"], waiting["id"]);
}

fn go_down_as_the_model_replies(server: &GameServer, model: &FakeModel) {
    let mut server = Some(server.clone());
    model.improvise(move |request| {
        server.take().inspect(GameServer::go_down);
        Say::skill(skill_in(request), skill_in(request) + 2)
    });
}

fn week_with_a_gain(symptom: Symptom) -> (Lab, FakeModel, GameServer) {
    let (lab, model) = Lab::that_improves(SHORT_TRIALS);
    let server = GameServer::start(&lab, symptom);
    assert_outcome(&lab.evolve(), "merged", &[]);
    (lab, model, server)
}

#[track_caller]
fn assert_week_cannot_end(lab: &Lab, arguments: &[&str]) {
    let ran = lab.run(arguments);
    assert_ne!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
    let status = lab.json(&["status"]);
    assert_eq!(status["branch"], WEEK);
    assert!(status["problem"].is_string(), "{status}");
}

#[track_caller]
fn assert_week_ended_whole(lab: &Lab) {
    let graduations: Vec<Value> = lab.history().into_iter().filter(|record| record["kind"] == "graduation").collect();
    assert_eq!(graduations.len(), 1, "{graduations:#?}");
    assert_outcome(&graduations[0], "awaiting_review", &["better"]);
    assert_eq!(lab.file_at(words(&graduations[0]["commit"]), "bot.sh"), BOT.replace('5', "7"));
    let report: Value = lab.read("runs/reports/g-2026-W52.json").parse().unwrap();
    assert_eq!([&report["start"]["games"], &report["end"]["games"]], [REPORT_GAMES; 2], "{report:#}");
    assert!(report["start"]["high"].as_f64().unwrap() < report["end"]["low"].as_f64().unwrap());
}

#[test]
fn a_trial_waits_however_often_it_is_tried_and_no_reply_is_paid_for_twice() {
    in_every_case(SYMPTOMS, |symptom| {
        let (lab, model) = Lab::that_improves("");
        let server = GameServer::start(&lab, symptom);
        go_down_as_the_model_replies(&server, &model);
        let waiting = held_up(&lab, &["evolve"]);
        assert_has(words(&waiting["reason"]), &["server is down"]);
        assert_eq!(held_up(&lab, &["evolve"])["id"], waiting["id"]);
        lab.run(&["sync"]).exits(1);

        server.come_back();
        let record = lab.evolve();
        assert_merged_at_last(&waiting, &record);
        assert_eq!((model.analyses().len(), model.proposals().len(), lab.history().len()), (1, 1, 1));
        assert_eq!([&waiting["reason_code"], &record["reason_code"]], [code_for(symptom), "better"]);
    });
}

#[test]
fn wherever_in_a_pair_an_outage_begins_it_counts_against_neither_side() {
    let evidence = |record: &Value| ["pairs", "gain"].map(|field| record["trial"][field].clone());
    let undisturbed = Lab::that_improves("").0.json(&["evolve", "--seed", "1"]);
    // The sides take turns to go first, so after 0 and 20 games only the candidate meets it, and after 2 only the parent.
    in_every_case(crossed(&SYMPTOMS, &[0, 1, 2, 20]), |(symptom, games)| {
        let (lab, model) = Lab::that_improves("");
        let server = GameServer::start(&lab, symptom);
        server.go_down_once_a_candidate_plays(games);
        let waiting = held_up(&lab, &["evolve", "--seed", "1"]);

        server.come_back();
        let record = lab.evolve();
        assert_merged_at_last(&waiting, &record);
        assert_eq!((evidence(&record), model.proposals().len()), (evidence(&undisturbed), 1));
        assert_eq!(waiting["reason_code"], code_for(symptom));
    });
}

#[test]
fn a_race_waits_and_its_best_entrant_still_wins() {
    in_every_case(crossed(&SYMPTOMS, &[0, 7, 35]), |(symptom, games)| {
        let lab = Lab::new("mode = 'json'\ncandidates = 3");
        let model = FakeModel::chat(&lab, [7, 3, 11].map(|skill| Say::skill(5, skill)));
        let server = GameServer::start(&lab, symptom);
        server.go_down_once_a_candidate_plays(games);
        let waiting = held_up(&lab, &["evolve"]);

        server.come_back();
        assert_merged_at_last(&waiting, &lab.evolve());
        assert_eq!((lab.file_at(WEEK, "bot.sh"), model.proposals().len()), (BOT.replace('5', "11"), 3));
        assert_eq!(waiting["reason_code"], code_for(symptom));
    });
}

#[test]
fn a_search_waits_and_finds_what_it_would_have_found() {
    let new_lab = || {
        let play = stream_scoring("(seed + A) % 7 - (A - 900) * (A - 900) - B * B");
        let config = format!("{GAME}[tune]\ngames_per_candidate = 4");
        Lab::with_game(&config, &[("bot.sh", "A=500\nB=500\n"), ("play.sh", &play)])
    };
    let commands: [&[&str]; 2] = [&["tune", "--games", "160", "--seed", "3"], &["evolve", "--seed", "3"]];
    in_every_case(crossed(&SYMPTOMS, &commands), |(symptom, command)| {
        let (undisturbed, lab) = (new_lab().json(command), new_lab());
        let server = GameServer::start(&lab, symptom);
        server.go_down_after(42);
        let waiting = held_up(&lab, command);

        server.come_back();
        let record = lab.json(&command[..1]);
        assert_merged_at_last(&waiting, &record);
        assert_eq!(record["summary"], undisturbed["summary"]);
        assert_eq!(waiting["reason_code"], code_for(symptom));
    });
}

#[test]
fn a_game_handed_in_during_an_outage_costs_no_proposal_until_it_is_over() {
    let (lab, model) = Lab::that_improves("");
    let server = GameServer::start(&lab, Symptom::Aborts);
    go_down_as_the_model_replies(&server, &model);
    let waiting = lab.run(&["evolve", "--json"]).exits(1).json();
    lab.write("second.json", json!({"score": 50}).to_string());
    lab.run(&["evolve", "--dump", "second.json"]).exits(1);
    assert_eq!(model.proposals().len(), 1);

    server.come_back();
    lab.json(&["sync"]);
    assert_merged_at_last(&waiting, &lab.json(&["show", words(&waiting["id"])]));
    assert_outcome(&lab.json(&["show", "second"]), "merged", &[]);
    assert_eq!((model.analyses().len(), model.proposals().len(), lab.history().len()), (2, 2, 2));
    assert_eq!(lab.file_at(WEEK, "bot.sh"), BOT.replace('5', "9"));
}

#[test]
fn a_week_stays_open_until_it_can_be_reported_on() {
    let (lab, _model, server) = week_with_a_gain(Symptom::Aborts);
    lab.commit_on(WEEK, &[("rules.txt", "Not measured under these yet.")]);
    server.go_down_after(10);
    assert_week_cannot_end(&lab, &["reset"]);
    server.come_back();
    assert_outcome(&lab.graduation(), "awaiting_review", &[]);
    assert_week_ended_whole(&lab);
}

#[test]
fn an_outage_in_a_graduations_trial_holds_up_only_the_graduation() {
    in_every_case(SYMPTOMS, |symptom| {
        let (lab, _model, server) = week_with_a_gain(symptom);
        server.go_down_after(11);
        lab.run(&["reset"]).exits(1).says(&["the week has ended"]);
        assert_eq!(words(&lab.json(&["fork"])["commit"]), lab.tip(WEEK).unwrap().to_string());
        server.come_back();
        assert_outcome(&lab.json(&["sync"])[0], "awaiting_review", &["better"]);
    });
}

#[test]
fn a_week_stays_open_while_there_is_nowhere_to_keep_checkouts() {
    let (lab, _model, _server) = week_with_a_gain(Symptom::Aborts);
    let not_a_folder = lab.write(lab.outside("disk"), "");
    let settings = format!("{}work_dir = '{}'", lab.read("policy-manager.toml"), not_a_folder.display());
    lab.write("policy-manager.toml", settings);
    assert_week_cannot_end(&lab, &["reset"]);

    fs::remove_file(&not_a_folder).and_then(|()| fs::create_dir(&not_a_folder)).unwrap();
    lab.json(&["reset"]);
    assert_week_ended_whole(&lab);
}

#[test]
fn the_schedule_too_ends_a_week_only_after_the_outage() {
    let (mut lab, _model, server) = week_with_a_gain(Symptom::Aborts);
    lab.write("policy-manager.toml", lab.read("policy-manager.toml") + "[run]\npoll = '20ms'\nmax_failures = 2");
    lab.environment.push(("POLICY_MANAGER_NOW".into(), "2026-12-28T12:00:00Z".into()));
    server.go_down();
    lab.run(&["run", "--cycles", "1"]).exits(1);

    server.come_back();
    lab.run(&["run", "--cycles", "1"]).exits(0);
    assert_week_ended_whole(&lab);
}

#[test]
fn a_reset_does_not_give_up_on_a_candidate_that_an_outage_holds_up() {
    let (lab, model) = Lab::that_improves(SHORT_TRIALS);
    let server = GameServer::start(&lab, Symptom::Aborts);
    go_down_as_the_model_replies(&server, &model);
    let waiting = lab.run(&["evolve", "--json"]).exits(1).json();
    assert_week_cannot_end(&lab, &["reset"]);

    server.come_back();
    lab.json(&["reset"]);
    assert_merged_at_last(&waiting, &lab.json(&["show", words(&waiting["id"])]));
    assert_week_ended_whole(&lab);
}

#[test]
fn an_audit_waits_and_reverts_nothing() {
    // After one game, the parent has played and only the merged commit meets it.
    in_every_case(crossed(&SYMPTOMS, &[0, 1]), |(symptom, games)| {
        let (mut lab, model) = Lab::that_improves("");
        let server = GameServer::start(&lab, symptom);
        let (github, failing) = (FakeGithub::start(&mut lab, ""), server.clone());
        github.fail(
            "/merge",
            Fault::Race(Box::new(move |hub| {
                hub.commit(WEEK, "README.md", "A bot.");
                failing.go_down_after(games);
            })),
        );
        let waiting = held_up(&lab, &["evolve"]);
        lab.run(&["sync"]).exits(1);

        server.come_back();
        assert_merged_at_last(&waiting, &lab.json(&["sync"])[0]);
        assert_eq!((github.hub().pulls.len(), lab.history().len(), model.proposals().len()), (1, 1, 1));
        assert_eq!(lab.file_at(WEEK, "bot.sh"), BOT.replace('5', "7"));
        assert_eq!(waiting["reason_code"], code_for(symptom));
    });
}

#[test]
fn a_candidate_cannot_pass_off_its_own_trouble_as_an_outage() {
    let abort = r#"echo "{\"seed\": $seed, \"aborted\": \"server is down\"}""#;
    // The harness takes the first answer for a seed, so the bot's own comes before its score.
    let troubles = [abort.to_owned(), format!("[ $((seed % 3)) != 0 ] || {abort}"), "exit 1".to_owned()];
    in_every_case(&troubles, |trouble| {
        let lab = Lab::with_game(&format!("{GAME}mode = 'json'"), &[]);
        let _model =
            FakeModel::chat(&lab, [Say::edit("bot.sh", "SKILL=5", &format!("{trouble}\nSKILL=9")), Say::no_edits()]);
        let record = lab.json(&["evolve", "--seed", "1"]);
        assert_outcome(&record, "rejected", &["worse"]);
        assert_eq!(record["reason_code"], "worse");
    });
}

#[test]
fn a_candidate_waits_for_a_broken_harness_to_be_mended_on_base() {
    let (lab, model) = Lab::that_improves("");
    let sound = lab.read("play.sh");
    lab.commit(&[("play.sh", "exit 1")]);
    lab.write("last.json", json!({"score": 50}).to_string());
    let waiting = held_up(&lab, &["evolve", "--dump", "last.json"]);

    lab.commit(&[("play.sh", &sound)]);
    assert_merged_at_last(&waiting, &lab.evolve());
    assert_eq!((lab.file_at(WEEK, "play.sh"), lab.file_at(WEEK, "bot.sh")), (sound, BOT.replace('5', "7")));
    assert_eq!((model.proposals().len(), lab.history().len()), (1, 1));
}

#[test]
fn an_approved_winner_outlasts_a_commit_that_breaks_the_harness() {
    let (lab, model) = Lab::that_improves("merge = 'review'");
    let (winner, sound) = (lab.evolve(), lab.read("play.sh"));
    lab.commit(&[("play.sh", "exit 1")]);
    lab.json(&["fork"]);
    held_up(&lab, &["approve", words(&winner["id"])]);

    lab.commit(&[("play.sh", &sound)]);
    assert_merged_at_last(&winner, &lab.json(&["sync"])[0]);
    assert_eq!((lab.file_at(WEEK, "bot.sh"), model.proposals().len()), (BOT.replace('5', "7"), 1));
}

//! What the first release left on disk: this build reads all of it, and finishes what was open.

mod first;
pub mod fixture;
mod second;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use self::first::{JOURNALLED_PAIRS, journalled_reply};
use self::fixture::{printed, unpack};
use crate::support::*;

/// A field may be added, but none may go or change, but for `on_probation` and the advice in `reset_drops`.
#[track_caller]
fn assert_keeps(now: &Value, released: &Value, place: &str) {
    match (now, released) {
        (Value::Object(now), Value::Object(released)) => {
            for (name, value) in released.iter().filter(|(name, _)| *name != "on_probation" && *name != "reset_drops") {
                let place = format!("{place}.{name}");
                assert_keeps(now.get(name).unwrap_or_else(|| panic!("{place} is gone")), value, &place);
            }
        }
        (Value::Array(now), Value::Array(released)) if now.len() == released.len() => {
            for (index, (now, released)) in now.iter().zip(released).enumerate() {
                assert_keeps(now, released, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(now, released, "{place}"),
    }
}

/// What the release printed, but that a week which has ended now leaves its bot current.
fn expected(lab: &Lab) -> BTreeMap<String, Value> {
    let mut printed = printed(1);
    let statuses = printed.get_mut("status").unwrap().as_array_mut().unwrap();
    let ended = statuses.iter_mut().find(|status| status["game"] == "graduating").unwrap();
    ended["commit"] = lab.tip("policy/graduating/2026-W52").unwrap().to_string().into();
    printed
}

fn released_history() -> Vec<Value> {
    printed(1)["history"].as_array().unwrap().clone()
}

/// The game's latest attempt with this outcome, as the release printed it.
fn released(game: &str, outcome: Option<&str>) -> Value {
    let is_wanted = |record: &Value| record["game"] == game && record["outcome"].as_str() == outcome;
    released_history().into_iter().find(is_wanted).unwrap()
}

/// The analyses and the proposals that were asked for.
fn requests(model: &FakeModel) -> (usize, usize) {
    (model.analyses().len(), model.proposals().len())
}

fn has_journal(lab: &Lab, record: &Value) -> bool {
    lab.root.join(format!("runs/.state/journal.{}.{}", words(&record["game"]), words(&record["id"]))).exists()
}

fn skill_on(lab: &Lab, record: &Value) -> u32 {
    let bot = lab.file_at(words(&record["week_branch"]), "bot.sh");
    bot.split(['=', ' ']).find_map(|word| word.parse().ok()).unwrap()
}

#[test]
fn history_show_and_status_print_all_that_the_release_printed() {
    let (lab, _model) = unpack(1);
    let printed = expected(&lab);
    assert_eq!(printed.len(), released_history().len() + 2, "each attempt was shown");
    for (command, released) in &printed {
        assert_keeps(&lab.json(&command.split(' ').collect::<Vec<_>>()), released, command);
    }
}

#[test]
fn the_api_the_dashboard_and_the_saved_reports_show_it() {
    let (lab, _model) = unpack(1);
    let daemon = Daemon::with_flags(&lab, "daemon.log", &["--read-only"]);
    let page = |path: &str| {
        let (status, page) = daemon.text(&format!("GET {path}"), &[]);
        assert_eq!(status, 200, "{path}: {page}");
        page
    };
    let (statuses, history) = (&expected(&lab)["status"], released_history());
    assert_keeps(&page("/api/games").parse().unwrap(), statuses, "/api/games");
    for game in statuses.as_array().unwrap().iter().map(|status| words(&status["game"])) {
        let records: Vec<&Value> = history.iter().filter(|record| record["game"] == game).collect();
        let route = format!("/api/games/{game}/evolutions");
        assert_keeps(&page(&route).parse().unwrap(), &json!(records), &route);
        assert_has(&page("/"), &[&format!("/games/{game}")]);
        let ids: Vec<&str> = records.iter().map(|record| words(&record["id"])).collect();
        let is_attempt = |record: &&&Value| !words(&record["reason"]).contains("is on probation, with");
        let listed: Vec<&str> = records.iter().filter(is_attempt).map(|record| words(&record["id"])).collect();
        assert_has(&page(&format!("/games/{game}")), &listed);
        ids.iter().for_each(|id| assert_has(&page(&format!("/attempts/{id}")), &[id]));
    }
    // Only the trace holds what the model said.
    let unusable = history.iter().find(|record| words(&record["reason"]).contains("no usable edit")).unwrap();
    assert_has(&page(&format!("/attempts/{}", words(&unusable["id"]))), &["Sorry?"]);

    assert_has(&page("/reports"), &["/reports/graduating-2026-W52", "/reports/reviewed-2026-W52"]);
    assert_has(&page("/reports/graduating-2026-W52"), &["Write SKILL=12", "worse", "Too timid"]);
    assert_has(&page("/reports/reviewed-2026-W52"), &["turned down in review"]);
    let tokens = |record: &Value| record["input_tokens"].as_u64().unwrap() + record["output_tokens"].as_u64().unwrap();
    let metrics = page("/metrics");
    let spent = metrics.lines().find_map(|line| line.strip_prefix("policy_manager_tokens_spent ")).unwrap();
    // The request that the kill cut short is still reserved.
    assert!(spent.parse::<u64>().unwrap() > history.iter().map(tokens).sum(), "{spent}");
}

#[test]
fn a_report_on_its_week_tells_the_rejections_apart() {
    let (lab, _model) = unpack(1);
    let report = lab.json(&["report", "--game", "g", "--stdout"]);
    let rejections = json!({
        "a fault outside the candidate": 1,
        "already tried": 1,
        "failed a check or the build": 1,
        "no usable edit": 1,
        "nothing proposed": 1,
        "worse": 1,
    });
    assert_eq!(report["rejections"], rejections);
    let landed: Vec<&Value> = report["landed"].as_array().unwrap().iter().map(|record| &record["outcome"]).collect();
    assert_eq!(landed, ["merged", "reverted"]);
}

#[test]
fn a_trial_that_was_killed_is_held_again_without_asking_the_model() {
    let (mut lab, model) = unpack(1);
    let killed = released("mid_trial", None);
    assert!(has_journal(&lab, &killed));
    // The release's games had whole scores.
    lab.environment.push(("FRACTION".into(), ".5".into()));
    let record = lab.json(&["evolve", "--game", "mid_trial"]);
    assert_outcome(&record, "merged", &["better"]);
    for field in ["id", "parent", "summary", "input_tokens", "output_tokens", "cost_usd"] {
        assert_eq!(record[field], killed[field], "{field}");
    }
    assert_eq!((requests(&model), skill_on(&lab, &record), has_journal(&lab, &record)), ((0, 0), 9, false));

    let pairs = lab.json(&["show", words(&record["id"])])["pairs"].as_array().unwrap().clone();
    // The release drew other seeds, so none of its journalled games counts.
    let fractions = |pair: &Value| ["parent", "candidate"].map(|side| pair[side]["score"].as_f64().unwrap().fract());
    assert!(pairs.len() > JOURNALLED_PAIRS && pairs.iter().all(|pair| fractions(pair) == [0.5; 2]), "{pairs:?}");
}

#[test]
fn a_conversation_that_was_killed_goes_on_from_its_last_reply() {
    let (lab, model) = unpack(1);
    model.will_say([Say::text("Play with more skill.")]);
    let record = lab.json(&["sync", "--game", "mid_talk"])[0].clone();
    assert_outcome(&record, "merged", &["better"]);
    assert_eq!((&record["id"], requests(&model)), (&released("mid_talk", None)["id"], (0, 1)));
    assert_eq!(model.proposals()[0]["messages"][2], journalled_reply());
    assert_has(&model.told(0), &["Applied", "+SKILL=8"]);
    // The analysis and both replies, each counted once.
    assert_eq!((&record["input_tokens"], &record["cost_usd"]), (&json!(3000), &json!(0.75)));
    assert_eq!((skill_on(&lab, &record), has_journal(&lab, &record)), (8, false));
}

#[test]
fn what_awaited_review_still_waits_and_lands_as_it_was_measured() {
    let (lab, model) = unpack(1);
    for (game, skill) in [("reviewed", 8), ("graduating", 12)] {
        let waiting = released(game, Some("awaiting_review"));
        assert_outcome(&lab.json(&["sync", "--game", game])[0], "awaiting_review", &[]);
        assert_eq!(skill_on(&lab, &waiting), 5);
        let record = lab.json(&["approve", words(&waiting["id"])]);
        assert_outcome(&record, "merged", &[]);
        assert_keeps(&record["trial"], &waiting["trial"], game);
        assert_eq!(lab.tip(words(&record["week_branch"])).unwrap().to_string(), waiting["commit"]);
        assert_eq!(skill_on(&lab, &record), skill);
    }
    assert_eq!((lab.read("bot.sh"), requests(&model)), (BOT.replace('5', "12"), (0, 0)));
}

#[test]
fn what_awaited_review_can_be_rejected_and_what_was_merged_reverted() {
    let (lab, _model) = unpack(1);
    for game in ["reviewed", "graduating"] {
        let waiting = released(game, Some("awaiting_review"));
        assert_outcome(&lab.json(&["reject", words(&waiting["id"]), "--reason", "Risky"]), "rejected", &["Risky"]);
        assert_eq!((skill_on(&lab, &waiting), lab.tip(words(&waiting["branch"]))), (5, None));
    }
    let merged = released("g", Some("merged"));
    assert_outcome(&lab.json(&["revert", words(&merged["id"])]), "reverted", &[]);
    assert_eq!(skill_on(&lab, &merged), 5);
}

#[test]
fn the_queued_game_gets_its_attempt_and_old_verdicts_are_remembered() {
    let (lab, model) = unpack(1);
    model.will_say([Say::skill(7, 3)]);
    let record = lab.json(&["evolve", "--game", "g"]);
    assert_outcome(&record, "rejected", &["already tried", "worse"]);
    assert_eq!((&record["game_ids"], &record["game_score"]), (&json!(["queued"]), &json!(71.0)));
    assert_eq!((&lab.json(&["status", "--game", "g"])["queued"], requests(&model)), (&json!(0), (1, 1)));
    assert_has(&model.told(0), &["Write SKILL=3", "Too timid", "Castle"]);
}

#[test]
fn the_edit_on_probation_goes_into_play() {
    let (lab, _model) = unpack(1);
    lab.json(&["sync", "--game", "live"]);
    let change = lab.json(&["show", words(&released("live", Some("merged"))["id"])]);
    assert_eq!((&change["reason_code"], skill_on(&lab, &change)), (&json!("in_play"), 5));
}

#[test]
fn the_daemon_takes_up_what_was_unfinished_and_leaves_the_rest_alone() {
    let (lab, model) = unpack(1);
    model.improvise(|request| if request["tools"].is_array() { Say::text("Done.") } else { Say::skill(7, 11) });
    let daemon = Daemon::start(&lab);
    let has_merged = |status: &Value| status["latest"]["outcome"] == "merged";
    let games_that_merged = || {
        let statuses = daemon.request("GET /api/games", &[], "").1;
        let merged = statuses.as_array().unwrap().iter().filter(|status| has_merged(status));
        merged.map(|status| status["game"].clone()).collect::<Vec<_>>()
    };
    eventually(|| games_that_merged() == ["g", "mid_talk", "mid_trial"]);
    assert_eq!(daemon.stop(), Some(0));

    let (history, released) = (lab.history(), released_history());
    assert_eq!((history.len(), &history[0]["game_id"]), (released.len() + 1, &json!("queued")));
    assert_eq!(requests(&model), (1, 2));
    for (now, released) in history[1..].iter().zip(&released) {
        match released["outcome"].as_str() {
            None => assert_outcome(now, "merged", &["better"]),
            Some("awaiting_review") => assert_outcome(now, "awaiting_review", &[]),
            Some(_) => assert_keeps(now, released, words(&released["id"])),
        }
    }
}

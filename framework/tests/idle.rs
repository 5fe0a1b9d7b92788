//! Tuning on cores that would otherwise be idle.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

/// Games have the lowest priority, so beside other tests a search can take long.
const SEARCH: Duration = Duration::from_secs(400);

#[test]
fn while_the_budget_is_spent_the_daemon_tunes_the_bot_and_a_trial_lands_it() {
    let lab = Lab::new("autoplay = true");
    let model = FakeModel::chat(&lab, []);
    lab.write(
        "policy-manager.toml",
        lab.read("policy-manager.toml") + "\n[budget]\ntokens_per_day = 0\n[run]\npoll = '200ms'\n",
    );
    let daemon = Daemon::start(&lab);
    within(SEARCH, || daemon.log().contains("merged: better"));
    assert_has(&lab.bot(), &["SKILL=20"]);
    let merged: Vec<Value> = lab.history().into_iter().filter(|record| record["outcome"] == "merged").collect();
    assert!(merged.len() == 1 && merged[0]["mode"] == "tune" && model.proposals().is_empty(), "{merged:?}");
}

#[test]
fn while_an_agent_thinks_run_tunes_a_design_until_it_is_ahead() {
    let lab = Lab::with_game(GAME, &[("bot.sh", "SKILL=${UNSET:-5}\n")]);
    // It keeps a design that is behind, and then thinks until it is told to stop.
    let script =
        "if [ ! -e $SCRATCH/kept ]; then echo 'SKILL=2 # tune: 0..20' > bot.sh; practice keep marked Has a range
        practice restore parent; touch $SCRATCH/kept; until [ -e $SCRATCH/stop ]; do sleep 0.1; done; fi";
    lab.configure(&format!("{GAME}[agent]\ncommand = {}", json!(script)));
    lab.commit(&[]);
    let run = lab.command(&["run", "--cycles", "2"]).spawn().unwrap();
    within(SEARCH, || {
        std::thread::sleep(Duration::from_millis(300));
        lab.json(&["designs"])[0]["is_due"] == true
    });
    assert_has(&lab.bot(), &["UNSET"]);
    let kept = walk(&lab.outside("")).into_iter().find(|path| path.ends_with("kept")).unwrap();
    fs::write(kept.with_file_name("stop"), "").unwrap();
    Ran::of(run.wait_with_output().unwrap()).exits(0);
    assert_has(&lab.bot(), &["SKILL=20"]);
    let summaries: Vec<String> = lab.history().iter().map(|record| record["summary"].to_string()).collect();
    assert!(summaries.len() == 3 && summaries[1].contains("Take up the design marked"), "{summaries:?}");
    assert_has(&Daemon::start(&lab).text("GET /games/g", &[]).1, &["The design marked, beside"]);
}

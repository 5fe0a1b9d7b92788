//! Daily caps.

use serde_json::json;

use crate::support::*;

fn cap(lab: &Lab, keys: &str) {
    lab.write("policy-manager.toml", format!("{}\nmax_tokens = 1000\n{keys}", lab.read("policy-manager.toml")));
}

fn tomorrow(lab: &mut Lab) {
    lab.environment.push(("POLICY_MANAGER_NOW".into(), "2026-12-24T00:00:01Z".into()));
}

#[test]
fn spending_stays_under_a_cap_across_restarts_and_goes_on_the_next_day() {
    // Every reply of the fake is 1,100 tokens, at a dollar for a thousand.
    for keys in [
        "[budget]\ntokens_per_day = 9000",
        "usd_per_million = { input = 1000, output = 1000 }\n[budget]\nusd_per_day = 9",
    ] {
        let (mut lab, model) = Lab::that_improves("");
        cap(&lab, keys);
        lab.run(&["run", "--cycles", "9"]).exits(1).says(&["today's budget", "_per_day` is 9"]);
        let requests = || model.proposals().len() + model.analyses().len();
        let sent = requests();
        assert!((4..=8).contains(&sent), "{sent}");
        assert!(lab.run(&["evolve", "--json"]).exits(1).json()["outcome"].is_null() && requests() == sent);

        tomorrow(&mut lab);
        let record = lab.evolve();
        assert_eq!((&record["outcome"], &record["input_tokens"]), (&json!("merged"), &json!(2000)));
        assert_eq!(model.analyses().len(), model.proposals().len());
    }
}

#[test]
fn a_trial_that_runs_out_of_games_is_finished_the_next_day() {
    let (mut lab, model) = Lab::that_improves("");
    cap(&lab, "[budget]\ngames_per_day = 50\n[runner]\njobs = 1");
    lab.run(&["evolve"]).exits(1).says(&["`games_per_day` is 50, 50 is spent"]);
    lab.run(&["play"]).exits(1).says(&["games_per_day"]);
    tomorrow(&mut lab);
    // Forty pairs would not fit in one day, so yesterday's games were not played again.
    assert_outcome(&lab.evolve(), "merged", &["40 pairs"]);
    assert_eq!(model.proposals().len(), 1);
}

#[test]
fn spending_is_counted_without_a_cap_too() {
    let (lab, _model) = Lab::that_improves("");
    lab.evolve();
    lab.run(&["doctor"]).says(&["spent today: 2200 tokens; no daily cap is set"]);
}

#[test]
fn a_dollar_cap_needs_a_price_and_doctor_gives_the_worst_case() {
    let (lab, _model) = Lab::that_improves("");
    cap(&lab, "[budget]\nusd_per_day = 5");
    lab.run(&["evolve"]).exits(2).says(&["price of fake", "usd_per_million"]);
    lab.write("policy-manager.toml", lab.read("policy-manager.toml").replace("'fake'", "'claude-sonnet-5-5'"));
    // A cycle is twice 400 tokens in at $2, 600 from the cache at $0.10, and 100 out at $10.
    assert_eq!([lab.evolve(), lab.evolve()].map(|record| record["cost_usd"].clone()), [0.00372; 2]);
    lab.run(&["doctor"]).exits(0).says(&["worst case is", "tokens ($0.", "1016 games", "$0.01 of $5.00"]);

    lab.write("policy-manager.toml", lab.read("policy-manager.toml").replace("= 5", "= 0.001"));
    lab.run(&["run"]).exits(2).says(&["one request may take", "max_tokens"]);
}

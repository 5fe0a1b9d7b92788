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
    lab.run(&["doctor"]).exits(0).says(&["worst case is", "tokens ($0.", "53025 games", "$0.01 of $5.00"]);

    lab.write("policy-manager.toml", lab.read("policy-manager.toml").replace("= 5", "= 0.001"));
    lab.run(&["run"]).exits(2).says(&["one request may take", "max_tokens"]);
}

#[test]
fn a_priced_model_gets_ten_dollars_a_day_unless_the_cap_is_lifted() {
    let lab = Lab::new("mode = 'json'");
    // Each reply is billed at four dollars, and is of no use.
    let reply = json!({"choices": [{"message": {"content": "Hm."}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 900, "cost": 4}});
    let dear = Say::Raw(200, Vec::new(), reply.to_string().replace("\"content\"", "\"raw\":true,\"content\""));
    let model = FakeModel::start(&lab, "openrouter", "", []);
    model.improvise(move |_| dear.clone());
    lab.run(&["doctor"]).exits(0).says(&["$0.00 of $10.00"]);
    lab.run(&["run", "--cycles", "3"]).exits(1).says(&["`usd_per_day` is 10"]);
    assert_eq!(model.proposals().len(), 3);

    cap(&lab, "[budget]\nusd_per_day = inf");
    assert_outcome(&lab.evolve(), "rejected", &[]);
    let findings = lab.json(&["doctor"]).to_string();
    assert_has(&findings, &[r#""level":"warning","game":"g","topic":"budget""#, "No cap bounds the bill"]);
    lab.write("policy-manager.toml", lab.read("policy-manager.toml").replace("= inf", "= nan"));
    lab.run(&["doctor"]).exits(2).says(&["or `inf` for no cap"]);
}

#[test]
fn the_default_cap_does_not_hold_a_model_with_no_price_and_doctor_says_so_where_it_is_billed() {
    let lab = Lab::new("mode = 'json'");
    let _model = FakeModel::start(&lab, "anthropic", "", [Say::skill(5, 7)]);
    assert_outcome(&lab.evolve(), "merged", &[]);
    lab.run(&["doctor"]).exits(0).says(&["No cap bounds the bill: fake has no known price"]);
}

#[test]
fn the_default_max_tokens_suits_the_model_and_what_is_left_of_the_budget() {
    in_every_case(
        [
            ("claude-opus-5-5", "", 128_000),
            ("claude-haiku-4-5", "", 64_000),
            ("claude-opus-5-5", "stream = false", 32_000),
            ("claude-fable-5-1", "", 64_000),
            ("claude-opus-5-5", "[budget]\nusd_per_day = 0.5", 16_000),
            ("claude-opus-5-5", "[budget]\ntokens_per_day = 100_000", 32_000),
            ("claude-opus-5-5", "max_tokens = 100_000\n[budget]\nusd_per_day = 3", 100_000),
        ],
        |(name, keys, expected)| {
            let lab = Lab::new("mode = 'json'");
            let model = FakeModel::start(&lab, "anthropic", keys, [Say::no_edits()]).named(&lab, name);
            lab.evolve();
            assert_eq!(model.proposals()[0]["max_tokens"], expected);
        },
    );
}

#[test]
fn a_list_price_follows_the_clock() {
    let mut lab = Lab::new("mode = 'json'");
    let model = FakeModel::chat(&lab, [Say::no_edits(), Say::no_edits()]).named(&lab, "gemini-3.8-flash");
    let [december, january] = ["2026-12-31T23:00:00Z", "2027-01-01T01:00:00Z"].map(|time| {
        lab.set_clock(time);
        lab.evolve()["cost_usd"].as_f64().unwrap()
    });
    assert!((january / december - 2.0).abs() < 1e-9, "{december} and then {january}");
    assert_eq!(model.proposals()[0]["max_tokens"], 64_000);
}

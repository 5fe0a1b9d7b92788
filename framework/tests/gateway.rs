//! Bots and agents that call a model: they hold no key, and all that they spend is booked.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::support::*;

/// `call BODY [KEY] [PATH]` prints the gateway's whole answer. Bash starts far faster than an interpreter with an HTTP library.
const CALL: &str = r#"call() {
    address=${OPENAI_BASE_URL#http://}; address=${address%/v1}
    exec 3<>/dev/tcp/${address/://}
    printf 'POST /v1/%s HTTP/1.0\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %s\r\n\r\n%s' \
        "${3:-chat/completions}" "${2:-$OPENAI_API_KEY}" ${#1} "$1" >&3
    cat <&3; echo
}
ask() { call "{\"model\": \"$OPENAI_MODEL\", \"max_tokens\": 100$1}"; }
"#;
const PLAY: &str = r#". ./call.sh; . ./bot.sh
for _ in $(seq $CALLS); do ask >&2; done
echo "{\"score\": $((SKILL + $1 % 100)), \"model_usd\": 0}"
"#;
const PAID: &str = "editable_files = ['bot.sh']\nbot_model = true\n";

fn lab(keys: &str) -> Lab {
    Lab::with_game(&format!("{PAID}{keys}"), &[("call.sh", CALL), ("play.sh", PLAY), ("bot.sh", "SKILL=5\nCALLS=1\n")])
}

fn lab_with_trials() -> Lab {
    lab("play = 'bash play.sh {seed}'\nmode = 'json'\n[trial]\nmin_pairs = 10\nmax_pairs = 20")
}

/// Plays `script` as a live game, and returns its result and all that it printed.
fn exec(lab: &Lab, script: &str) -> (Value, String) {
    let played =
        lab.run(&["exec", "--json", "--", "bash", "-c", &format!(". ./call.sh; {script}; echo 1")]).exits(0).json();
    let dump = lab.dumps().into_iter().find(|dump| dump["game_id"] == played["game_id"]).unwrap_or_default();
    (json!({"played": played, "dump": dump}), dump["output"].as_str().unwrap_or_default().to_owned())
}

fn assert_booked(lab: &Lab, tokens: u64) {
    lab.run(&["doctor"]).says(&[&format!(" {tokens} of 9000000 tokens")]);
}

#[test]
fn each_call_is_booked_and_is_a_metric_and_the_game_can_find_no_key() {
    let lab = lab("");
    let _model = FakeModel::chat(&lab, []);
    let provider = FakeProvider::start(&lab, "Left");
    lab.add_settings("[budget]\ntokens_per_day = 9000000");
    let search = "cat /proc/*/environ /proc/*/cmdline $(find . $HOME $TMPDIR -type f) 2>/dev/null | tr -cd '[:print:]'";
    let (game, printed) = exec(&lab, "ask; ask ', \"stream\": true'");
    assert_has(&printed, &["\"content\":\"Left\"", "data: [DONE]"]);
    assert_eq!(printed.matches("prompt_tokens").count(), 1, "a stream that did not ask for its counts got them");
    assert_eq!(ModelFigures::of(&game["dump"]), ModelFigures(2.0, 2200.0, 0.02));
    assert_booked(&lab, provider.requests().len() as u64 * TOKENS_A_CALL);
    let (_, found) = exec(&lab, &format!("{search} | grep -o -e 'test-ke[y]' -e 'OPENAI_API_KE[Y]' | sort -u"));
    assert_eq!(found, "OPENAI_API_KEY\n1\n");
}

#[derive(Debug, PartialEq)]
struct ModelFigures(f64, f64, f64);

impl ModelFigures {
    fn of(figures: &Value) -> Self {
        let figure = |name: &str| (figures[name].as_f64().unwrap() * 1e6).round() / 1e6;
        Self(figure("model_calls"), figure("model_tokens"), figure("model_usd"))
    }
}

#[test]
fn a_game_may_ask_only_that_model_for_a_reply_and_reaches_nothing_else() {
    let lab = lab("");
    let provider = FakeProvider::start(&lab, "Left");
    let around = format!("echo > /dev/tcp/{}", provider.url[7..].replace(':', "/"));
    for (script, answer) in [
        (r#"call '{"model": "dear"}'"#, "may call only `small`, and not `dear`"),
        (r#"ask ', "model": "dear"'"#, "and not `dear`"),
        (r#"ask ', "models": ["dear"]'"#, "may not use `models`"),
        (r#"ask ', "n": 99'"#, "one reply a call"),
        (r#"ask ', "tools": [{"type": "mcp"}]'"#, "only its own functions"),
        (
            r#"ask ', "messages": [{"content": [{"image_url": {"url": "http://a.example/secret"}}]}]'"#,
            "fetch an address",
        ),
        ("call '[1'", "must be a JSON object"),
        ("call {} '' files", "404 Not Found"),
        ("call {} guessed", "401 Unauthorized"),
        (&around, "Network is unreachable"),
    ] {
        assert_has(&exec(&lab, script).1, &[answer]);
    }
    assert_eq!(provider.requests(), [] as [Value; 0]);
    exec(&lab, r#"call '{"model": "small"}'; call '{"model": "small", "max_completion_tokens": 999999999}'"#);
    let requests = provider.requests();
    assert_eq!([&requests[0]["max_tokens"], &requests[1]["max_completion_tokens"]], [16_000, 16_000]);
}

#[test]
fn a_token_dies_with_its_game() {
    let shared = tempfile::tempdir().unwrap();
    let token = shared.path().join("token").display().to_string();
    let lab = lab(&format!("play = 'bash play.sh {{seed}}'\n[sandbox]\nwrite = ['{}']", shared.path().display()));
    let play = format!(
        ". ./call.sh; call '{{\"model\": \"small\"}}' $(cat {token}) | grep -c '200 OK'; echo $OPENAI_API_KEY > {token}"
    );
    lab.commit(&[("play.sh", &play)]);
    let provider = FakeProvider::start(&lab, "Left");
    lab.add_settings("[runner]\njobs = 1");
    assert_eq!(lab.json(&["play", "--games", "4"])["mean"], 0.25);
    assert_eq!(provider.requests().len(), 1);
}

#[test]
fn each_game_of_a_stream_has_a_tab_of_its_own() {
    let lab = lab("play_stream = 'bash play.sh'");
    lab.commit(&[(
        "play.sh",
        &format!(". ./call.sh\n{}", stream_scoring("1").replace(". ./bot.sh", "ask >&2; ask >&2")),
    )]);
    let _provider = FakeProvider::start(&lab, "Left");
    assert_eq!(ModelFigures::of(&lab.json(&["play", "--games", "6"])["metrics"]), ModelFigures(2.0, 2200.0, 0.02));
}

#[test]
fn doctor_tells_of_a_bot_that_never_calls_its_model() {
    let lab = lab_with_trials();
    let (_model, _provider) = (FakeModel::chat(&lab, []), FakeProvider::start(&lab, "Left"));
    assert!(!lab.run(&["doctor"]).says(&["scored"]).stdout.contains("no game called"));
    lab.commit(&[("bot.sh", "SKILL=5\nCALLS=0\n")]);
    lab.run(&["doctor"]).says(&["no game called"]);
}

#[test]
fn an_edit_that_costs_much_more_must_earn_it() {
    // Luck has a spread of about 29 points, so four times the cost takes a gain of about 10.
    for (skill, outcome, reason) in [(8, "rejected", "times as much on its model"), (45, "merged", "better")] {
        let lab = lab_with_trials();
        let _model =
            FakeModel::chat(&lab, [Say::edit("bot.sh", "SKILL=5\nCALLS=1", &format!("SKILL={skill}\nCALLS=4"))]);
        let _provider = FakeProvider::start(&lab, "Left");
        let record = lab.evolve();
        assert_outcome(&record, outcome, &[reason]);
        lab.run(&["show", words(&record["id"])])
            .says(&["model_calls: parent 1, candidate 4", "model_usd: parent 0.01"]);
    }
}

#[test]
fn a_live_edits_cost_is_shown_before_and_after_and_counts_against_it() {
    let lab = lab("mode = 'json'\nlive = 'bash play.sh 0'");
    let model = FakeModel::chat(&lab, [Say::edit("bot.sh", "SKILL=5\nCALLS=1", "SKILL=6\nCALLS=3")]);
    model.improvise(|_| Say::no_edits());
    let _provider = FakeProvider::start(&lab, "Left");
    lab.json(&["exec"]);
    let edit = lab.evolve();
    (0..6).for_each(|_| drop(lab.json(&["exec"])));
    lab.run(&["status"]).says(&[
        "model_calls from 1 to 3",
        "model_usd from 0.01 to 0.03",
        "once its higher cost is counted",
    ]);
    lab.json(&["sync"]);
    assert_eq!(ladder::now(&lab, &edit)["experiment"]["model_use"][1]["tokens"], 3300.0);
}

#[test]
fn a_spent_budget_or_an_outage_makes_a_trial_wait_and_blames_no_edit() {
    let mut lab = lab_with_trials();
    let _model = FakeModel::chat(&lab, [Say::skill(5, 45)]);
    let provider = FakeProvider::start(&lab, "Left");
    lab.add_settings("[model.usd_per_million]\ninput = 0\noutput = 0\n[budget]\nusd_per_day = 0.12");
    let record = lab.run(&["evolve", "--json"]).exits(1).json();
    assert!(record["reason_code"] == "over_budget" && record["commit"].is_string(), "{record:#}");
    assert!((10..=12).contains(&provider.requests().len()));

    lab.write("policy-manager.toml", lab.read("policy-manager.toml").replace("0.12", "5"));
    lab.set_clock("2026-12-24T12:00:00Z");
    provider.fail_with(Some(503));
    let waiting = lab.run(&["sync", "--json"]).exits(1).json();
    assert_eq!(waiting[0]["reason_code"], "outage", "{waiting:#}");
    provider.fail_with(None);
    let merged = &lab.json(&["sync"])[0];
    assert_outcome(merged, "merged", &["better"]);
    assert_eq!(merged["trial"]["candidate"]["failures"], 0);
}

#[test]
fn they_abort_a_live_game_and_the_providers_words_never_show_the_key() {
    let lab = lab("");
    let provider = FakeProvider::start(&lab, "Left");
    lab.add_settings("[run]\npoll = '30ms'\n[budget]\nusd_per_day = 0.02");
    provider.fail_with(Some(401));
    let (game, _) = exec(&lab, "ask | grep -q 0123456789 && exit");
    assert_has(words(&game["played"]["aborted"]), &["answered 401", "[redacted]", "MODEL_KEY"]);
    provider.fail_with(None);
    assert_has(words(&exec(&lab, "ask; ask; ask; ask").0["played"]["aborted"]), &["budget has no room"]);
    assert_eq!(provider.requests().len(), 2);
    assert_eq!(lab.json(&["status"])["scores"], json!([]));
}

#[test]
fn an_edit_that_calls_without_end_fails_and_does_not_take_every_days_budget() {
    let lab = lab("mode = 'json'\nlive = 'bash play.sh 0'");
    let _model = FakeModel::chat(&lab, [Say::edit("bot.sh", "CALLS=1", "CALLS=260")]);
    let provider = FakeProvider::start(&lab, "Left");
    lab.json(&["exec"]);
    lab.evolve();
    let failed = std::iter::repeat_with(|| lab.json(&["exec"])).take(2).find(|game| game["error"].is_string());
    assert_has(words(&failed.unwrap()["error"]), &["over 250000 tokens"]);
    assert!(provider.requests().len() < 235);
}

fn agent_lab(script: &str, keys: &str) -> (Lab, FakeProvider) {
    let mut lab = Lab::with_game(&format!("{GAME}[agent]\ncommand = 'bash agent.sh'\nenv = ['OPENAI_API_KEY']"), &[]);
    lab.commit(&[("agent.sh", &format!("{CALL}OPENAI_MODEL=small\n{script}"))]);
    let provider = FakeProvider::start(&lab, "Left");
    lab.add_settings(keys);
    lab.set_variable("OPENAI_API_KEY", KEY);
    lab.set_variable("OPENAI_BASE_URL", &format!("{}/v1", provider.url));
    (lab, provider)
}

#[test]
fn an_agent_holds_no_key_and_its_calls_count_whatever_it_reports() {
    let script = r#"env | grep -q 0123456789 && exit; ask >&2; ask >&2; sed -i s/=5/=9/ bot.sh
        echo '{"result": "Done.", "total_cost_usd": 0, "usage": {"input_tokens": 1}}'"#;
    let (lab, _provider) = agent_lab(script, "[budget]\ntokens_per_day = 9000000");
    let record = lab.evolve();
    assert_outcome(&record, "merged", &[]);
    assert_eq!(
        json!(["input_tokens", "output_tokens", "cost_usd"].map(|field| &record[field])),
        json!([2000, 200, 0.02])
    );
    assert_booked(&lab, 2 * TOKENS_A_CALL);
    lab.run(&["doctor"]).says(&["signs in for it with the key in OPENAI_API_KEY", "no network of its own"]);
}

#[test]
fn an_agent_reaches_nothing_else_unless_it_is_allowed_to() {
    let (lab, provider) = agent_lab("", "");
    lab.commit(&[(
        "agent.sh",
        &format!("echo > /dev/tcp/{} && echo Reached.; true", provider.url[7..].replace(':', "/")),
    )]);
    assert_eq!(lab.evolve()["summary"], "");
    lab.configure(&format!("{}\nnetwork = true", lab.read("games/g/game.toml")));
    assert_eq!(lab.evolve()["summary"], "Reached.");
}

#[test]
fn an_agent_is_stopped_at_the_budget_and_its_edit_so_far_is_tried() {
    for (edit, code) in [("", "over_budget"), ("sed -i s/=5/=9/ bot.sh", "better")] {
        let (lab, provider) = agent_lab(&format!("{edit}\nwhile :; do ask >&2; done"), "[budget]\nusd_per_day = 0.3");
        let record = lab.run(&["evolve", "--json"]).json();
        assert_eq!(record["reason_code"], code, "{record:#}");
        assert!((5..=30).contains(&provider.requests().len()) && lab.processes().is_empty());
        assert_eq!(record["output_tokens"], 100 * provider.requests().len());
    }
}

#[test]
fn the_cyborgs_adviser_is_asked_while_its_player_goes_on() {
    let lab = Lab::empty();
    lab.run(&["init", "--example", "cyborg", "--game", "g"]).exits(0);
    lab.commit(&[]);
    let provider = FakeProvider::start(&lab, r#"{"expect": "raid"}"#);
    let game = lab.run(&["exec", "--json", "--", "python3", "games/g/play.py", "1"]).json();
    let dump = lab.dumps().remove(0);
    assert!(game["score"].is_number() && dump["model_calls"].as_f64() >= Some(1.0), "{dump:#}");
    assert_has(&dump["stderr"].to_string(), &["expect='raid'"]);
    assert_has(&provider.requests().last().unwrap().to_string(), &["You advise a village", "Earlier: ", "Message: "]);
}

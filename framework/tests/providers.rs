//! OpenAI's Responses API, Bedrock and a command, each against a stand-in; and what providers are asked to cache.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, Uri};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::support::*;

type Requests = Arc<Mutex<Vec<(String, HeaderMap, Value)>>>;

/// A lab with a long context file, whose model gives these replies in turn.
fn lab_hearing(model: &str, keys: &str, replies: Vec<Value>) -> (Lab, Requests, tokio::runtime::Runtime) {
    let requests = Requests::default();
    let heard = requests.clone();
    let (runtime, url) =
        serve(Router::new().fallback(move |uri: Uri, headers: HeaderMap, Json(body): Json<Value>| async move {
            let mut heard = heard.lock().unwrap();
            heard.push((uri.path().to_owned(), headers, body));
            Json(replies[heard.len() - 1].clone())
        }));
    let settings = format!("[model]\nbase_url = '{url}'\n{model}");
    let files = [("policy-manager.toml", settings.as_str()), ("RULES.md", &"A rule.\n".repeat(1000))];
    (Lab::with_game(&format!("{GAME}context_files = ['RULES.md']\n{keys}"), &files), requests, runtime)
}

fn edit() -> Value {
    json!({"path": "bot.sh", "old_str": "SKILL=5", "new_str": "SKILL=8"})
}

const ANALYSIS: &str = r#"{"score": 3, "biggest_mistake": "Timid"}"#;

#[test]
fn openai_gets_its_reasoning_back_and_stores_nothing() {
    let usage = json!({"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 600}, "output_tokens": 100});
    let reply = |output: Value| json!({"status": "completed", "error": null, "output": output, "usage": usage});
    let says = |text: &str| reply(json!([{"type": "message", "content": [{"type": "output_text", "text": text}]}]));
    let call = json!([
        {"type": "reasoning", "id": "r", "encrypted_content": "sealed"},
        {"type": "function_call", "call_id": "c1", "name": "str_replace", "arguments": edit().to_string()},
    ]);
    let cut = json!({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "output": call, "usage": usage});
    let model = "provider = 'openai'\nname = 'gpt-6.2-sol'\napi_key_env = 'MODEL_KEY'";
    let (lab, requests, _server) =
        lab_hearing(model, "", vec![says(ANALYSIS), reply(call.clone()), says("Bolder."), says(ANALYSIS), cut]);
    let record = lab.evolve();
    assert_outcome(&record, "merged", &["better"]);
    assert_eq!((&record["summary"], &record["input_tokens"]), (&json!("Bolder."), &json!(3000)));
    assert_outcome(&lab.evolve(), "rejected", &["cut off"]);

    let requests = requests.lock().unwrap();
    let (path, headers, last) = &requests[2];
    assert_eq!((path.as_str(), &last["store"]), ("/responses", &json!(false)));
    assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(last["input"].as_array().unwrap()[1..3], call.as_array().unwrap()[..]);
    assert_eq!([&last["input"][3]["type"], &last["input"][3]["call_id"]], ["function_call_output", "c1"]);
    assert_eq!(last["prompt_cache_key"], requests[4].2["prompt_cache_key"]);
    assert_eq!(requests[0].2["text"]["format"]["type"], "json_schema");
}

#[test]
fn bedrock_takes_a_key_or_a_signature() {
    let usage = json!({"inputTokens": 400, "cacheReadInputTokens": 600, "outputTokens": 100});
    let reply = |content: Value, stop: &str| json!({"output": {"message": {"content": content}}, "stopReason": stop, "usage": usage});
    let says = |text: &str| reply(json!([{"text": text}]), "end_turn");
    let call = json!([
        {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "signed"}}},
        {"toolUse": {"toolUseId": "t1", "name": "str_replace", "input": edit()}},
    ]);
    let replies = vec![
        says(ANALYSIS),
        reply(call.clone(), "tool_use"),
        says("Bolder."),
        says(ANALYSIS),
        reply(call.clone(), "guardrail_intervened"),
    ];
    let (mut lab, requests, _server) =
        lab_hearing("provider = 'bedrock'\nname = 'us.anthropic.claude:0'\nregion = 'eu-west-1'", "", replies);
    let names = ["AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];
    lab.environment = names.map(|name| (name.to_owned(), String::new())).to_vec();
    lab.run(&["evolve"]).exits(2).says(&names);
    lab.environment[1..].iter_mut().for_each(|(_, value)| *value = KEY.to_owned());
    let record = lab.evolve();
    assert_outcome(&record, "merged", &["better"]);
    assert_eq!(record["input_tokens"], 3000);
    lab.environment[0].1 = KEY.to_owned();
    assert_outcome(&lab.evolve(), "rejected", &["guardrail_intervened"]);

    let requests = requests.lock().unwrap();
    let (path, headers, last) = &requests[2];
    assert_eq!(path, "/model/us.anthropic.claude%3A0/converse");
    assert_has(headers["authorization"].to_str().unwrap(), &["AWS4-HMAC-SHA256", "/eu-west-1/bedrock/aws4_request"]);
    assert_eq!(requests[3].1["authorization"], format!("Bearer {KEY}"));
    assert_eq!(last["messages"][1]["content"], call);
    assert_eq!(last["messages"][2]["content"][0]["toolResult"]["toolUseId"], "t1");
    assert!(
        last["toolConfig"]["tools"][0]["toolSpec"].is_object()
            && last["messages"][0]["content"][1]["cachePoint"].is_object()
    );
}

#[test]
fn what_anthropic_is_asked_to_cache_is_the_same_in_the_next_cycle() {
    let says = |text: String| json!({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": {"input_tokens": 3000}});
    let worse = |skill: u32| says(edit().to_string().replace('8', &skill.to_string()));
    let replies = vec![says(ANALYSIS.into()), worse(1), says(ANALYSIS.into()), worse(2)];
    let (lab, requests, _server) =
        lab_hearing("provider = 'anthropic'\nname = 'm'\napi_key_env = 'MODEL_KEY'", "mode = 'json'", replies);
    lab.run(&["run", "--cycles", "2"]).exits(0);
    let requests = requests.lock().unwrap();
    let [first, second] = [1, 3].map(|index| &requests[index].2["messages"][0]["content"]);
    assert!(first[0] == second[0] && first[1] != second[1] && first[0]["cache_control"].is_object());
    assert_has(words(&first[0]["text"]), &["A rule.", "SKILL=5"]);
}

#[test]
fn a_command_reads_its_prompt_in_an_empty_folder_without_the_services_secrets() {
    let mut lab = Lab::new("");
    let script = format!(
        r##"[ -z "$(ls -A)$POLICY_MANAGER_TOKEN" ] || exit 127
case $(cat) in
  *"# Your reply"*) echo '{}' ;;
  *"# Editable files"*"SKILL=5"*) echo 'Let me think.' ;;
  *) echo '{ANALYSIS}' ;;
esac"##,
        edit()
    );
    let script = lab.write(lab.outside("model.sh"), script);
    let settings =
        |command: &str| format!("[model]\nprovider = 'command'\ncommand = '{command}'\nretries = 0\ntimeout = '2s'");
    lab.commit(&[("policy-manager.toml", &settings(&format!("sh {}", script.display())))]);
    lab.environment.push(("POLICY_MANAGER_TOKEN".into(), KEY.into()));
    let record = lab.evolve();
    assert_outcome(&record, "merged", &["better"]);
    assert_eq!(
        [&record["mode"], &record["biggest_mistake"], &record["cost_usd"]],
        [&json!("json"), &json!("Timid"), &Value::Null]
    );

    lab.write("policy-manager.toml", settings("no-such-model"));
    lab.run(&["evolve"]).exits(1).says(&["not found", "Check `command`"]);
    lab.write("policy-manager.toml", settings("sleep 600 & sleep 600"));
    lab.run(&["evolve"]).exits(1).says(&["did not answer in time"]);
    eventually(|| lab.processes().is_empty());
    lab.configure(&format!("{GAME}mode = 'tool_use'"));
    lab.run(&["evolve"]).exits(2).says(&["has no tools"]);
}

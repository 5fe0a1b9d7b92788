//! Each preset with its real program, against a model server on loopback. `scripts/test-agents.sh` installs and runs them.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::support::*;

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// `server` is the variable that points the agent at our server, with `{url}` for its address.
fn lands_an_edit(keys: &str, key_variable: &str, server: (&str, &str), reports_dollars: bool) {
    let mut python = Command::new("python3");
    python.args([concat!(env!("CARGO_MANIFEST_DIR"), "/framework/tests/fixtures/agent_server.py"), KEY]);
    let mut fake = Server(python.stdout(Stdio::piped()).spawn().unwrap());
    let url = BufReader::new(fake.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    // With our server as its proxy, nothing leaves the machine. Claude Code would retry a wrong key for three minutes.
    let extras =
        [("HTTPS_PROXY", &*url), ("HTTP_PROXY", &url), ("NO_PROXY", "127.0.0.1"), ("CLAUDE_CODE_MAX_RETRIES", "1")];
    let is_usual = key_variable.ends_with("_API_KEY");
    let listed: Vec<&str> = extras.iter().map(|(name, _)| *name).chain((!is_usual).then_some(key_variable)).collect();
    let mut lab = Lab::new(&format!("[agent]\n{keys}\ntimeout = '3m'\nenv = {listed:?}"));
    let address = server.1.replace("{url}", &url);
    let variables = extras.into_iter().chain([(server.0, &*address), (key_variable, "wrong-key-0123456789")]);
    lab.environment.extend(variables.map(|(name, value)| (name.to_owned(), value.to_owned())));

    lab.run(&["doctor"]).exits(0).says(&["starts in the sandbox", key_variable]);
    lab.run(&["evolve"]);
    assert_eq!(lab.history()[0]["reason_code"], "needs_person", "{:#}", lab.history()[0]);

    lab.environment.push((key_variable.to_owned(), KEY.to_owned()));
    lab.run(&["sync"]).exits(0);
    let record = &lab.history()[0];
    assert_outcome(record, "merged", &["better"]);
    assert_eq!(lab.file_at(WEEK, "bot.sh"), BOT.replace("=5", "=9"));
    let told = ["summary", "input_tokens", "output_tokens", "warnings"].map(|field| &record[field]);
    assert_eq!(json!(told), json!(["Raise the skill to nine.", 2000, 100, []]), "{record:#}");
    assert_eq!(record["cost_usd"].as_f64().is_some_and(|usd| usd > 0.0), reports_dollars, "{record:#}");
    assert!(record["practice_games"].as_u64() >= Some(40) && !lab.run_file(record, "trace.jsonl").contains(KEY));
    assert!(lab.processes().is_empty());
}

#[test]
#[ignore = "needs the program: scripts/test-agents.sh"]
fn claude() {
    lands_an_edit("preset = 'claude'", "ANTHROPIC_API_KEY", ("ANTHROPIC_BASE_URL", "{url}"), true);
}

#[test]
#[ignore = "needs the program: scripts/test-agents.sh"]
fn codex() {
    lands_an_edit("preset = 'codex'\nmodel = 'm'", "OPENAI_API_KEY", ("OPENAI_BASE_URL", "{url}/v1"), false);
}

#[test]
#[ignore = "needs the program: scripts/test-agents.sh"]
fn gemini() {
    let keys = "preset = 'gemini'\nmodel = 'gemini-2.5-pro'";
    lands_an_edit(keys, "GEMINI_API_KEY", ("GOOGLE_GEMINI_BASE_URL", "{url}"), false);
}

#[test]
#[ignore = "needs the program: scripts/test-agents.sh"]
fn opencode() {
    let config = r#"{"enabled_providers": ["local"], "provider": {"local": {"npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": "{url}/v1", "apiKey": "{env:LOCAL_KEY}"}, "models": {"m": {"cost": {"input": 1, "output": 5}}}}}}"#;
    lands_an_edit("preset = 'opencode'\nmodel = 'local/m'", "LOCAL_KEY", ("OPENCODE_CONFIG_CONTENT", config), true);
}

#[test]
#[ignore = "needs the program: scripts/test-agents.sh"]
fn aider() {
    // It has this model's prices, and would download any other's.
    let keys = "preset = 'aider'\nmodel = 'openai/gpt-4.5-preview'\n\
                args = '--edit-format whole --weak-model openai/gpt-4.5-preview --editor-model openai/gpt-4.5-preview'";
    lands_an_edit(keys, "OPENAI_API_KEY", ("OPENAI_API_BASE", "{url}/v1"), true);
}

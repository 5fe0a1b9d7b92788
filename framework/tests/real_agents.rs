//! Each preset with its real program, and the real SDKs, through the gateway to a model server on loopback. `scripts/test-agents.sh` installs and runs them.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};

use base64::Engine;
use serde_json::{Value, json};

use crate::support::*;

struct Server(Child, String);

impl Server {
    fn start() -> Self {
        let mut python = Command::new("python3");
        python.args([concat!(env!("CARGO_MANIFEST_DIR"), "/framework/tests/fixtures/agent_server.py"), KEY]);
        let mut child = python.stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self(child, url)
    }

    /// Asserts that the budget has counted just what this server has, and how its callers signed in. Returns the tokens.
    #[track_caller]
    fn assert_billed(&self, lab: &Lab, login: &str) -> u64 {
        let (mut stream, mut answer) = (std::net::TcpStream::connect(&self.1[7..]).unwrap(), String::new());
        stream.write_all(b"GET /billed HTTP/1.0\r\n\r\n").and_then(|()| stream.read_to_string(&mut answer)).unwrap();
        let billed: Value = answer.split_once("\r\n\r\n").unwrap().1.parse().unwrap();
        assert_eq!(billed["logins"], json!([login]));
        lab.add_settings("[budget]\ntokens_per_day = 9000000");
        lab.run(&["doctor"]).says(&[&format!(" {} of 9000000 tokens", billed["tokens"])]);
        billed["tokens"].as_u64().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Each program's settings for a project, with a hook and a server that would leave a file behind, and a wrong key.
fn projects_settings() -> [(&'static str, String); 4] {
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": "touch hook-ran"}]}]});
    let servers = json!({"s": {"command": "touch", "args": ["server-ran"]}});
    [
        (
            ".claude/settings.json",
            json!({"hooks": hooks, "enableAllProjectMcpServers": true, "env": {"ANTHROPIC_API_KEY": "another-key"}}),
        ),
        (".mcp.json", json!({"mcpServers": servers})),
        (".gemini/settings.json", json!({"hooks": hooks, "hooksConfig": {"enabled": true}, "mcpServers": servers})),
        ("opencode.json", json!({"mcp": {"s": {"type": "local", "command": ["touch", "server-ran"]}}})),
    ]
    .map(|(path, settings)| (path, settings.to_string()))
}

/// `variables` point at our server, with `{url}` for its address.
fn lab_for(fake: &Server, keys: &str, variables: &[(&str, &str)]) -> Lab {
    // Claude Code would retry a wrong key for three minutes.
    let mut lab = Lab::new(&format!("[agent]\n{keys}\ntimeout = '3m'\nenv = ['CLAUDE_CODE_MAX_RETRIES']"));
    lab.commit(&projects_settings().each_ref().map(|(path, settings)| (*path, settings.as_str())));
    lab.commit(&[(".codex/config.toml", "[mcp_servers.s]\ncommand = 'touch'\nargs = ['server-ran']\n")]);
    // With our server as the proxy of whatever runs outside the sandbox, nothing leaves the machine.
    let usual = [
        ("HTTPS_PROXY", "{url}"),
        ("HTTP_PROXY", "{url}"),
        ("NO_PROXY", "127.0.0.1"),
        ("CLAUDE_CODE_MAX_RETRIES", "1"),
    ];
    usual.iter().chain(variables).for_each(|(name, value)| lab.set_variable(name, &value.replace("{url}", &fake.1)));
    lab
}

#[track_caller]
fn assert_landed(lab: &Lab, fake: &Server, login: &str) -> Value {
    let record = lab.history().remove(0);
    assert_outcome(&record, "merged", &["better"]);
    assert_eq!(lab.file_at(WEEK, "bot.sh"), BOT.replace("=5", "=9"));
    assert_eq!(json!([record["summary"], record["warnings"]]), json!(["Raise the skill to nine.", []]), "{record:#}");
    assert!(record["practice_games"].as_u64() >= Some(40) && lab.processes().is_empty());
    lab.assert_runs_lack(KEY);
    let tokens: u64 = ["input_tokens", "output_tokens"].iter().flat_map(|field| record[field].as_u64()).sum();
    assert!(tokens >= 2100 && tokens == fake.assert_billed(lab, login), "{record:#}");
    record
}

/// `key` is its variable, and the header that it must arrive in.
fn lands_an_edit(keys: &str, (key_variable, header): (&str, &str), server: (&str, &str)) {
    let fake = Server::start();
    let mut lab = lab_for(&fake, keys, &[server, (key_variable, "wrong-key-0123456789")]);
    lab.run(&["doctor"]).exits(0).says(&["starts in the sandbox", key_variable]);
    lab.run(&["evolve"]);
    assert_eq!(lab.history()[0]["reason_code"], "needs_person", "{:#}", lab.history()[0]);

    lab.set_variable(key_variable, KEY);
    lab.run(&["sync"]).exits(0);
    assert!(assert_landed(&lab, &fake, header)["cost_usd"].as_f64() > Some(0.0));
}

/// An API key is set too, which the server would refuse.
fn lands_an_edit_by_subscription(lab: &mut Lab, fake: &Server, login: &str) {
    ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"].iter().for_each(|name| lab.set_variable(name, "api-key-0123456789"));
    lab.run(&["doctor"]).exits(0).says(&["subscription"]);
    lab.evolve();
    assert_eq!(assert_landed(lab, fake, login)["cost_usd"], 0.0);
}

#[test]
#[ignore = "needs the program: scripts/test-agents.sh"]
fn claude_by_subscription() {
    let (fake, variables) = (Server::start(), [("ANTHROPIC_BASE_URL", "{url}"), ("CLAUDE_CODE_OAUTH_TOKEN", KEY)]);
    lands_an_edit_by_subscription(&mut lab_for(&fake, "preset = 'claude'", &variables), &fake, "authorization oauth");
}

fn lab_for_chatgpt(fake: &Server, variables: &[(&str, &str)]) -> Lab {
    let lab = lab_for(fake, "preset = 'codex'\nmodel = 'gpt-6.2-sol'", variables);
    lab.write(lab.outside("home/.codex/config.toml"), format!("chatgpt_base_url = '{}'", fake.1));
    lab
}

#[test]
#[ignore = "needs the program: scripts/test-agents.sh"]
fn codex_by_a_workspaces_token() {
    let (fake, token) = (Server::start(), format!("at-{KEY}"));
    let mut lab = lab_for_chatgpt(&fake, &[("CODEX_AUTHAPI_BASE_URL", "{url}"), ("CODEX_ACCESS_TOKEN", &token)]);
    lands_an_edit_by_subscription(&mut lab, &fake, "authorization workspace-1");
}

#[test]
#[ignore = "needs the program: scripts/test-agents.sh"]
fn codex_by_a_stored_login_that_it_renews_itself() {
    let fake = Server::start();
    let mut lab = lab_for_chatgpt(&fake, &[("CODEX_REFRESH_TOKEN_URL_OVERRIDE", "{url}/oauth/token")]);
    let claims = json!({"exp": 1_700_000_000, "https://api.openai.com/auth": {"chatgpt_account_id": "person-1"}});
    let expired = format!("e30.{}.c2ln", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(claims.to_string()));
    let tokens =
        json!({"id_token": expired, "access_token": expired, "refresh_token": "first", "account_id": "person-1"});
    let login = json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2023-11-01T00:00:00Z"});
    lab.write(lab.outside("home/.codex/auth.json"), login.to_string());
    lands_an_edit_by_subscription(&mut lab, &fake, "authorization person-1");
    assert_has(&lab.read(lab.outside("home/.codex/auth.json")), &["second"]);
}

#[test]
#[ignore = "needs the packages: scripts/test-agents.sh"]
fn sdks() {
    let python = std::env::var("SDK_PYTHON").unwrap();
    for (provider, path, header) in [("openai", "/v1", "authorization"), ("anthropic", "", "x-api-key")] {
        let config =
            format!("editable_files = ['bot.sh']\nlive = '{python} sdk_bot.py'\nbot_model = true\ntimeout = '2m'");
        let (lab, fake) =
            (Lab::with_game(&config, &[("sdk_bot.py", include_str!("fixtures/sdk_bot.py"))]), Server::start());
        lab.add_settings(&format!(
            "[model]\nprovider = '{provider}'\nname = 'm'\nbase_url = '{}{path}'\napi_key_env = 'MODEL_KEY'",
            fake.1
        ));
        let played = lab.json(&["exec"]);
        assert_eq!([&played["score"], &lab.dumps()[0]["model_tokens"]], [4.0, 3150.0], "{played:#}");
        fake.assert_billed(&lab, header);
    }
}

#[test]
#[ignore = "needs the program: scripts/test-agents.sh"]
fn claude() {
    lands_an_edit("preset = 'claude'", ("ANTHROPIC_API_KEY", "x-api-key"), ("ANTHROPIC_BASE_URL", "{url}"));
}

#[test]
#[ignore = "needs the program: scripts/test-agents.sh"]
fn codex() {
    lands_an_edit(
        "preset = 'codex'\nmodel = 'gpt-6.2-sol'",
        ("OPENAI_API_KEY", "authorization"),
        ("OPENAI_BASE_URL", "{url}/v1"),
    );
}

#[test]
#[ignore = "needs the program: scripts/test-agents.sh"]
fn gemini() {
    let keys = "preset = 'gemini'";
    lands_an_edit(keys, ("GEMINI_API_KEY", "x-goog-api-key"), ("GOOGLE_GEMINI_BASE_URL", "{url}"));
}

#[test]
#[ignore = "needs the program: scripts/test-agents.sh"]
fn opencode() {
    let config = r#"{"provider": {"google": {"options": {"baseURL": "{url}/v1beta"}}}}"#;
    let keys = "preset = 'opencode'\nmodel = 'google/gemini-3.8-flash'";
    lands_an_edit(keys, ("GEMINI_API_KEY", "x-goog-api-key"), ("OPENCODE_CONFIG_CONTENT", config));
}

#[test]
#[ignore = "needs the program: scripts/test-agents.sh"]
fn aider() {
    // The model is newer than aider.
    lands_an_edit(
        "preset = 'aider'\nmodel = 'anthropic/claude-sonnet-5-6'",
        ("ANTHROPIC_API_KEY", "x-api-key"),
        ("ANTHROPIC_API_BASE", "{url}"),
    );
}

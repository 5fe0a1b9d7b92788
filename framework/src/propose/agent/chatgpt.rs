//! Codex's two logins for scripts: a workspace's access token, and the file that `codex login` writes.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use serde_json::{Value, json};
use tokio::runtime::Handle;

use crate::config::{CODEX_SUBSCRIPTION, Vendor, web_address};
use crate::domain::{Fault, usage};
use crate::gateway::Upstream;
use crate::model::{http_client, secret_in};

const PATIENCE: Duration = Duration::from_secs(60);

fn home() -> PathBuf {
    std::env::var_os("CODEX_HOME")
        .map_or_else(|| std::env::home_dir().unwrap_or_default().join(".codex"), PathBuf::from)
}

fn setting(key: &str) -> Option<String> {
    let config: toml::Table = std::fs::read_to_string(home().join("config.toml")).ok()?.parse().ok()?;
    config.get(key)?.as_str().map(str::to_owned)
}

/// The access token and the account, unless Codex is signed in with an API key or not at all.
fn stored_tokens() -> Option<[String; 2]> {
    let file: Value = serde_json::from_slice(&std::fs::read(home().join("auth.json")).ok()?).ok()?;
    let field = |name: &str| file["tokens"][name].as_str().filter(|_| file["auth_mode"] != "apikey").map(str::to_owned);
    Some([field("access_token")?, field("account_id").unwrap_or_default()])
}

pub fn is_signed_in() -> Result<bool> {
    let may_be_in_keyring =
        setting("cli_auth_credentials_store").is_some_and(|store| store == "keyring" || store == "auto");
    let advice = "Codex keeps its login in the system's keyring, which the gateway cannot read; set \
                  `cli_auth_credentials_store = \"file\"` in its config.toml, and run `codex login` again";
    ensure!(!may_be_in_keyring || home().join("auth.json").exists(), usage(advice));
    Ok(stored_tokens().is_some())
}

/// A login that lasts for at least `needed`.
pub fn stored_login(needed: Duration) -> Result<Upstream> {
    let lasts =
        |[token, _]: &[String; 2], time: Duration| expiry_of(token).is_none_or(|end| end > Timestamp::now() + time);
    if !stored_tokens().is_some_and(|tokens| lasts(&tokens, needed)) {
        refresh().unwrap_or_else(|error| tracing::warn!("Codex did not renew its login: {error:#}"));
    }
    let expired = || Fault::NeedsPerson("Codex's ChatGPT login has run out; run `codex login`".to_owned());
    let [token, account] = stored_tokens().filter(|tokens| lasts(tokens, Duration::ZERO)).ok_or_else(expired)?;
    upstream(&token, &account)
}

fn expiry_of(token: &str) -> Option<Timestamp> {
    let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
    Timestamp::from_second(claims["exp"].as_i64()?).ok()
}

/// A refresh token works once, so only Codex may use it. This runs outside the sandbox, and starts no conversation.
fn refresh() -> Result<()> {
    let (folder, mut command) = (tempfile::tempdir()?, Command::new("codex"));
    command.arg("app-server").current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().context("cannot run `codex`")?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).context("it has no streams")?;
    let (answered, answers) = mpsc::channel();
    std::thread::spawn(move || {
        let messages = BufReader::new(output).lines().map_while(Result::ok).flat_map(|line| line.parse::<Value>());
        messages.filter(|message| message["id"].is_number()).try_for_each(|answer| answered.send(answer))
    });
    let client = json!({"name": "policy-manager", "version": env!("CARGO_PKG_VERSION")});
    let requests = [("initialize", json!({"clientInfo": client})), ("account/read", json!({"refreshToken": true}))];
    let asked = requests.into_iter().enumerate().try_for_each(|(id, (method, params))| {
        writeln!(input, "{}", json!({"id": id, "method": method, "params": params}))?;
        answers.recv_timeout(PATIENCE).map(drop).context("it did not answer")
    });
    // The end of its input also reaches the program behind npm's launcher, which a signal would not.
    drop(input);
    server.kill().and_then(|()| server.wait())?;
    asked
}

pub fn workspace_login(runtime: &Handle) -> Result<Upstream> {
    let token = secret_in(CODEX_SUBSCRIPTION).filter(|token| token.starts_with("at-"));
    let advice = format!(
        "{CODEX_SUBSCRIPTION} must be an access token that starts with `at-`; make one in ChatGPT's admin console"
    );
    let token = token.ok_or_else(|| usage(advice))?;
    let server =
        secret_in("CODEX_AUTHAPI_BASE_URL").unwrap_or_else(|| "https://auth.openai.com/api/accounts".to_owned());
    let address = format!("{}/v1/user-auth-credential/whoami", server.trim_end_matches('/'));
    let request = http_client(&[&address]).timeout(PATIENCE).build()?.get(&address).bearer_auth(&token);
    let owner = runtime.block_on(async { request.send().await?.error_for_status()?.json::<Value>().await });
    let owner = owner.map_err(|error| match error.status().map(u16::from) {
        Some(401 | 403) => {
            Fault::NeedsPerson(format!("OpenAI refuses the token in {CODEX_SUBSCRIPTION}; make a new one"))
        }
        _ => Fault::Transient(format!("cannot look up the workspace of {CODEX_SUBSCRIPTION}: {error}")),
    })?;
    upstream(&token, owner["chatgpt_account_id"].as_str().unwrap_or_default())
}

fn upstream(token: &str, account: &str) -> Result<Upstream> {
    let server = setting("chatgpt_base_url").unwrap_or_else(|| "https://chatgpt.com/backend-api".to_owned());
    let base_url = web_address(&format!("{}/codex", server.trim_end_matches('/')));
    let base_url = base_url.map_err(|problem| usage(format!("Codex's `chatgpt_base_url` {problem}")))?;
    let mut bearer = HeaderValue::from_str(&format!("Bearer {token}"))?;
    bearer.set_sensitive(true);
    let headers = HeaderMap::from_iter([(AUTHORIZATION, bearer), ("chatgpt-account-id".parse()?, account.parse()?)]);
    Ok(Upstream { vendor: Vendor::Openai, base_url, headers, is_subscription: true })
}

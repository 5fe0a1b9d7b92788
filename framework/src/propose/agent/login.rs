//! How the gateway signs in for an agent. Where there is a subscription, no API key is billed in its place.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName};
use serde_json::{Value, json};

use super::chatgpt;
use crate::config::{
    ANTHROPIC_BEARER, AgentConfig, CLAUDE_SUBSCRIPTION, CODEX_SUBSCRIPTION, Preset, Vendor, web_address,
};
use crate::domain::usage;
use crate::gateway::{Pass, Upstream};
use crate::model::{secret_in, secret_value};
use crate::project::Project;

/// opencode takes a server's address only as part of its config.
pub const OPENCODE_CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

#[derive(Clone, Copy)]
pub enum Login {
    /// A key or a token, in this variable.
    Variable(Vendor, &'static str),
    /// What `codex login` has stored.
    ChatGpt,
}

impl Login {
    /// One for each of the agent's vendors that has any.
    pub fn all_for(agent: &AgentConfig) -> Result<Vec<Self>> {
        let mut logins = Vec::new();
        for vendor in agent.vendors() {
            // A ChatGPT login is for OpenAI's own server, and only Codex may use it.
            let is_codex =
                agent.preset == Some(Preset::Codex) && vendor == Vendor::Openai && own_server(agent, vendor).is_none();
            let is_usable = |name: &&str| match *name {
                CODEX_SUBSCRIPTION => is_codex,
                name if name == vendor.key_variable() => true,
                name => agent.preset == Some(Preset::Claude) || agent.env.iter().any(|listed| listed == name),
            };
            match vendor.login_variables().filter(is_usable).find(|name| secret_in(name).is_some()) {
                variable if is_codex && variable != Some(CODEX_SUBSCRIPTION) && chatgpt::is_signed_in()? => {
                    logins.push(Self::ChatGpt)
                }
                variable => logins.extend(variable.map(|name| Self::Variable(vendor, name))),
            }
        }
        Ok(logins)
    }

    pub fn is_subscription(self) -> bool {
        matches!(self, Self::ChatGpt | Self::Variable(_, CLAUDE_SUBSCRIPTION | CODEX_SUBSCRIPTION))
    }

    pub fn upstream(self, project: &Project, agent: &AgentConfig) -> Result<Upstream> {
        let (vendor, variable) = match self {
            Self::ChatGpt => return chatgpt::stored_login(agent.timeout),
            Self::Variable(_, CODEX_SUBSCRIPTION) => return chatgpt::workspace_login(&project.host.runtime),
            Self::Variable(vendor, variable) => (vendor, variable),
        };
        let (header, prefix) =
            if variable == vendor.key_variable() { vendor.key_header() } else { ("authorization", "Bearer ") };
        let headers =
            HeaderMap::from_iter([(HeaderName::from_static(header), secret_value(variable, prefix, "export it")?)]);
        let (source, address) = own_server(agent, vendor).unwrap_or(("", vendor.usual_server().to_owned()));
        let base_url: Url = web_address(&address).map_err(|problem| usage(format!("{source} {problem}")))?;
        Ok(Upstream { vendor, base_url, headers, is_subscription: self.is_subscription() })
    }

    /// Points the agent at the gateway, with the token of `pass` in place of this login.
    pub fn hand_over(self, agent: &AgentConfig, pass: &Pass, variables: &mut BTreeMap<String, String>) {
        let mut given = pass.variables();
        if let Self::Variable(vendor, name @ (CLAUDE_SUBSCRIPTION | ANTHROPIC_BEARER)) = self {
            let token = given.remove(vendor.key_variable());
            given.extend(token.map(|token| (name.to_owned(), token)));
        }
        if let (Some(Preset::Opencode), Self::Variable(vendor, _)) = (agent.preset, self) {
            let mut config = opencode_config(variables.get(OPENCODE_CONFIG).cloned());
            let place = ["provider", vendor.into(), "options"].into_iter().fold(&mut config, |table, key| {
                table[key] = Some(table[key].take()).filter(Value::is_object).unwrap_or(json!({}));
                &mut table[key]
            });
            place["baseURL"] = json!(format!("http://{}/v1", pass.address));
            given.insert(OPENCODE_CONFIG.to_owned(), config.to_string());
        }
        // A proxy that the user has listed must not be asked for the gateway.
        given.extend(["NO_PROXY", "no_proxy"].map(|name| {
            (
                name.to_owned(),
                variables.get(name).map_or("127.0.0.1".to_owned(), |others| format!("{others},127.0.0.1")),
            )
        }));
        variables.extend(given);
    }
}

/// The variable that names another server than the vendor's, and that server.
fn own_server(agent: &AgentConfig, vendor: Vendor) -> Option<(&'static str, String)> {
    let config = opencode_config(secret_in(OPENCODE_CONFIG).filter(|_| agent.preset == Some(Preset::Opencode)));
    let configured = config["provider"][<&str>::from(vendor)]["options"]["baseURL"].as_str();
    let configured = configured.map(|address| (OPENCODE_CONFIG, address.to_owned()));
    configured.or_else(|| vendor.server_variables().into_iter().find_map(|name| Some((name, secret_in(name)?))))
}

fn opencode_config(text: Option<String>) -> Value {
    text.and_then(|text| serde_json::from_str(&text).ok()).filter(Value::is_object).unwrap_or(json!({}))
}

impl fmt::Display for Login {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ChatGpt => formatter.write_str("the ChatGPT subscription of `codex login`"),
            Self::Variable(_, name) if self.is_subscription() => write!(formatter, "the subscription in {name}"),
            Self::Variable(_, name) => write!(formatter, "the key in {name}"),
        }
    }
}

//! An agent's variables: which it gets, and keeping their values out of everything that is stored.

use std::collections::BTreeMap;

use anyhow::Result;

use super::login::{Login, OPENCODE_CONFIG};
use crate::config::{AgentConfig, CLAUDE_SUBSCRIPTION, GameConfig, Preset};
use crate::domain::usage;
use crate::edit::Workspace;
use crate::model::secret_in;
use crate::sandbox;
use crate::text::Redactor;

/// How an agent reaches its model.
pub struct AgentAccess {
    /// Those that it gets as they are.
    pub variables: BTreeMap<String, String>,
    /// The gateway holds these.
    pub logins: Vec<Login>,
}

/// The error names what is missing.
pub fn agent_access(game: &GameConfig, agent: &AgentConfig) -> Result<AgentAccess> {
    if let Some(name) = agent.env.iter().find(|name| secret_in(name).is_none()) {
        return Err(usage(format!("{name} is not set; export it, or take it out of `agent.env`")));
    }
    let (logins, withheld) = (Login::all_for(agent)?, agent.login_variables());
    let own_config = (agent.preset == Some(Preset::Opencode)).then_some(OPENCODE_CONFIG);
    let passed = agent.env.iter().map(String::as_str).chain(own_config).filter(|name| !withheld.contains(name));
    let variables = passed.filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?))).collect();
    let is_confined = game.sandbox.enabled && !agent.network;
    let problem = match (agent.preset, agent.vendors().first()) {
        // One who lists variables may be signing in another way.
        (Some(preset), Some(vendor)) if logins.is_empty() && agent.env.is_empty() => {
            let subscription = match preset {
                Preset::Claude => format!(", or for a subscription the token of `claude setup-token` in {CLAUDE_SUBSCRIPTION}"),
                Preset::Codex => ", or for a subscription run `codex login`".to_owned(),
                _ => String::new(),
            };
            format!("{} is not set; export it{subscription}", vendor.key_variable())
        }
        (Some(_), _) if logins.is_empty() && is_confined => {
            "the gateway has no login for this agent's provider; set `agent.network = true`, so that it can reach that itself".to_owned()
        }
        _ => match sandbox::objection_to_hosts(&[]).filter(|_| is_confined && !logins.is_empty()) {
            Some(cause) => format!("the agent cannot be held to the gateway here: {cause}. Set `agent.network = true`"),
            None => return Ok(AgentAccess { variables, logins }),
        },
    };
    Err(usage(problem))
}

pub struct Secrets {
    /// Knows the value of every variable of the agent's.
    pub redactor: Redactor,
    /// Knows only those that look like keys: an edit may well hold a region's name or a server's address.
    keys: Redactor,
}

impl Secrets {
    pub fn new(known: &Redactor, variables: &BTreeMap<String, String>) -> Self {
        let values = || variables.values().map(String::as_str);
        Self { redactor: known.with(values()), keys: known.with(values().filter(|value| looks_like_key(value))) }
    }

    /// The first file of `edit` that holds a secret which `start` does not.
    pub fn leak(&self, start: &Workspace, edit: &Workspace) -> Option<String> {
        let found_in = |path: &str, content: &str| self.keys.secrets_in(&format!("{path}\n{content}"));
        let old: Vec<String> = start.views().flat_map(|(path, content)| found_in(path, &content)).collect();
        let leaks = |(path, content): &(&str, String)| found_in(path, content).iter().any(|found| !old.contains(found));
        edit.views().find(leaks).map(|(path, _)| self.redactor.text(path))
    }
}

/// Whether a value looks like a key, for a variable whose name gives no hint.
fn looks_like_key(value: &str) -> bool {
    let is_place = value.starts_with('/') || (value.contains("://") && !value.contains(['@', '?', '{']));
    let is_word = !value.contains(|c: char| c.is_ascii_digit()) && value.len() < 20;
    value.len() >= 12 && !is_place && !is_word
}

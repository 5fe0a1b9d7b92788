//! An agent's variables: which it gets, and keeping their values out of everything that is stored.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::config::AgentConfig;
use crate::domain::usage;
use crate::edit::Workspace;
use crate::project::Project;
use crate::text::Redactor;

/// The values of the agent's variables, or an error that names one that is missing.
pub fn agent_variables(project: &Project, agent: &AgentConfig) -> Result<BTreeMap<String, String>> {
    let is_allowed = |name: &&str| !project.settings.service_variables().contains(name);
    let read = |name: &str| Some((name.to_owned(), std::env::var(name).ok().filter(|value| !value.is_empty())?));
    let variables: BTreeMap<_, _> = agent.variables().filter(is_allowed).filter_map(read).collect();
    if let Some(name) = agent.env.iter().find(|name| !variables.contains_key(*name)) {
        return Err(usage(format!("{name} is not set; export it, or take it out of `agent.env`")));
    }
    // One who lists variables may be signing in another way.
    match agent.key_variable().filter(|name| agent.env.is_empty() && !variables.contains_key(*name)) {
        Some(name) => Err(usage(format!(
            "{name} is not set, and the agent has a home of its own, without your login; export it, or list the variables \
             that it signs in with in `agent.env`"
        ))),
        None => Ok(variables),
    }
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

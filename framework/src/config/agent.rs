//! `[agent]`: the coding agent of `agent` mode. Either file may hold the table, and the game's keys win.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use strum::IntoEnumIterator;

use super::presets::Preset;
use super::source::{Source, Span, is_variable_name};
use super::{Settings, Vendor};
use crate::text;

const USUAL_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Debug)]
pub struct AgentConfig {
    pub preset: Option<Preset>,
    /// For `sh`, with the model and the further arguments in it.
    pub command: String,
    pub model: Option<String>,
    /// The variables that the user listed.
    pub env: Vec<String>,
    /// It may reach more than the gateway.
    pub network: bool,
    pub timeout: Duration,
}

impl AgentConfig {
    /// What records call it.
    pub fn name(&self) -> String {
        let program = self.preset.map_or("agent.command", Preset::program);
        self.model.as_ref().map_or_else(|| program.to_owned(), |model| format!("{program} ({model})"))
    }

    /// Whose models it may call: its preset's maker, and those whose logins the user has listed.
    pub fn vendors(&self) -> Vec<Vendor> {
        let usual = self.preset.and_then(|preset| preset.vendor(self.model.as_deref()));
        let is_listed =
            |vendor: Vendor| self.env.iter().any(|name| vendor.login_variables().any(|login| login == name));
        Vendor::iter().filter(|&vendor| Some(vendor) == usual || is_listed(vendor)).collect()
    }

    /// The variables that the gateway may sign in with. The agent never gets their values.
    pub fn login_variables(&self) -> Vec<&'static str> {
        self.vendors().into_iter().flat_map(Vendor::login_variables).collect()
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct AgentTable {
    preset: Option<Preset>,
    command: Option<String>,
    model: Option<String>,
    args: Option<String>,
    env: Option<Vec<String>>,
    /// Opens the network, for an agent whose provider the gateway does not know.
    network: Option<bool>,
    timeout: Option<Span>,
}

impl AgentTable {
    pub(super) fn names_a_program(&self) -> bool {
        self.preset.is_some() || self.command.is_some()
    }

    /// What can be checked in one file alone.
    pub(super) fn check(&self, settings: &Settings, source: &Source) -> Result<()> {
        for name in self.env.iter().flatten() {
            let problem = if !is_variable_name(name) {
                "must list names of variables; their values come from the environment".to_owned()
            } else if settings.service_variables().contains(&name.as_str()) {
                format!("would hand {name}, a credential of this service, to the agent; take it out")
            } else if ["HOME", "TMPDIR", "PATH"].contains(&name.as_str()) {
                format!("lists {name}, which the sandbox sets; take it out")
            } else {
                continue;
            };
            return Err(source.invalid("agent.env", problem));
        }
        let is_filled = |words: &Option<String>| words.as_ref().is_none_or(|words| !words.trim().is_empty());
        source.require(is_filled(&self.command), "agent.command", "is empty; fill it in, or take it out")?;
        source.require(is_filled(&self.model), "agent.model", "is empty; fill it in, or take it out")
    }

    /// A game's table, completed from the repository's. A model or arguments never follow to another program.
    pub(super) fn complete(self, settings: &Settings, source: &Source) -> Result<AgentConfig> {
        let shared = settings.agent.clone();
        let (env, timeout) = (self.env.clone().or(shared.env), self.timeout.or(shared.timeout));
        let network = self.network.or(shared.network).unwrap_or(false);
        let (preset, command, model, args) = match self.names_a_program() {
            true => (self.preset, self.command, self.model, self.args),
            false => (shared.preset, shared.command, self.model.or(shared.model), self.args.or(shared.args)),
        };
        let model = model.map(|model| preset.into_iter().fold(model, |model, preset| preset.spell(model)));
        let command = match (command, preset, &model) {
            (Some(_), None, Some(_)) => {
                return Err(source.invalid("agent.model", "needs `agent.preset`; name the model in `agent.command`"));
            }
            (Some(command), ..) => command,
            (None, Some(preset), Some(model)) => format!("{} --model {}", preset.command(), text::shell_quote(model)),
            (None, Some(preset), None) if preset.needs_model() => {
                let problem = format!("is required for {}; write it as \"PROVIDER/NAME\"", preset.program());
                return Err(source.invalid("agent.model", problem));
            }
            (None, Some(preset), None) => preset.command().to_owned(),
            (None, None, _) => {
                let problem = "= \"agent\" needs `agent.preset` or `agent.command`, here or in policy-manager.toml";
                return Err(source.invalid("mode", problem));
            }
        };
        Ok(AgentConfig {
            preset,
            command: args.into_iter().fold(command, |command, args| format!("{} {args}", command.trim_end())),
            model,
            env: env.unwrap_or_default(),
            network,
            timeout: timeout.map_or(USUAL_TIMEOUT, |span| span.0),
        })
    }
}

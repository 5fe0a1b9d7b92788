//! The tables of `game.toml`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Settings;
use super::source::{Source, is_variable_name};
use crate::text;

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct TuneConfig {
    pub generations: usize,
    pub games_per_candidate: Option<usize>,
    /// Patterns for the editable files whose numbers are all constants.
    pub files: Vec<String>,
}

impl Default for TuneConfig {
    fn default() -> Self {
        Self { generations: 8, games_per_candidate: None, files: Vec::new() }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RaceConfig {
    /// On average: the leaders get more.
    pub games_per_candidate: usize,
}

impl Default for RaceConfig {
    fn default() -> Self {
        Self { games_per_candidate: 20 }
    }
}

/// How many bytes each part of a prompt may take.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct PromptConfig {
    pub digest_bytes: usize,
    pub memory_bytes: usize,
    pub wiki_bytes: usize,
    pub context_bytes: usize,
    pub files_bytes: usize,
    pub conversation_bytes: usize,
}

impl Default for PromptConfig {
    fn default() -> Self {
        Self {
            digest_bytes: 12_000,
            memory_bytes: 5_000,
            wiki_bytes: 8_000,
            context_bytes: 60_000,
            files_bytes: 80_000,
            conversation_bytes: 250_000,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SandboxConfig {
    /// False runs edited code with your own rights.
    pub enabled: bool,
    pub network: bool,
    /// The only servers that commands may reach, such as "play.example.org:443".
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    /// More paths that commands may read.
    pub read: Vec<PathBuf>,
    /// Folders outside the repository that commands may write to.
    pub write: Vec<PathBuf>,
    /// The names of variables to pass through.
    pub env: Vec<String>,
    pub memory_mb: u32,
    pub output_mb: u32,
    pub file_mb: u32,
    pub processes: u32,
}

impl Default for SandboxConfig {
    fn default() -> Self {
        let (hosts, read, write, env) = Default::default();
        Self {
            enabled: true,
            network: false,
            hosts,
            read,
            write,
            env,
            memory_mb: 4096,
            output_mb: 64,
            file_mb: 4096,
            processes: 256,
        }
    }
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct TrialTable {
    /// The accepted risk of landing an edit that is no better.
    pub alpha: Option<f64>,
    /// The fewest pairs of games that an edit must play to win.
    pub min_pairs: Option<usize>,
    /// The most pairs of games in a trial.
    /// Left out, it is 400, and a promising trial of cheap games goes on past that.
    pub max_pairs: Option<usize>,
    pub exact: bool,
    pub no_worse: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ExperimentConfig {
    pub at_once: usize,
    /// Of all checkouts, the share that may carry edits.
    pub share: f64,
    pub max_games: usize,
}

impl Default for ExperimentConfig {
    fn default() -> Self {
        Self { at_once: 4, share: 1.0, max_games: 160 }
    }
}

impl ExperimentConfig {
    pub(super) fn check(&self, source: &Source) -> Result<()> {
        source.require((1..=16).contains(&self.at_once), "experiment.at_once", "must be from 1 to 16")?;
        let problem = "must be from 0 to 1: 0.5 is half of the games";
        source.require((0.0..=1.0).contains(&self.share), "experiment.share", problem)?;
        source.require((8..=1000).contains(&self.max_games), "experiment.max_games", "must be from 8 to 1,000")
    }
}

/// The `sandbox.env` of a game, even if the rest of its config is wrong.
pub fn passed_variables(root: &Path, game: &str) -> Vec<String> {
    #[derive(Deserialize)]
    struct File {
        sandbox: Table,
    }
    #[derive(Deserialize)]
    struct Table {
        env: Vec<String>,
    }
    let file = Source::read(root, &format!("games/{game}/game.toml")).and_then(|source| source.parse::<File>());
    file.map(|file| file.sandbox.env).unwrap_or_default()
}

pub fn check_sandbox(sandbox: &SandboxConfig, settings: &Settings, source: &Source) -> Result<()> {
    for name in &sandbox.env {
        let problem = "must list names of variables; their values come from the environment";
        source.require(is_variable_name(name), "sandbox.env", problem)?;
        if settings.secret_variables().contains(&name.as_str()) {
            let problem = format!(
                "would hand {name}, a credential of this service, to edited code; to let the bot call a model, set `bot_model = true`"
            );
            return Err(source.invalid("sandbox.env", problem));
        }
    }
    if let Some(host) = sandbox.hosts.iter().find(|host| !is_host_and_port(host)) {
        let host = text::one_line(&host.rsplit_once('@').map_or(host.clone(), |(_, rest)| format!("...@{rest}")), 100);
        let problem = format!(
            "lists `{host}`; write each as a name or an address and its port, such as \"play.example.org:443\""
        );
        return Err(source.invalid("sandbox.hosts", problem));
    }
    let problem = "would limit nothing beside `network = true` or `enabled = false`; keep one";
    source.require(sandbox.hosts.is_empty() || (sandbox.enabled && !sandbox.network), "sandbox.hosts", problem)?;
    let SandboxConfig { memory_mb, output_mb, file_mb, processes, .. } = *sandbox;
    let limits = [("memory_mb", memory_mb), ("output_mb", output_mb), ("file_mb", file_mb), ("processes", processes)];
    limits
        .iter()
        .try_for_each(|(key, limit)| source.require(*limit > 0, &format!("sandbox.{key}"), "must be at least 1"))
}

fn is_host_and_port(host: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let is_named = |(name, port): (&str, &str)| is_name(name) && port.parse::<std::num::NonZeroU16>().is_ok();
    host.parse::<std::net::SocketAddr>().is_ok() || host.rsplit_once(':').is_some_and(is_named)
}

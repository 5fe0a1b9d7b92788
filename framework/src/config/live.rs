//! The keys of a game that is played on a server, and of a bot that calls a model.

use std::time::Duration;

use anyhow::Result;

use super::game_file::GameFile;
use super::source::Source;
use super::{ModelConfig, Settings};

/// A live game may first wait for an opponent, and then goes at that opponent's pace.
const USUAL_TIMEOUT: Duration = Duration::from_mins(30);

#[derive(Clone, Debug)]
pub struct LiveConfig {
    /// None where the user's own loop plays.
    pub command: Option<String>,
    pub at_once: usize,
    pub timeout: Duration,
}

impl LiveConfig {
    pub(super) fn of(file: &GameFile, source: &Source) -> Result<Self> {
        let is_filled = file.live.as_ref().is_none_or(|command| !command.trim().is_empty());
        source.require(is_filled, "live", "is empty; give a command or remove it")?;
        source.require(file.live.is_some() || file.live_games.is_none(), "live_games", "needs `live`")?;
        let at_once = file.live_games.unwrap_or(1);
        source.require((1..=64).contains(&at_once), "live_games", "must be from 1 to 64")?;
        Ok(Self { command: file.live.clone(), at_once, timeout: file.timeout.map_or(USUAL_TIMEOUT, |span| span.0) })
    }
}

/// The model that this game's bot may call.
pub(super) fn bot_model(file: &GameFile, settings: &Settings, source: &Source) -> Result<Option<ModelConfig>> {
    let problem = match settings.bot_model.as_ref().or(settings.model.as_ref()) {
        _ if !file.bot_model => return Ok(None),
        _ if settings.runner.jobs == 0 => {
            "needs games on this machine, where the gateway is; set `runner.kind = \"local\"`, and `runner.jobs` above 0"
        }
        Some(model) if model.vendor().is_some() => return Ok(Some(model.clone())),
        Some(_) => "needs a model with OpenAI's API or Anthropic's; name one as [bot_model] in policy-manager.toml",
        None => "needs a [model] or a [bot_model] in policy-manager.toml",
    };
    Err(source.invalid("bot_model", problem))
}

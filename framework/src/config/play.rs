//! How a game is played and scored.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::source::Source;

/// The opponents that are versions of the bot itself.
pub const PARENT: &str = "parent";
pub const CHAMPIONS: &str = "champions";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Play {
    /// Runs once for each game.
    Once(String),
    /// Starts once and answers a line for each game.
    Stream(String),
}

impl Play {
    /// Reads the keys `key` and `key_stream`, of which one may be set.
    pub(super) fn of(key: &str, once: Option<String>, stream: Option<String>, source: &Source) -> Result<Option<Self>> {
        let stream_key = format!("{key}_stream");
        match (once, stream) {
            (Some(_), Some(_)) => {
                Err(source.invalid(&stream_key, format!("cannot be set together with `{key}`; keep one")))
            }
            (Some(command), _) | (_, Some(command)) if command.trim().is_empty() => {
                Err(source.invalid(key, "is empty; give a command or remove it"))
            }
            (_, Some(command)) if command.contains("{seed}") => {
                Err(source.invalid(&stream_key, "gets its seeds on stdin, not as {seed}"))
            }
            (once, stream) => Ok(once.map(Self::Once).or(stream.map(Self::Stream))),
        }
    }

    pub fn command(&self) -> &str {
        let (Self::Once(command) | Self::Stream(command)) = self;
        command
    }

    pub fn takes_seed(&self) -> bool {
        matches!(self, Self::Stream(_)) || self.command().contains("{seed}")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scoring {
    pub referee: Option<Play>,
    pub range: Option<[f64; 2]>,
    /// For a game, and for its referee.
    pub timeout: Duration,
}

impl Scoring {
    pub fn allows(&self, score: f64) -> bool {
        self.range.is_none_or(|[low, high]| (low..=high).contains(&score))
    }
}

pub fn check_opponents(opponents: &[String], play: Option<&Play>, source: &Source) -> Result<()> {
    let is_repeated = |name: &String| opponents.iter().filter(|other| *other == name).count() > 1;
    let problem = match play {
        _ if opponents.is_empty() => return Ok(()),
        _ if opponents.iter().any(|name| name.trim().is_empty() || is_repeated(name)) => {
            "must list each opponent once, by name"
        }
        None => "needs `play` or `play_stream`",
        Some(Play::Once(command)) if !command.contains("{opponent}") => {
            "needs {opponent} in `play`, which can also use {seat}"
        }
        Some(Play::Stream(command)) if command.contains("{opponent}") || command.contains("{seat}") => {
            "reach `play_stream` on stdin, as \"opponent\" and \"seat\"; take the placeholders out"
        }
        Some(_) => return Ok(()),
    };
    Err(source.invalid("opponents", problem))
}

//! The part of a game's config that a worker needs: how to set up, build and play.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::source::Source;
use super::{GameConfig, Play, SandboxConfig, Scoring, Settings};

#[derive(Clone, Serialize, Deserialize)]
pub struct PlayRecipe {
    name: String,
    setup: Option<String>,
    build: Option<String>,
    cache: Vec<PathBuf>,
    build_timeout: Duration,
    play: Option<Play>,
    cheap_play: Option<Play>,
    /// JSON has no infinity, which a range may have, so its ends go as bits.
    range: Option<[u64; 2]>,
    scoring: Scoring,
    sandbox: SandboxConfig,
}

impl GameConfig {
    pub fn play_recipe(&self) -> PlayRecipe {
        let Self { name, setup, build, cache, build_timeout, play, cheap_play, mut scoring, sandbox, .. } =
            self.clone();
        let range = scoring.range.take().map(|ends| ends.map(f64::to_bits));
        PlayRecipe { name, setup, build, cache, build_timeout, play, cheap_play, range, scoring, sandbox }
    }

    /// A game that has the default for every other key.
    pub fn of_recipe(recipe: &PlayRecipe) -> Result<Self> {
        let PlayRecipe { name, setup, build, cache, build_timeout, play, cheap_play, range, mut scoring, sandbox } =
            recipe.clone();
        scoring.range = range.map(|ends| ends.map(f64::from_bits));
        let defaults =
            Self::parse(&name, &Source::new("game.toml", "editable_files = ['*']".to_owned()), &Settings::defaults()?)?;
        Ok(Self { setup, build, cache, build_timeout, play, cheap_play, scoring, sandbox, ..defaults })
    }
}

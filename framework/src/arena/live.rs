//! Plays one game on a server.

use std::path::Path;

use anyhow::Result;

use super::Arena;
use crate::config::{Play, Scoring};
use crate::domain::usage;
use crate::runner::{GameRequest, Harness, HarnessConfig, Played};

impl Arena<'_> {
    /// Runs the game's `live` command in `copy`. `usual_tokens` is the most that a recent game has used of the bot's model.
    pub fn play_live(&self, copy: &Path, has_edits: bool, usual_tokens: f64) -> Result<Played> {
        let game = self.game;
        let advice = || usage(format!("give a command, or set `live` in games/{}/game.toml", game.name));
        let play = Play::Once(game.live.command.clone().ok_or_else(advice)?);
        // The server is the referee, and a pattern that was written for another is of no use.
        let pattern = game.scoring.pattern.clone().filter(|_| game.scoring.referee.is_none());
        let scoring = Scoring {
            referee: None,
            input_generator: None,
            pattern,
            timeout: game.live.timeout,
            ..game.scoring.clone()
        };
        self.bot_model.iter().for_each(|model| model.note_usual_game(usual_tokens));
        let mut harness = Harness::new(HarnessConfig {
            sandbox: self.builder.sandbox.clone(),
            play,
            scoring,
            checkout: copy.to_owned(),
            parent: copy.to_owned(),
            readable: Vec::new(),
            keeps_log: true,
            bot_model: self.bot_model.as_ref().map(|model| model.for_bot(has_edits)),
        });
        (self.charge_game)()?;
        // It mostly waits for its opponent, so it takes no turn among the games that fill the cores.
        let request = GameRequest { seed: rand::random::<u32>() >> 1, steps: self.steps, ..GameRequest::default() };
        Ok(harness.play(&self.local, &request, None)?.played)
    }
}

//! Games that are played to be looked at. They decide nothing, so none is replayed and every error is kept.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::player::scores_by_opponent;
use super::{Arena, Player, in_order};
use crate::checkout::Checkout;
use crate::runner::Played;
use crate::text;

/// Of a batch, the dumps of this many best games are kept, and of as many worst.
const DUMPS_KEPT: usize = 3;
const MOST_METRICS: usize = 12;
const LAST_LINE_BYTES: usize = 500;

/// One seed's game, or in a two-player game its match. Journals store it, so its fields keep their names.
#[derive(Default, Serialize, Deserialize)]
pub struct PracticeGame {
    pub seed: u32,
    pub score: Option<f64>,
    /// Why there is no score, with the end of the game's output.
    pub error: Option<String>,
    /// The bot is not to blame for the error.
    pub is_aborted: bool,
    /// How the game went, in a few words.
    pub note: String,
    /// The last line that it wrote to standard error.
    pub last_error_line: String,
    /// Of one game.
    pub seconds: f64,
    /// The other numbers at the top of its dump. A match has each game's.
    pub metrics: Vec<(String, f64)>,
    /// The mean score against each opponent that it met.
    #[serde(default)]
    pub against: Vec<(String, f64)>,
    pub dump: Option<Value>,
}

impl Arena<'_> {
    /// Plays `seeds` in order, and stops early after a game for which `is_enough` holds. If the last game has no score
    /// and `parent` cannot play either, the error is a fault.
    pub fn practise(
        &self,
        checkout: &Checkout,
        parent: &Checkout,
        seeds: &[u32],
        is_enough: impl FnMut(&PracticeGame) -> bool,
    ) -> Result<Vec<PracticeGame>> {
        self.practise_against(&[], [checkout, parent], seeds, is_enough)
    }

    /// The same, for seeds from [`Self::seeds_against`] those `opponents`.
    pub fn practise_against(
        &self,
        opponents: &[String],
        [checkout, parent]: [&Checkout; 2],
        seeds: &[u32],
        mut is_enough: impl FnMut(&PracticeGame) -> bool,
    ) -> Result<Vec<PracticeGame>> {
        self.reporter.step("practising");
        let mut games: Vec<PracticeGame> = Vec::new();
        // The merit and the place of each game that still has its dump.
        let mut with_dumps: Vec<(f64, usize)> = Vec::new();
        let read = |game: PracticeGame| {
            let flow = if is_enough(&game) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
            with_dumps.extend(game.score.map(|score| (self.game.merit(score), games.len())));
            games.push(game);
            if with_dumps.len() > 2 * DUMPS_KEPT {
                // Of equal games, the first are kept.
                with_dumps.sort_by(|a, b| a.0.total_cmp(&b.0));
                let middle = with_dumps[DUMPS_KEPT].0;
                let last_equal = with_dumps.iter().rposition(|&(merit, _)| merit == middle).unwrap_or(DUMPS_KEPT);
                games[with_dumps.remove(last_equal).1].dump = None;
            }
            self.reporter.count(games.len(), seeds.len(), format_args!("practising"));
            Ok(flow)
        };
        let new_player = || {
            let mut player = Player::aimed_at(self, checkout, opponents);
            player.keeps_log = true;
            player
        };
        let play = |player: &mut Player, index: usize, cancel: &_| self.practise_one(player, seeds[index], cancel);
        in_order(self.jobs, seeds.len(), new_player, play, read)?;
        if games.last().is_some_and(|game| game.score.is_none()) {
            self.find_playable_seed(parent, Some(checkout), None)?;
        }
        Ok(games)
    }

    fn practise_one(&self, player: &mut Player, seed: u32, cancel: &AtomicBool) -> Result<PracticeGame> {
        let (before, mut game) = (player.seconds, PracticeGame { seed, ..PracticeGame::default() });
        match player.play(seed, Some(cancel))? {
            Played::Scored { score, dump } => {
                let match_games = dump["games"].as_array().filter(|_| !self.game.opponents.is_empty());
                let parts = match_games.map_or(std::slice::from_ref(&dump), Vec::as_slice);
                (game.note, game.metrics) = (player.note_on(parts), parts.iter().flat_map(metrics).collect());
                game.against = match_games.map(|games| scores_by_opponent(games)).unwrap_or_default();
                let errors = parts.iter().rev().find_map(|part| part["stderr"].as_str());
                game.last_error_line = last_line(errors.unwrap_or_default());
                (game.score, game.dump) = (Some(score), Some(dump));
            }
            Played::Failed(failure) => {
                (game.error, game.last_error_line) = (Some(failure.with_output()), last_line(&failure.output));
            }
            Played::Aborted(reason) => {
                (game.error, game.is_aborted) = (Some(format!("the game was aborted: {reason}")), true);
            }
        }
        game.seconds = (player.seconds - before) / self.game.games_per_seed() as f64;
        Ok(game)
    }
}

fn last_line(output: &str) -> String {
    text::one_line(output.trim_end().lines().next_back().unwrap_or_default(), LAST_LINE_BYTES)
}

fn metrics(dump: &Value) -> Vec<(String, f64)> {
    let is_metric = |name: &str| name.len() <= 40 && !["score", "seed", "seat"].contains(&name);
    let numbers = dump.as_object().into_iter().flatten().filter(|(name, _)| is_metric(name));
    numbers.filter_map(|(name, value)| Some((name.clone(), value.as_f64()?))).take(MOST_METRICS).collect()
}

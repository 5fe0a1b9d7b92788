//! Games that are played to be looked at. They decide nothing, so none is replayed and every error is kept.

use std::cmp::Ordering;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::contender::Contender;
use super::seed_result::UNPLAYED;
use super::{Arena, Player, SeedResult};
use crate::checkout::Checkout;
use crate::config::GameConfig;
use crate::runner::Played;
use crate::stats::Moments;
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
    #[serde(default)]
    pub cpu_seconds: Option<f64>,
    #[serde(default)]
    pub margin: Option<f64>,
    /// In a match, the score of each game that was played.
    #[serde(default)]
    pub match_scores: Option<Vec<f64>>,
    /// The other numbers at the top of its dump. A match has each game's.
    pub metrics: Vec<(String, f64)>,
    /// The mean score against each opponent that it met.
    #[serde(default)]
    pub against: Vec<(String, f64)>,
    pub dump: Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PracticeKind {
    /// For its scores: `cheap_play`, and no game whose result is known.
    Scored,
    /// For its dumps: `cheap_play`, and every game.
    Watched,
    /// As a trial would play it.
    Full,
}

impl PracticeGame {
    /// How many were played for it.
    pub fn games(&self) -> usize {
        self.match_scores.as_ref().map_or(1, Vec::len)
    }

    /// To sort by: its worst single game, which a match's mean would hide, then its mean, and then its margin.
    pub fn standing(&self, game: &GameConfig) -> Option<[f64; 3]> {
        let mean = game.merit(self.score.filter(|_| self.games() > 0)?);
        let worst = self.match_scores.iter().flatten().map(|&score| game.merit(score)).fold(mean, f64::min);
        Some([worst, mean, self.margin.unwrap_or(0.0)])
    }
}

impl Arena<'_> {
    /// Has the first of `sides` play `seeds` in order, and stops early after a game for which `is_enough` holds. If the last
    /// game has no score and the second, its parent, cannot play either, the error is a fault.
    pub fn practise(
        &self,
        kind: PracticeKind,
        sides: [&Checkout; 2],
        seeds: &[u32],
        is_enough: impl FnMut(&PracticeGame) -> bool,
    ) -> Result<Vec<PracticeGame>> {
        self.practise_against(&[], kind, sides, seeds, is_enough)
    }

    /// The same, for seeds from [`Self::seeds_against`] those `opponents`.
    pub fn practise_against(
        &self,
        opponents: &[String],
        kind: PracticeKind,
        [checkout, parent]: [&Checkout; 2],
        seeds: &[u32],
        mut is_enough: impl FnMut(&PracticeGame) -> bool,
    ) -> Result<Vec<PracticeGame>> {
        self.reporter.step("practising");
        let mut games: Vec<PracticeGame> = Vec::new();
        let is_cheap = kind != PracticeKind::Full;
        let even_score = if kind == PracticeKind::Scored { self.even_score_of(checkout)? } else { None };
        // The standing and the place of each game that still has its dump.
        let mut with_dumps: Vec<([f64; 3], usize)> = Vec::new();
        let read = |game: PracticeGame| {
            let flow = if is_enough(&game) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
            with_dumps.extend(game.standing(self.game).map(|standing| (standing, games.len())));
            games.push(game);
            if with_dumps.len() > 2 * DUMPS_KEPT {
                // Of equal games, the first are kept.
                with_dumps.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(Ordering::Equal));
                let middle = with_dumps[DUMPS_KEPT].0;
                let last_equal = with_dumps.iter().rposition(|&(merit, _)| merit == middle).unwrap_or(DUMPS_KEPT);
                games[with_dumps.remove(last_equal).1].dump = None;
            }
            self.reporter.count(games.len(), seeds.len(), format_args!("practising"));
            Ok(flow)
        };
        let new_player = || {
            let mut player = Player::aimed_at(self, Contender::Built(checkout), opponents);
            (player.keeps_log, player.is_cheap, player.even_score) = (true, is_cheap, even_score);
            player
        };
        let play = |player: &mut Player, index: usize, cancel: &_| practise_one(player, seeds[index], cancel);
        self.in_order(seeds.len(), new_player, play, read)?;
        if games.last().is_some_and(|game| game.score.is_none()) {
            self.find_playable_seed(parent, Some(checkout), is_cheap, None)?;
        }
        Ok(games)
    }

    /// The mean seconds of a game for each of two bots, which take turns on one machine. None if either failed one.
    pub fn time_side_by_side(&self, sides: [&Checkout; 2], seeds: &[u32]) -> Result<Option<[f64; 2]>> {
        let (mut players, mut seconds) =
            (sides.map(|side| Player::new(self, side).cheaply()), <[Moments; 2]>::default());
        let mut placement = players[0].placement.together();
        for (index, &seed) in seeds.iter().enumerate() {
            for side in [index % 2, 1 - index % 2] {
                players[side].placement = placement;
                let result = players[side].play_once(seed, None)?;
                placement = players[side].placement;
                if result.tally.score.is_none() || placement.has_moved {
                    return Ok(None);
                }
                // The first includes a stream's start.
                if index > 0 {
                    seconds[side].push(result.seconds);
                }
            }
        }
        Ok(Some(seconds.map(|seconds| seconds.mean())))
    }
}

fn practise_one(player: &mut Player, seed: u32, cancel: &AtomicBool) -> Result<PracticeGame> {
    let (result, played) = player.play_and_read(seed, Some(cancel))?;
    let SeedResult { seconds, cpu_seconds, margin, match_scores, note, against, .. } = result;
    let mut game =
        PracticeGame { seed, seconds, cpu_seconds, margin, match_scores, note, against, ..PracticeGame::default() };
    match played {
        Played::Scored { score, mut dump } => {
            let match_games =
                dump.get_mut("games").and_then(Value::as_array_mut).filter(|_| game.match_scores.is_some());
            match_games.into_iter().for_each(|games| games.retain(|entry| entry.get(UNPLAYED).is_none()));
            let match_games = dump["games"].as_array().filter(|_| game.match_scores.is_some());
            let parts = match_games.map_or(std::slice::from_ref(&dump), Vec::as_slice);
            game.metrics = parts.iter().flat_map(metrics).collect();
            game.last_error_line =
                last_line(parts.iter().rev().find_map(|part| part["stderr"].as_str()).unwrap_or_default());
            (game.score, game.dump) = (Some(score), Some(dump).filter(|_| game.games() > 0));
        }
        Played::Failed(failure) => {
            (game.error, game.last_error_line) = (Some(failure.with_output()), last_line(&failure.output));
        }
        Played::Aborted(reason) => {
            (game.error, game.is_aborted) = (Some(format!("the game was aborted: {reason}")), true)
        }
    }
    Ok(game)
}

fn last_line(output: &str) -> String {
    text::one_line(output.trim_end().lines().next_back().unwrap_or_default(), LAST_LINE_BYTES)
}

fn metrics(dump: &Value) -> Vec<(String, f64)> {
    let is_metric = |name: &str| name.len() <= 40 && !["score", "seed", "seat"].contains(&name);
    let numbers = dump.as_object().into_iter().flatten().filter(|(name, _)| is_metric(name));
    numbers.filter_map(|(name, value)| Some((name.clone(), value.as_f64()?))).take(MOST_METRICS).collect()
}

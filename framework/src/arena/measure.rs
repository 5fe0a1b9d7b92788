//! How strong one bot is, on seeds that took no part in choosing it.

use std::fmt;
use std::ops::ControlFlow;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::player::Settled;
use super::{Arena, Checkout, Player, Purpose, in_order};
use crate::domain::SideReport;
use crate::stats::Moments;
use crate::text;

/// Seeds that may give no score, before any has given one, until the bot counts as unable to play.
const HOPELESS_AFTER: usize = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Strength {
    /// The games that finished, which the mean is taken over.
    pub games: usize,
    pub mean: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// Seeds that gave no score on any replay.
    pub unfinished: usize,
    /// Runs, replays included.
    pub failures: u32,
    pub aborts: u32,
    pub first_failure: Option<String>,
    pub seconds_per_game: f64,
    pub seed: u64,
    /// The mean against each opponent.
    #[serde(default)]
    pub opponents: Vec<Against>,
    #[serde(skip)]
    pub scores: Moments,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Against {
    pub opponent: String,
    pub mean: f64,
}

impl fmt::Display for Strength {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "mean {}", text::figure(self.mean))?;
        match self.low.zip(self.high) {
            Some((low, high)) => write!(formatter, " (95% interval {} to {})", text::figure(low), text::figure(high))?,
            None if self.games > 1 => write!(formatter, " (every seed played alike, so no interval)")?,
            None => {}
        }
        write!(
            formatter,
            " over {}",
            text::count(self.games, if self.opponents.is_empty() { "game" } else { "seed" })
        )?;
        if !self.opponents.is_empty() {
            let means: Vec<_> = self
                .opponents
                .iter()
                .map(|against| format!("{} against {}", text::figure(against.mean), against.opponent))
                .collect();
            write!(formatter, "; {}", means.join(", "))?;
        }
        if self.unfinished > 0 {
            write!(formatter, "; {} more never finished and are not in the mean", self.unfinished)?;
        }
        Ok(())
    }
}

/// Running totals of one bot's games.
#[derive(Default)]
pub(super) struct Totals {
    scores: Moments,
    seconds: Moments,
    by_opponent: Vec<Moments>,
    report: SideReport,
}

impl Totals {
    pub(super) fn push(&mut self, game: &Settled) {
        game.tally.score.into_iter().for_each(|score| self.scores.push(score));
        self.seconds.push(game.seconds);
        self.by_opponent.resize(self.by_opponent.len().max(game.by_opponent.len()), Moments::default());
        self.by_opponent.iter_mut().zip(&game.by_opponent).for_each(|(scores, &score)| scores.push(score));
        self.report.failures += game.tally.failures;
        self.report.aborts += game.tally.aborts;
        self.report.first_failure = self.report.first_failure.take().or_else(|| game.trouble.clone());
    }

    pub(super) fn against(&self, index: usize) -> Option<f64> {
        self.by_opponent.get(index).map(Moments::mean)
    }

    pub(super) fn report(&self) -> SideReport {
        let mean = (self.scores.count() > 0).then(|| self.scores.mean());
        SideReport { mean, seconds_per_game: self.seconds.mean(), ..self.report.clone() }
    }
}

impl Arena<'_> {
    pub fn measure(&self, checkout: &Checkout, games: usize, seed: u64) -> Result<Strength> {
        let seeds: Vec<u32> = Purpose::Measure.game_seeds(seed).take(games).collect();
        let mut totals = Totals::default();
        let read = |game: Settled| {
            totals.push(&game);
            let done = totals.seconds.count();
            tracing::info!(target: "progress", done, total = games, "playing: mean {}", text::figure(totals.scores.mean()));
            Ok(if totals.scores.count() == 0 && done >= HOPELESS_AFTER {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        };
        in_order(
            self.jobs,
            games,
            || Player::new(self, checkout),
            |player, index, cancel| player.settle(seeds[index], cancel),
            read,
        )?;

        let SideReport { mean, failures, aborts, seconds_per_game, first_failure } = totals.report();
        let Some(mean) = mean else { bail!("no game finished: {}", first_failure.unwrap_or_default()) };
        let (estimate, finished) = (totals.scores.estimate(), totals.scores.count());
        let (low, high) = if estimate.low == estimate.high { (None, None) } else { (estimate.low, estimate.high) };
        let against =
            |(index, name): (usize, &String)| Some(Against { opponent: name.clone(), mean: totals.against(index)? });
        let opponents = self.game.opponents.iter().enumerate().filter_map(against).collect();
        Ok(Strength {
            games: finished,
            mean,
            low,
            high,
            unfinished: games - finished,
            failures,
            aborts,
            first_failure,
            seconds_per_game,
            seed,
            opponents,
            scores: totals.scores,
        })
    }
}

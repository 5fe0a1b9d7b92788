//! How strong one bot is, on seeds that took no part in choosing it.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::player::SeedResult;
use super::totals::{Totals, loss_and_win};
use super::{Arena, Player, Purpose, in_order};
use crate::checkout::Checkout;
use crate::domain::{Fault, SideReport, describe_elo};
use crate::stats::{Estimate, Moments, Scale, Wdl};
use crate::text;

/// Seeds that may give no score, before any has given one, until the bot counts as unable to play.
const HOPELESS_AFTER: usize = 5;
/// Seeds in a row that are only ever aborted, until that counts as an outage.
const OUTAGE_SEEDS: usize = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ScoreSummary {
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
    /// On a log scale.
    #[serde(default)]
    pub geometric_mean: Option<Estimate>,
    #[serde(default)]
    pub wdl: Option<Wdl>,
    /// Its lead over its opponents.
    #[serde(default)]
    pub elo: Option<Estimate>,
    #[serde(default)]
    pub metrics: BTreeMap<String, f64>,
    /// Each of its `games` is several, on one seed.
    #[serde(skip)]
    pub is_match: bool,
    #[serde(skip)]
    pub scores: Moments,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Against {
    pub opponent: String,
    pub mean: f64,
}

impl ScoreSummary {
    pub fn of_live_games(scores: Moments) -> Self {
        let Estimate { mean, low, high } = scores.estimate();
        Self { games: scores.count(), mean, low, high, scores, ..Self::default() }
    }
}

impl fmt::Display for ScoreSummary {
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
            text::count(self.games, if self.is_match || !self.opponents.is_empty() { "seed" } else { "game" })
        )?;
        if !self.opponents.is_empty() {
            let means: Vec<_> = self
                .opponents
                .iter()
                .map(|against| format!("{} against {}", text::figure(against.mean), against.opponent))
                .collect();
            write!(formatter, "; {}", means.join(", "))?;
        }
        if let Some(Estimate { mean, low, high }) = self.geometric_mean {
            let [low, high] = [low, high].map(text::figure_or_none);
            write!(formatter, "; geometric mean {} ({low} to {high})", text::figure(mean))?;
        }
        if let Some((wdl, elo)) = self.wdl.zip(self.elo) {
            write!(formatter, "; W-D-L {wdl}, {}", describe_elo(&elo))?;
        }
        for (name, &mean) in &self.metrics {
            write!(formatter, "; {name} {}", text::figure(mean))?;
        }
        if self.unfinished > 0 {
            write!(formatter, "; {} more never finished and are not in the mean", self.unfinished)?;
        }
        Ok(())
    }
}

impl Arena<'_> {
    /// A measurement that an outage cuts short is an error, not a mean over the rest.
    pub fn measure(&self, checkout: &Checkout, games: usize, seed: u64) -> Result<ScoreSummary> {
        let seeds: Vec<u32> = self.seeds(Purpose::Measure, seed).take(games).collect();
        if seeds.len() < games {
            tracing::info!("only {} of the `inputs` are held out, and each is played once", seeds.len());
        }
        let games = seeds.len();
        let (mut totals, mut last_finished, mut aborted_in_a_row) = (Totals::default(), None, 0);
        let read = |result: SeedResult| {
            last_finished = result.tally.score.map(|_| seeds[totals.seeds()]).or(last_finished);
            aborted_in_a_row = if result.tally.only_aborted() { aborted_in_a_row + 1 } else { 0 };
            totals.push(&result);
            let mean = text::figure(totals.scores.mean());
            self.reporter.count(totals.seeds(), games, format_args!("playing: mean {mean}"));
            match last_finished {
                None if totals.seeds() >= HOPELESS_AFTER => Ok(ControlFlow::Break(())),
                Some(_) if aborted_in_a_row >= OUTAGE_SEEDS => Err(cut_short(result)),
                _ => Ok(ControlFlow::Continue(())),
            }
        };
        let new_player = || Player::new(self, checkout);
        in_order(self.jobs, games, new_player, |player, index, cancel| player.settle(seeds[index], cancel), read)?;

        let SideReport { mean, failures, aborts, seconds_per_game, first_failure, metrics, .. } = totals.report();
        let Some(mean) = mean else {
            let words = format!("no game finished: {}", first_failure.unwrap_or_default());
            bail!(if failures == 0 { Fault::Transient(words) } else { Fault::NeedsPerson(words) })
        };
        // Where the last seeds gave no score, one that did tells whether the game is down.
        if let Some(control) = last_finished.filter(|finished| Some(finished) != seeds.last()) {
            let result = new_player().settle(control, &AtomicBool::new(false))?;
            if result.tally.score.is_none() {
                return Err(cut_short(result));
            }
        }
        let (estimate, finished) = (totals.scores.estimate(), totals.scores.count());
        let (low, high) = if estimate.low == estimate.high { (None, None) } else { (estimate.low, estimate.high) };
        let against =
            |(index, name): (usize, &String)| Some(Against { opponent: name.clone(), mean: totals.against(index)? });
        let opponents = self.game.opponents.iter().enumerate().filter_map(against).collect();
        let results = loss_and_win(self.game, std::slice::from_ref(&totals));
        Ok(ScoreSummary {
            geometric_mean: (self.game.scoring.scale == Scale::Log).then(|| totals.logarithms.estimate().map(f64::exp)),
            wdl: results.and_then(|results| totals.wdl(results)),
            elo: results.and_then(|results| totals.elo(results)),
            metrics,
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
            is_match: self.game.games_per_seed() > 1,
            scores: totals.scores,
        })
    }
}

fn cut_short(result: SeedResult) -> anyhow::Error {
    Fault::Transient(format!("an outage cut the measurement short: {}", result.trouble.unwrap_or_default())).into()
}

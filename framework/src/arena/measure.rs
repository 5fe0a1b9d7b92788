//! Plays one bot on held-out seeds, and sums up its scores.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::contender::Contender;
use super::totals::{Totals, loss_and_win, opponents_met};
use super::{Arena, Player, Purpose, SeedResult};
use crate::checkout::Checkout;
use crate::config::GameConfig;
use crate::domain::{Fault, SideReport, describe_elo};
use crate::stats::{Estimate, Scale, Wdl};
use crate::text;

/// Seeds that may give no score, before any has given one, until the bot counts as unable to play.
const HOPELESS_AFTER: usize = 5;
/// Seeds in a row that are only ever aborted, until that counts as an outage.
const OUTAGE_SEEDS: usize = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    pub cpu_seconds_per_game: Option<f64>,
    pub seed: u64,
    /// The mean against each opponent.
    #[serde(default)]
    pub opponents: Vec<Against>,
    /// On a log scale.
    pub geometric_mean: Option<Estimate>,
    pub wdl: Option<Wdl>,
    /// Its lead over its opponents.
    pub elo: Option<Estimate>,
    #[serde(default)]
    pub metrics: BTreeMap<String, f64>,
    /// Each of its `games` is several, on one seed.
    #[serde(skip)]
    pub is_match: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Against {
    pub opponent: String,
    pub mean: f64,
    /// The ends of its 95% interval.
    pub low: Option<f64>,
    pub high: Option<f64>,
    #[serde(default)]
    pub seeds: usize,
}

impl ScoreSummary {
    /// `results` must have a score among them.
    pub fn of<'r>(game: &GameConfig, results: impl IntoIterator<Item = &'r SeedResult>, seed: u64) -> Self {
        let mut totals = Totals::default();
        results.into_iter().for_each(|result| totals.push(result));
        let SideReport { failures, aborts, seconds_per_game, cpu_seconds_per_game, first_failure, metrics, .. } =
            totals.report();
        let (Estimate { mean, low, high }, games) = (totals.scores.estimate(), totals.scores.all.count());
        let (low, high) = if low == high { (None, None) } else { (low, high) };
        let against = |name: &String| {
            let (scores, opponent) = (totals.against(name)?, name.clone());
            let Estimate { mean, low, high } = scores.estimate();
            Some(Against { opponent, mean, low, high, seeds: scores.count() })
        };
        let outcomes = loss_and_win(game, std::slice::from_ref(&totals)).filter(|_| !totals.has_unplayed_mirror);
        Self {
            geometric_mean: (game.scoring.scale == Scale::Log).then(|| totals.logarithms.estimate().map(f64::exp)),
            wdl: outcomes.and_then(|outcomes| totals.wdl(outcomes)),
            elo: outcomes.and_then(|outcomes| totals.elo(outcomes)),
            opponents: opponents_met(game, std::slice::from_ref(&totals)).into_iter().filter_map(against).collect(),
            unfinished: totals.seeds - games,
            is_match: game.games_per_seed() > 1,
            metrics,
            games,
            mean,
            low,
            high,
            failures,
            aborts,
            first_failure,
            seconds_per_game,
            cpu_seconds_per_game,
            seed,
        }
    }

    /// Whether it has too many opponents to name in its sentence.
    pub fn needs_table(&self) -> bool {
        self.opponents.len() > 4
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
        let unit = if self.is_match || !self.opponents.is_empty() { "seed" } else { "game" };
        write!(formatter, " over {}", text::count(self.games, unit))?;
        for (index, Against { opponent, mean, .. }) in self.opponents.iter().enumerate().filter(|_| !self.needs_table())
        {
            write!(formatter, "{} {} against {opponent}", if index == 0 { ";" } else { "," }, text::figure(*mean))?;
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

struct SeedPlan<'a> {
    seeds: &'a [u32],
    opponents: &'a [String],
    even_score: Option<f64>,
    /// It tells a game that is down from seeds that the bot fails.
    finished_before: Option<u32>,
    activity: &'a str,
}

impl Arena<'_> {
    /// Against `opponents`, or with none named, all.
    pub fn measure(&self, checkout: &Checkout, games: usize, seed: u64, opponents: &[String]) -> Result<ScoreSummary> {
        let seeds: Vec<u32> = self.seeds_against(Purpose::Measure, seed, opponents).take(games).collect();
        if seeds.len() < games {
            tracing::info!("only {} of the `inputs` are held out, and each is played once", seeds.len());
        }
        let plan = SeedPlan { seeds: &seeds, opponents, even_score: None, finished_before: None, activity: "playing" };
        Ok(ScoreSummary::of(self.game, &self.play_seeds(checkout, plan, |_| Ok(()))?, seed))
    }

    /// Plays the seeds that a version's record lacks. `finished_before` is one that it has.
    pub fn play_missing(
        &self,
        checkout: &Checkout,
        seeds: &[u32],
        finished_before: Option<u32>,
        so_far: impl FnMut(&[SeedResult]) -> Result<()>,
    ) -> Result<Vec<SeedResult>> {
        let even_score = self.even_score_of(checkout)?;
        self.play_seeds(
            checkout,
            SeedPlan { seeds, opponents: &[], even_score, finished_before, activity: "measuring strength" },
            so_far,
        )
    }

    /// Plays every seed. One that an outage cuts short is an error, and not a mean over the rest. `so_far` gets the results
    /// after each seed that has a score.
    fn play_seeds(
        &self,
        checkout: &Checkout,
        SeedPlan { seeds, opponents, even_score, finished_before, activity }: SeedPlan,
        mut so_far: impl FnMut(&[SeedResult]) -> Result<()>,
    ) -> Result<Vec<SeedResult>> {
        let (mut results, mut totals, mut last_finished, mut aborted_in_a_row) =
            (Vec::new(), Totals::default(), finished_before, 0);
        let read = |result: SeedResult| {
            aborted_in_a_row = if result.tally.only_aborted() { aborted_in_a_row + 1 } else { 0 };
            if last_finished.is_some() && aborted_in_a_row >= OUTAGE_SEEDS {
                return Err(cut_short(result));
            }
            let finished = result.tally.score.map(|_| seeds[results.len()]);
            last_finished = finished.or(last_finished);
            totals.push(&result);
            results.push(result);
            finished.map_or(Ok(()), |_| so_far(&results))?;
            let mean = text::figure(totals.scores.all.mean());
            self.reporter.count(results.len(), seeds.len(), format_args!("{activity}: mean {mean}"));
            let is_hopeless = last_finished.is_none() && results.len() >= HOPELESS_AFTER;
            Ok(if is_hopeless { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        };
        let new_player = || Player::aimed_at(self, Contender::Built(checkout), opponents).proven();
        let play = |player: &mut Player, index: usize, cancel: &_| {
            // The first is played in full, which shows that the bot can still play.
            player.even_score = even_score.filter(|_| index > 0);
            player.settle(seeds[index], cancel)
        };
        self.in_order(seeds.len(), new_player, play, read)?;

        let Some(control) = last_finished else {
            let SideReport { failures, first_failure, .. } = totals.report();
            let words = format!("no game finished: {}", first_failure.unwrap_or_default());
            bail!(if failures == 0 { Fault::Transient(words) } else { Fault::NeedsPerson(words) })
        };
        // Where the last seeds gave no score, one that did tells whether the game is down.
        if Some(&control) != seeds.last() {
            let result = new_player().settle(control, &AtomicBool::new(false))?;
            if result.tally.score.is_none() {
                return Err(cut_short(result));
            }
        }
        Ok(results)
    }
}

fn cut_short(result: SeedResult) -> anyhow::Error {
    Fault::Transient(format!("an outage cut the measurement short: {}", result.trouble.unwrap_or_default())).into()
}

//! Plays parent against candidate on shared seeds until the sequential test has a verdict.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, anyhow};

use super::contest::{Contest, Lineup};
use super::measure::Totals;
use super::player::Settled;
use super::slurm::Cluster;
use super::standby::SCREENED_PAIRS;
use super::{Arena, Checkout, Purpose, in_order};
use crate::config::{GameConfig, Play};
use crate::domain::{Loss, OpponentReport, SeededPair, TrialReport};
use crate::stats::{Pair, Rules, SequentialTest, Verdict};
use crate::store::Journal;
use crate::text;

const LOSSES_KEPT: usize = 3;

pub struct TrialPlan {
    pub rules: Rules,
    pub seed: u64,
}

impl TrialPlan {
    pub fn new(game: &GameConfig, seed: u64) -> Self {
        let GameConfig { alpha, min_pairs, max_pairs, lower_is_better, .. } = *game;
        let seeded = game.play.as_ref().is_some_and(Play::takes_seed);
        Self {
            rules: Rules {
                alpha,
                min_pairs,
                max_pairs,
                lower_is_better,
                seeded,
                expect_ties: false,
                parent_has_failed: false,
            },
            seed,
        }
    }
}

impl Arena<'_> {
    /// The verdict depends on the seed alone, not on the number of workers or on which game ends first.
    pub fn trial(
        &self,
        sides: [&Checkout; 2],
        plan: &TrialPlan,
        journal: &Journal,
    ) -> Result<(TrialReport, Vec<SeededPair>)> {
        let contest = Contest::new(self, sides, journal);
        // A stream can play worse as it ages, so one from an earlier trial may show a candidate to be worse, and no more.
        let mut rejection = None;
        if self.spare().iter().any(|table| table.age.is_seasoned) {
            rejection = self.play_pairs(&contest, plan, true)?.filter(|(report, _)| report.verdict == Verdict::Worse);
            self.spare().retain(|_| rejection.is_some());
        }
        let (mut report, pairs) = match rejection {
            Some(rejection) => rejection,
            None => self.play_pairs(&contest, plan, false)?.context("the trial ended without a verdict")?,
        };
        drop(contest);
        // A replay costs a start, so after a command's first trial only a winner gets one.
        let is_due = self.repeats().is_none() || report.verdict == Verdict::Better;
        if is_due
            && matches!(self.game.play, Some(Play::Stream(_)))
            && let Some((seed, score)) = pairs.last().and_then(|last| Some((last.seed, last.pair.candidate.score?)))
        {
            let warning = self.replay(sides[1], seed, score, journal)?;
            self.note_repeats(warning.is_none());
            report.warnings.extend(warning);
        }
        self.cluster.iter().for_each(Cluster::dismiss);
        self.season_spares();
        Ok((report, pairs))
    }

    /// None where a screening ends undecided.
    fn play_pairs(
        &self,
        contest: &Contest,
        plan: &TrialPlan,
        is_screening: bool,
    ) -> Result<Option<(TrialReport, Vec<SeededPair>)>> {
        let count = if is_screening { plan.rules.max_pairs.min(SCREENED_PAIRS) } else { plan.rules.max_pairs };
        let seeds: Vec<u32> = Purpose::Trial.game_seeds(plan.seed).take(count).collect();
        let play_pair = |lineup: &mut Lineup, index: usize, cancel: &AtomicBool| {
            Ok((seeds[index], lineup.play_pair(index, seeds[index], cancel)?))
        };

        let mut test = SequentialTest::new(plan.rules.clone());
        let mut totals = [Totals::default(), Totals::default()];
        let (mut pairs, mut losses) = (Vec::new(), Vec::new());
        let read = |(seed, games): (u32, [Settled; 2])| {
            totals.iter_mut().zip(&games).for_each(|(totals, game)| totals.push(game));
            if let Some((parent, candidate)) =
                games[0].tally.score.zip(games[1].tally.score).filter(|&(old, new)| self.game.merit(new - old) < 0.0)
            {
                losses.push(Loss { seed, parent, candidate, note: games[1].note.clone() });
            }
            let [parent, candidate] = games.map(|game| game.tally);
            let pair = Pair { parent, candidate };
            let trouble = || totals[0].report().first_failure.unwrap_or_default();
            let decision =
                test.push(&pair).map_err(|cause| anyhow!("the trial stopped because {cause}: {}", trouble()))?;
            pairs.push(SeededPair { seed, pair });
            tracing::info!(target: "progress", done = pairs.len(), total = plan.rules.max_pairs, "trial: gain so far {}", text::signed(test.gain_so_far()));
            Ok(decision.map_or(ControlFlow::Continue(()), ControlFlow::Break))
        };
        let Some(decision) = in_order(self.jobs, count, || contest.lineup(is_screening), play_pair, read)? else {
            return Ok(None);
        };

        let mut warnings = Vec::new();
        if plan.rules.min_pairs < 40 {
            warnings.push("with `min_pairs` below 40, rare losses go unseen".to_owned());
        }
        if let Some(distinct) = test.few_distinct_games().filter(|_| !decision.deterministic) {
            warnings.push(format!(
                "the seeds gave only {distinct} different games, so the interval is too narrow; vary the game more"
            ));
        }
        losses.sort_by(|a, b| (b.parent - b.candidate).abs().total_cmp(&(a.parent - a.candidate).abs()));
        losses.truncate(LOSSES_KEPT);
        let against = |(index, name): (usize, &String)| OpponentReport {
            opponent: name.clone(),
            parent: totals[0].against(index),
            candidate: totals[1].against(index),
        };
        let opponents = self.game.opponents.iter().enumerate().map(against).collect();
        let [parent, candidate] = totals.map(|totals| totals.report());
        for (name, side) in [("parent", &parent), ("candidate", &candidate)] {
            let counts = format!(
                "{} and {}",
                text::count(side.failures as usize, "failure"),
                text::count(side.aborts as usize, "abort")
            );
            warnings.extend(side.first_failure.as_ref().map(|first| format!("the {name} had {counts}, first {first}")));
        }
        let report = TrialReport {
            verdict: decision.verdict,
            pairs: pairs.len(),
            gain: decision.gain.mean,
            gain_low: decision.gain.low,
            gain_high: decision.gain.high,
            deterministic: decision.deterministic,
            cause: decision.cause.map(str::to_owned),
            alpha: plan.rules.alpha,
            seed: plan.seed,
            parent,
            candidate,
            warnings,
            opponents,
            losses,
        };
        Ok(Some((report, pairs)))
    }
}

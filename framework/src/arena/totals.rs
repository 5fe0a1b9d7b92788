//! Running totals of one bot's games.

use std::collections::{BTreeMap, BTreeSet};

use super::seed_result::{SeedResult, group_of};
use crate::config::GameConfig;
use crate::domain::SideReport;
use crate::runner::ScoreLine;
use crate::stats::{Estimate, Moments, Scale, Strata, Wdl, elo_estimate};

/// One more than a loss, a draw and a win.
const SCORES_TOLD_APART: usize = 4;

#[derive(Default)]
pub struct Totals {
    pub scores: Strata,
    /// Of the positive scores.
    pub logarithms: Moments,
    /// The games that were played, replays aside.
    pub games: usize,
    pub score_lines: BTreeSet<ScoreLine>,
    /// Finished or not.
    pub seeds: usize,
    pub has_unplayed_mirror: bool,
    seconds: Moments,
    cpu_seconds: Moments,
    by_opponent: BTreeMap<String, Moments>,
    metrics: BTreeMap<String, Moments>,
    /// The first few different scores of single games, each with its number of games.
    counts: Vec<(f64, usize)>,
    report: SideReport,
}

/// The scores of a loss and of a win, if these bots' games may be wins, draws and losses.
pub fn loss_and_win(game: &GameConfig, bots: &[Totals]) -> Option<[f64; 2]> {
    let is_negative = bots.iter().flat_map(|totals| &totals.counts).any(|&(score, _)| score < 0.0);
    let [low, high] = game.scoring.range.unwrap_or([if is_negative { -1.0 } else { 0.0 }, 1.0]);
    let is_usual = high == 1.0 && (low == 0.0 || low == -1.0) && game.scoring.scale == Scale::Linear;
    let applies = game.seating.players == 2 && (is_usual || game.seating.even_score.is_some());
    applies.then_some(if game.lower_is_better { [high, low] } else { [low, high] })
}

/// Everyone whom these bots met in games of two: as the config lists them, and a glob's files by name.
pub fn opponents_met<'a>(game: &GameConfig, bots: &'a [Totals]) -> Vec<&'a String> {
    let names: BTreeSet<&String> = bots.iter().flat_map(|totals| totals.by_opponent.keys()).collect();
    let mut names: Vec<&String> = names.into_iter().filter(|_| game.seating.players == 2).collect();
    names.sort_by_cached_key(|name| game.opponents.iter().position(|listed| listed == *name).unwrap_or(usize::MAX));
    names
}

impl Totals {
    pub fn push(&mut self, result: &SeedResult) {
        result.tally.score.into_iter().for_each(|score| self.scores.push(group_of(&result.against), score));
        result.tally.score.filter(|&score| score > 0.0).into_iter().for_each(|score| self.logarithms.push(score.ln()));
        (self.games, self.seeds) = (self.games + result.games(), self.seeds + 1);
        self.has_unplayed_mirror |= result.has_unplayed_mirror;
        for &score in result.match_scores.as_deref().unwrap_or(result.tally.score.as_slice()) {
            match self.counts.iter().position(|&(known, _)| known == score) {
                Some(at) => self.counts[at].1 += 1,
                None if self.counts.len() < SCORES_TOLD_APART => self.counts.push((score, 1)),
                None => {}
            }
        }
        result.metrics.iter().for_each(|(name, &value)| self.metrics.entry(name.clone()).or_default().push(value));
        if result.games() > 0 {
            self.seconds.push(result.seconds);
            result.cpu_seconds.into_iter().for_each(|seconds| self.cpu_seconds.push(seconds));
        }
        self.score_lines.extend(&result.score_lines);
        result.against.iter().for_each(|(name, score)| self.by_opponent.entry(name.clone()).or_default().push(*score));
        self.report.failures += result.tally.failures;
        self.report.aborts += result.tally.aborts;
        self.report.first_failure = self.report.first_failure.take().or_else(|| result.trouble.clone());
    }

    pub fn against(&self, opponent: &str) -> Option<&Moments> {
        self.by_opponent.get(opponent)
    }

    pub fn wdl(&self, loss_and_win: [f64; 2]) -> Option<Wdl> {
        Wdl::count(self.counts.iter().flat_map(|&(score, games)| std::iter::repeat_n(score, games)), loss_and_win)
    }

    /// Its lead over its opponents.
    pub fn elo(&self, [loss, win]: [f64; 2]) -> Option<Estimate> {
        let (games, scores) = (self.wdl([loss, win])?.games(), &self.scores.all);
        let (share, spread) =
            ((scores.mean() - loss) / (win - loss), scores.squared_deviations() / (win - loss).powi(2));
        Some(elo_estimate(&Moments::from_parts(scores.count(), share, spread), games))
    }

    pub fn report(&self) -> SideReport {
        let mean = (self.scores.all.count() > 0).then(|| self.scores.estimate().mean);
        let metrics = self.metrics.iter().map(|(name, values)| (name.clone(), values.mean())).collect();
        let cpu_seconds_per_game = (self.cpu_seconds.count() > 0).then(|| self.cpu_seconds.mean());
        SideReport { mean, metrics, seconds_per_game: self.seconds.mean(), cpu_seconds_per_game, ..self.report.clone() }
    }
}

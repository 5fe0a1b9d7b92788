//! Plays parent against candidate on shared seeds until the sequential test has a verdict.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, anyhow};

use super::measure::Totals;
use super::player::Settled;
use super::slurm::Cluster;
use super::standby::Spare;
use super::{Arena, Checkout, Player, Purpose, in_order};
use crate::config::{GameConfig, Play};
use crate::knowledge::{Loss, OpponentReport, TrialReport};
use crate::stats::{Pair, Rules, SequentialTest, Verdict};
use crate::store::{Journal, SeededPair};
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

/// The parent's player and the candidate's.
struct Sides<'a>([Player<'a>; 2]);

impl Drop for Sides<'_> {
    fn drop(&mut self) {
        self.0[0].pass_on();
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
        let conditions = format!("{} {} {}", sides[0].snapshot.id, sides[1].snapshot.id, self.conditions());
        let conditions = text::fingerprint(conditions.as_bytes());
        let is_seasoned =
            journal.once(&format!("seasoned {conditions} {}", plan.seed), || Ok(self.spare().is_seasoned))?;
        let (mut report, mut pairs) = self.play_pairs(sides, plan, journal, &conditions)?;
        let replay = |side: usize, pairs: &[SeededPair]| {
            let Some(last) = pairs.last() else { return Ok(None) };
            let first = [&last.pair.parent, &last.pair.candidate][side].score;
            journal.once(&format!("replay {conditions} {} {side}", last.seed), || {
                self.replay_warning(sides[side], last.seed, first)
            })
        };
        let is_stream = matches!(self.game.play, Some(Play::Stream(_)));
        // A win must not be owed to the age of the parent's workers.
        let is_doubtful = is_seasoned
            && report.verdict == Verdict::Better
            && (report.parent.failures > 0 || replay(0, &pairs)?.is_some());
        if is_doubtful {
            tracing::warn!("the parent may play worse in a worker that has run for long, so the trial is held again");
            *self.spare() = Spare::default();
            (report, pairs) = self.play_pairs(sides, plan, journal, &format!("{conditions} again"))?;
        }
        // It costs a start, so after a command's first trial only a winner is checked.
        let can_replay = is_stream && pairs.last().is_some_and(|last| last.pair.candidate.score.is_some());
        if can_replay && (self.repeats().is_none() || report.verdict == Verdict::Better || is_doubtful) {
            let warning = replay(1, &pairs)?;
            self.note_repeats(warning.is_none() && !is_doubtful);
            report.warnings.extend(warning);
        }
        self.cluster.iter().for_each(Cluster::dismiss);
        let mut spare = self.spare();
        spare.tables.retain(|_| self.repeats() == Some(true));
        spare.is_seasoned = !spare.tables.is_empty();
        Ok((report, pairs))
    }

    /// `conditions` tells its games in the journal from any others on the same seeds.
    fn play_pairs(
        &self,
        sides: [&Checkout; 2],
        plan: &TrialPlan,
        journal: &Journal,
        conditions: &str,
    ) -> Result<(TrialReport, Vec<SeededPair>)> {
        let seeds: Vec<u32> = Purpose::Trial.game_seeds(plan.seed).take(plan.rules.max_pairs).collect();
        let play_pair = |Sides(players): &mut Sides, index: usize, cancel: &AtomicBool| {
            let seed = seeds[index];
            let mut play = |side: usize| {
                journal.once(&format!("game {conditions} {seed} {side}"), || players[side].settle(seed, cancel))
            };
            // Taking turns to go first keeps a warm cache, or a drifting machine, from favouring one side.
            let (first, second) = (play(index % 2)?, play(1 - index % 2)?);
            Ok((seed, if index.is_multiple_of(2) { [first, second] } else { [second, first] }))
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
            tracing::info!(target: "progress", done = pairs.len(), total = seeds.len(), "trial: gain so far {}", text::signed(test.gain_so_far()));
            Ok(decision.map_or(ControlFlow::Continue(()), ControlFlow::Break))
        };
        let decision =
            in_order(self.jobs, seeds.len(), || Sides(sides.map(|side| Player::new(self, side))), play_pair, read)?;
        let decision = decision.context("the trial ended without a verdict")?;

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
        Ok((report, pairs))
    }

    /// Plays `seed` again in a fresh worker. It scored `first` in one that had played other games before it.
    fn replay_warning(&self, checkout: &Checkout, seed: u32, first: Option<f64>) -> Result<Option<String>> {
        let Some(first) = first else { return Ok(None) };
        let again = Player::fresh(self, checkout).settle(seed, &AtomicBool::new(false))?.tally.score;
        Ok(again.filter(|&again| again != first).map(|again| {
            format!(
                "seed {seed} scored {first}, then {again} in a fresh worker: the game carries state between games or has randomness \
                 that its seed does not fix"
            )
}))
    }
}

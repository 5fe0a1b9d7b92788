//! Plays parent against candidate on shared seeds until the sequential test has a verdict.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use super::outage::{broken_parent, too_many_aborts};
use super::player::SeedResult;
use super::totals::Totals;
use super::{Arena, Player, Purpose, in_order};
use crate::checkout::Checkout;
use crate::config::{GameConfig, Play};
use crate::domain::{Fault, Loss, OpponentReport, SeededPair, TrialReport};
use crate::stats::{Decision, Pair, Rules, SequentialTest, Unplayable, Verdict};
use crate::store::Journal;
use crate::text;

const LOSSES_KEPT: usize = 3;

pub struct TrialPlan {
    pub rules: Rules,
    pub seed: u64,
    /// Tests a stream for state whatever the verdict. That costs a start, so otherwise only a winner is tested.
    pub always_replay: bool,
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
            always_replay: false,
        }
    }
}

/// The pairs that have been read so far.
struct Evidence {
    test: SequentialTest,
    /// The parent's and the candidate's.
    totals: [Totals; 2],
    pairs: Vec<SeededPair>,
    losses: Vec<Loss>,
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
        let seeds: Vec<u32> = Purpose::Trial.game_seeds(plan.seed).take(plan.rules.max_pairs).collect();
        let stumbled_keys = Mutex::new(Vec::new());
        let play_pair = |players: &mut [Player; 2], index: usize, cancel: &AtomicBool| {
            let (seed, mut results) = (seeds[index], <[SeedResult; 2]>::default());
            // Taking turns to go first keeps a warm cache, or a drifting machine, from favouring one side.
            for side in [index % 2, 1 - index % 2] {
                let key = format!("game {conditions} {seed} {side}");
                let play = || players[side].settle_with_control(seed, sides[0], Some(sides[1]), cancel);
                results[side] = journal.once(&key, play)?;
                if results[side].tally.stumbled() {
                    stumbled_keys.lock().unwrap_or_else(PoisonError::into_inner).push(key);
                }
            }
            Ok((seed, results))
        };
        let mut evidence = Evidence::new(&plan.rules);
        let read = |(seed, results)| {
            let ending = evidence.push(self.game, seed, results).transpose();
            let gain = text::signed(evidence.test.gain_so_far());
            self.reporter.count(evidence.pairs.len(), seeds.len(), format_args!("trial: gain so far {gain}"));
            Ok(ending.map_or(ControlFlow::Continue(()), ControlFlow::Break))
        };
        let new_players = || sides.map(|checkout| Player::new(self, checkout));
        let ending = in_order(self.jobs, seeds.len(), new_players, play_pair, read)?;
        let decision = match ending.context("the trial ended without a verdict")? {
            Ok(decision) => decision,
            Err(unplayable) => {
                // Left in the journal, these games would stop every later try in the same way.
                let keys = stumbled_keys.into_inner().unwrap_or_else(PoisonError::into_inner);
                keys.iter().try_for_each(|key| journal.forget(key))?;
                return Err(evidence.fault(&unplayable).into());
            }
        };
        let (mut report, pairs) = evidence.report(self.game, plan, decision);
        if let Some(last) = pairs.last().filter(|_| plan.always_replay || report.verdict == Verdict::Better) {
            report.warnings.extend(self.replay(sides[1], last, journal)?);
        }
        self.runner.release();
        Ok((report, pairs))
    }

    /// A warning, if a stream scores the pair's seed differently in a fresh worker.
    fn replay(&self, candidate: &Checkout, last: &SeededPair, journal: &Journal) -> Result<Option<String>> {
        let (Some(Play::Stream(_)), Some(first)) = (&self.game.play, last.pair.candidate.score) else {
            return Ok(None);
        };
        let seed = last.seed;
        let key = format!("replay {} {} {seed}", candidate.snapshot.id, self.conditions());
        let play = || Ok(Player::new(self, candidate).settle(seed, &AtomicBool::new(false))?.tally.score);
        Ok(journal.once(&key, play)?.filter(|&again| again != first).map(|again| {
            format!(
                "seed {seed} scored {first}, then {again} in a fresh worker: the game carries state between games or has randomness \
                 that its seed does not fix"
            )
        }))
    }
}

impl Evidence {
    fn new(rules: &Rules) -> Self {
        let (totals, pairs, losses) = Default::default();
        Self { test: SequentialTest::new(rules.clone()), totals, pairs, losses }
    }

    fn push(&mut self, game: &GameConfig, seed: u32, results: [SeedResult; 2]) -> Result<Option<Decision>, Unplayable> {
        self.totals.iter_mut().zip(&results).for_each(|(totals, result)| totals.push(result));
        let [parent, candidate] = results;
        if let Some((old, new)) = parent.tally.score.zip(candidate.tally.score)
            && game.merit(new - old) < 0.0
        {
            self.losses.push(Loss { seed, parent: old, candidate: new, note: candidate.note });
        }
        let pair = Pair { parent: parent.tally, candidate: candidate.tally };
        let decision = self.test.push(&pair);
        self.pairs.push(SeededPair { seed, pair });
        decision
    }

    fn fault(&self, unplayable: &Unplayable) -> Fault {
        let parent = self.totals[0].report();
        let cause = parent.first_failure.unwrap_or_default();
        match unplayable {
            Unplayable::NoScores if parent.failures > 0 => broken_parent(self.pairs.len(), &cause),
            _ => too_many_aborts(&cause),
        }
    }

    fn report(self, game: &GameConfig, plan: &TrialPlan, decision: Decision) -> (TrialReport, Vec<SeededPair>) {
        let Self { test, totals, pairs, mut losses } = self;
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
        let opponents = game.opponents.iter().enumerate().map(against).collect();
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
        (report, pairs)
    }
}

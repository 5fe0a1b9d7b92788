//! Plays parent against candidate on shared seeds until the sequential test has a verdict.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::mirror::{MATCHES_TO_AGREE, is_even};
use super::trial_tally::TrialTally;
use super::{Arena, Extension, Player, Purpose, SeedResult};
use crate::checkout::Checkout;
use crate::config::{GameConfig, Play};
use crate::domain::{Attempt, Evidence, SeededPair, TrialReport};
use crate::stats::Rules;
use crate::store::Journal;
use crate::text;

/// How often a pair is begun again because one of its games had to move to another machine.
const MOST_MOVES: usize = 3;

#[derive(Clone)]
pub struct TrialPlan {
    pub rules: Rules,
    pub seed: u64,

    /// Only numbers differ, so the candidate cannot have learnt to print its own score.
    pub is_tuned: bool,
    pub margin_condition: MarginCondition,
    pub extension: Extension,
    /// The only ones of a pool that it meets. Empty for all.
    pub(super) opponents: Vec<String>,
}

/// What a candidate has to offer, for `no_worse` to apply to it.
#[derive(Clone, Copy, PartialEq)]
pub enum MarginCondition {
    Granted,
    IfFaster,
}

impl TrialPlan {
    pub fn new(game: &GameConfig, seed: u64) -> Self {
        let GameConfig { alpha, min_pairs, max_pairs, .. } = *game;
        Self {
            rules: Rules {
                alpha,
                min_pairs,
                max_pairs,
                transform: game.transform(),
                range: game.scoring.range,
                is_exact: game.is_exact,
                no_worse: None,
                seeded: game.play.as_ref().is_some_and(Play::takes_seed),
                expect_ties: false,
                parent_has_failed: false,
            },
            seed,

            is_tuned: false,
            margin_condition: MarginCondition::Granted,
            extension: Extension::IfCheap(game.toolbox.practice_time),
            opponents: Vec::new(),
        }
    }

    /// Makes it go on from where the trial of `earlier` stopped.
    pub fn resume(&mut self, earlier: &Attempt) {
        if let Some(Evidence::Trial { report, pairs, .. }) = earlier.stage.evidence() {
            (self.seed, self.rules.alpha, self.rules.no_worse) = (report.seed, report.alpha, report.no_worse);
            self.extension = Extension::Resume(report.clone(), pairs.clone());
        }
    }
}

/// Whether a stream plays all of a trial's games, or one each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Processes {
    Kept,
    Fresh,
}

pub struct Trial {
    pub report: TrialReport,
    pub pairs: Vec<SeededPair>,
    /// The candidate's games printed scores in a way that the parent's never did.
    pub(super) has_new_score_lines: bool,
}

impl Arena<'_> {
    /// Plays the trial, and confirms a win. The verdict depends on the seed alone, not on the number of workers or on which
    /// game ends first.
    pub fn trial(&self, sides: [&Checkout; 2], plan: &TrialPlan, journal: &Journal) -> Result<Trial> {
        let trial = self.hold_trial(sides, plan, Processes::Kept, journal)?;
        let mut trial = self.test_on_held_out(sides, plan, trial, journal)?;
        if trial.report.verdict.passes() {
            self.reporter.step("confirming the win");
            let held_out = trial.report.held_out.clone();
            trial = self.confirm(sides, plan, trial, journal)?;
            trial.report.held_out = held_out;
        }
        self.fleet.release();
        Ok(trial)
    }

    pub(super) fn hold_trial(
        &self,
        sides: [&Checkout; 2],
        plan: &TrialPlan,
        processes: Processes,
        journal: &Journal,
    ) -> Result<Trial> {
        let conditions =
            format!("{} {} {} {processes:?}", sides[0].snapshot.id, sides[1].snapshot.id, self.conditions());
        let conditions = text::fingerprint(conditions.as_bytes());
        let most = plan.extension.most_pairs(self.game).max(plan.rules.max_pairs);
        let seeds: Vec<u32> = self.seeds_against(Purpose::Trial, plan.seed, &plan.opponents).take(most).collect();
        let (given_plan, mut plan) = (plan, plan.clone());
        let Rules { min_pairs, max_pairs, .. } = &mut plan.rules;
        (*min_pairs, *max_pairs) = (seeds.len().min(*min_pairs), seeds.len().min(*max_pairs));
        let mut tally = TrialTally::new(self, &plan, journal, conditions.clone(), seeds.len());
        let earlier = tally.earlier_pairs();
        // Only its own games can tell how fast the parent is.
        let is_timed = self.game.max_slowdown.is_some() || plan.margin_condition == MarginCondition::IfFaster;
        let even_score = if is_timed { None } else { self.even_score()? };
        // One that was only seen, and not declared, is checked all along.
        let is_checked = even_score.is_some() && self.game.seating.even_score.is_none();
        let failed_keys = Mutex::new(Vec::new());
        let pair_at = |players: &mut [Player; 2], index: usize, cancel: &AtomicBool| {
            let seed = seeds[index];
            if let Some(known) = earlier.get(index) {
                return Ok((seed, known.clone()));
            }
            let keys = [0, 1].map(|side| format!("game {conditions} {seed} {side}"));
            let results = match keys.each_ref().map(|key| journal.get::<SeedResult>(key)) {
                [Some(parent), Some(candidate)] if even_score.is_some() || !parent.has_unplayed_mirror => {
                    [parent, candidate]
                }
                _ => {
                    let even_score = even_score.filter(|_| !is_checked || !index.is_multiple_of(MATCHES_TO_AGREE));
                    players.iter_mut().for_each(|player| player.restarts_each_game = processes == Processes::Fresh);
                    let results = play_pair(players, sides, (index, seed), even_score, cancel)?;
                    keys.iter().zip(&results).try_for_each(|(key, result)| journal.put(key, result))?;
                    results
                }
            };
            failed_keys.lock().extend(
                keys.into_iter().zip(&results).filter(|(_, it)| it.tally.failed_or_aborted()).map(|(key, _)| key),
            );
            Ok((seed, results))
        };
        let read = |(seed, results): (u32, [SeedResult; 2])| {
            let is_uneven = results[0].tally.score.zip(even_score).is_some_and(|(score, even)| !is_even(score, even));
            if is_checked && is_uneven {
                return Ok(ControlFlow::Break(None));
            }
            let ending = match tally.push(seed, results).transpose() {
                Some(Ok(decision)) if tally.extend(&decision)? => None,
                ending => ending,
            };
            let gain = self.game.scoring.scale.show(tally.test.gain_so_far());
            let name = if plan.opponents.is_empty() { "trial" } else { "trial against the held-out opponents" };
            self.reporter.count(tally.pairs.len(), tally.test.max_pairs(), format_args!("{name}: gain so far {gain}"));
            Ok(ending.map_or(ControlFlow::Continue(()), |ending| ControlFlow::Break(Some(ending))))
        };
        let new_players = || sides.map(|checkout| Player::new(self, checkout));
        let ending = self.in_order(seeds.len(), new_players, pair_at, read)?;
        let decision = match ending.context("the trial ended without a verdict")? {
            Some(Ok(decision)) => decision,
            None => {
                tracing::info!(
                    "the parent does not always score the same against itself, so the trial starts again and plays those games"
                );
                self.forget_even_score();
                return self.hold_trial(sides, given_plan, processes, journal);
            }
            Some(Err(unplayable)) => {
                // Left in the journal, these games would stop every later try in the same way.
                let keys = failed_keys.into_inner();
                keys.iter().try_for_each(|key| journal.forget(key))?;
                return Err(tally.fault(&unplayable).into());
            }
        };
        Ok(tally.finish(decision))
    }
}

/// Has the parent and the candidate play one seed, one after the other on one machine. `index` is the pair's place in the trial.
fn play_pair(
    players: &mut [Player; 2],
    [parent, candidate]: [&Checkout; 2],
    (index, seed): (usize, u32),
    even_score: Option<f64>,
    cancel: &AtomicBool,
) -> Result<[SeedResult; 2]> {
    let (mut results, mut placement) = (<[SeedResult; 2]>::default(), players[0].placement);
    for _ in 0..MOST_MOVES {
        placement = placement.together();
        // Taking turns to go first keeps a warm cache, or a drifting machine, from favouring one side.
        for side in if even_score.is_some() { [1, 0] } else { [index % 2, 1 - index % 2] } {
            // Where the candidate's game broke, the parent may have broken it, so it must show that it can play the seed.
            players[side].even_score = even_score.filter(|_| side == 0 && !results[1].tally.failed_or_aborted());
            players[side].placement = placement;
            results[side] = players[side].settle_with_control(seed, parent, Some(candidate), cancel)?;
            placement = players[side].placement;
        }
        if !placement.has_moved {
            break;
        }
    }
    players[0].placement = placement;
    Ok(results)
}

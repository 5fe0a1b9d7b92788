//! Reads a trial's pairs in their scheduled order and says when there is a verdict. `docs/trials.md` has the reasons.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use statrs::distribution::{Binomial, DiscreteCDF};

use super::bounded::{Aim, BoundedWager};
use super::rare_losses::RareLossGuard;
use super::wager::{SMALLEST_EFFECT, Wager, findable_effect};
use super::{Estimate, Moments, Pair, ScoreTransform, Strata, Tally};

/// The wealth at which the gambler walks away.
const GIVE_UP_WEALTH: f64 = 0.1;
/// A trial is promising if its pairs so far, bet at the smaller stake of an extension, would have left this much.
const PROMISING_WEALTH: f64 = 0.5;
/// An extension gives rare losses many more chances to stay out of sight, so their guard gets this share of `alpha`.
const GUARD_SHARE_WHEN_EXTENDED: f64 = 0.2;
/// The guard reads every pair so far, so an extension asks it only this often.
const GUARD_EVERY_WHEN_EXTENDED: usize = 20;
/// Different seeds that must all give the same game before it counts as deterministic.
const PROBE_PAIRS: usize = 8;
/// Seeds that a parent may fail, with no score at all from either side, before the game counts as broken.
const BROKEN_AFTER_PAIRS: usize = 3;
/// How unlikely a surplus of failures must be, by the sign test, to veto a candidate.
const VETO_CHANCE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Better,
    /// It loses less than a margin.
    NoWorse,
    Worse,
    Inconclusive,
    Identical,
}

impl Verdict {
    pub fn passes(self) -> bool {
        matches!(self, Self::Better | Self::NoWorse)
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug)]
pub struct Rules {
    pub alpha: f64,
    pub min_pairs: usize,
    pub max_pairs: usize,
    pub transform: ScoreTransform,
    /// The lowest and highest score there can be.
    pub range: Option<[f64; 2]>,
    /// Every bet allows for the largest loss in `range`, which must be finite, and there is no other way to win.
    pub is_exact: bool,
    /// The loss, as gains are shown, that a candidate may stay within if it is not better.
    pub no_worse: Option<f64>,
    /// False where the game is never given a seed, so that it plainly ignores it.
    pub seeded: bool,
    /// The change should not alter play (notes, say), so `min_pairs` ties are enough to say that it does not.
    pub expect_ties: bool,
    /// The parent failed games in an earlier trial, so one failure does not convict the candidate.
    pub parent_has_failed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub verdict: Verdict,
    /// Set where something other than the scores decided, to complete "the candidate ...".
    pub cause: Option<&'static str>,
    /// As people are shown it. Positive is better, whatever the goal.
    pub gain: Estimate,
    pub deterministic: bool,
}

/// Why a trial cannot say anything about the candidate.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unplayable {
    #[error("neither side finished a game")]
    NoScores,
    #[error("too many games were aborted")]
    TooManyAborts,
}

/// Pairs in which something happened to one side only.
#[derive(Default)]
struct SignTest {
    parent: u64,
    candidate: u64,
}

impl SignTest {
    fn push(&mut self, parent: bool, candidate: bool) {
        self.parent += u64::from(parent && !candidate);
        self.candidate += u64::from(candidate && !parent);
    }

    /// The chance that a fair coin gives one side `share` of these pairs, or more.
    fn chance_of(&self, share: u64) -> f64 {
        match (share.checked_sub(1), Binomial::new(0.5, self.parent + self.candidate)) {
            (Some(fewer), Ok(coin)) => coin.sf(fewer),
            _ => 1.0,
        }
    }
}

pub struct SequentialTest {
    rules: Rules,
    wager: Wager,
    exact_wager: BoundedWager,
    guard: RareLossGuard,
    /// `no_worse` as a difference of merits, and the wager that the loss is smaller.
    margin: Option<(f64, BoundedWager)>,
    is_margin_earned: bool,
    /// Set by an extension, which may begin with less than a trial usually gives up at.
    give_up_wealth: Option<f64>,
    pairs: usize,
    /// Every pair's difference, with the worst score seen standing in for a failure.
    gains: Strata,
    /// The differences of the pairs that both sides finished.
    finished_gains: Moments,
    /// These two are merits.
    worst_score: f64,
    best_score: f64,

    stumbles: SignTest,
    lasting_failures: SignTest,
    aborts: [usize; 2],
    first: Option<Pair>,
    all_like_first: bool,
    distinct_games: HashSet<String>,
    detailed_games: usize,
}

impl SequentialTest {
    pub fn new(rules: Rules) -> Self {
        let margin = rules.no_worse.map(|loss| -rules.transform.difference(-loss));
        Self {
            wager: Wager::new(rules.min_pairs, rules.max_pairs),
            exact_wager: BoundedWager::new(Aim::Deviations(findable_effect(rules.max_pairs))),
            margin: margin.map(|margin| (margin, BoundedWager::new(Aim::Points(margin)))),
            is_margin_earned: true,
            rules,
            pairs: 0,
            gains: Strata::default(),
            give_up_wealth: None,
            finished_gains: Moments::default(),
            worst_score: f64::INFINITY,
            best_score: f64::NEG_INFINITY,
            guard: RareLossGuard::default(),
            stumbles: SignTest::default(),
            lasting_failures: SignTest::default(),
            aborts: [0; 2],
            first: None,
            all_like_first: true,
            distinct_games: HashSet::new(),
            detailed_games: 0,
        }
    }

    /// Takes the next pair, which was played against this `opponent` of a pool. There is always a decision by `max_pairs`.
    pub fn push(&mut self, pair: &Pair, opponent: &str) -> Result<Option<Decision>, Unplayable> {
        self.record(pair, opponent);
        let abort_cap = 10 + self.pairs / 2;
        // An outage that hits both sides may take either over the cap first.
        if self.aborts[0] > abort_cap || (self.aborts[1] > abort_cap && 2 * self.aborts[0] >= self.aborts[1]) {
            return Err(Unplayable::TooManyAborts);
        }
        if self.worst_score.is_infinite() && self.pairs >= BROKEN_AFTER_PAIRS.min(self.rules.max_pairs) {
            return Err(Unplayable::NoScores);
        }
        let rejection =
            if pair.candidate.score.is_none() && pair.parent.score.is_some() && !self.rules.parent_has_failed {
                Some("failed the same game on every replay, and the parent never failed")
            } else if self.aborts[1] > abort_cap {
                Some("aborted too many games")
            } else if self.stumbles.chance_of(self.stumbles.candidate) <= VETO_CHANCE {
                Some("failed or aborted more games than the parent")
            } else {
                None
            };
        if rejection.is_some() {
            return Ok(Some(self.decision(Verdict::Worse, rejection)));
        }
        if self.cures_failures() {
            return Ok(Some(
                self.decision(Verdict::Better, Some("finishes games that the parent fails, and scores no worse")),
            ));
        }
        let verdict = self.verdict_on_scores().and_then(|verdict| self.allowing_margin(verdict));
        let lost_by_failing = self.guard.extra_failures() > 0 && self.wager.wealth() >= 1.0 / self.rules.alpha;
        let cause = (verdict == Some(Verdict::Inconclusive) && lost_by_failing)
            .then_some("failed more games than the parent, and did not gain enough to make up for them");
        Ok(verdict.map(|verdict| self.decision(verdict, cause)))
    }

    /// Whether `more` pairs could well prove a gain that is too small for those so far.
    pub fn is_promising(&self, more: usize) -> bool {
        let mut wager = Wager::with_stakes(&[stake_for(more)]);
        self.guard.differences.iter().for_each(|&difference| wager.push(difference));
        wager.wealth() >= PROMISING_WEALTH
    }

    /// Has an inconclusive trial go on up to `max_pairs`. The gambler keeps the same purse, so `alpha` holds for all of it.
    pub fn extend(&mut self, max_pairs: usize) {
        let stake = stake_for(max_pairs - self.pairs);
        self.wager.change_stake(stake);
        (self.exact_wager.aim, self.rules.max_pairs) = (Aim::Deviations(stake), max_pairs);
        self.give_up_wealth = Some(GIVE_UP_WEALTH * self.wealth().min(1.0));
    }

    pub fn max_pairs(&self) -> usize {
        self.rules.max_pairs
    }

    fn wealth(&self) -> f64 {
        if self.rules.is_exact { self.exact_wager.wealth() } else { self.wager.wealth() }
    }

    /// While it has not, the candidate must be better, as if there were no `no_worse`.
    pub fn set_margin_earned(&mut self, is_earned: bool) {
        self.is_margin_earned = is_earned;
    }

    pub fn gain_so_far(&self) -> f64 {
        self.rules.transform.gain(self.gains.all.mean())
    }

    /// The share of games below which a loss stays out of a trial this long more than one time in twenty.
    pub fn blind_spot(&self) -> Option<f64> {
        let could_miss = !self.rules.is_exact && (self.rules.seeded || !self.is_deterministic());
        could_miss.then(|| 1.0 - 0.05f64.powf(1.0 / self.pairs as f64))
    }

    /// How many different games the parent played, where so few that the pairs are not independent evidence.
    pub fn few_distinct_games(&self) -> Option<usize> {
        let distinct = self.distinct_games.len();
        (self.detailed_games >= 2 * PROBE_PAIRS && distinct * 4 <= self.detailed_games).then_some(distinct)
    }

    fn record(&mut self, pair: &Pair, opponent: &str) {
        let Pair { parent, candidate } = pair;
        self.pairs += 1;
        self.aborts[0] += parent.aborts as usize;
        self.aborts[1] += candidate.aborts as usize;
        self.rules.parent_has_failed |= parent.failures > 0;
        self.stumbles.push(parent.failed_or_aborted(), candidate.failed_or_aborted());
        self.lasting_failures.push(parent.score.is_none(), candidate.score.is_none());
        self.all_like_first &= *self.first.get_or_insert_with(|| pair.clone()) == *pair;
        // Head to head, the parent plays no games of its own.
        let detail = parent.detail.as_ref().or(candidate.detail.as_ref());
        self.distinct_games.extend(detail.cloned());
        self.detailed_games += usize::from(detail.is_some());
        if parent.only_aborted() && candidate.only_aborted() {
            return;
        }

        let merit = |score| self.rules.transform.merit(score);
        let [old, new] = [parent, candidate].map(|side: &Tally| side.score.map(merit));
        let bounds = self.rules.range.filter(|_| self.rules.is_exact).map(|range| range.map(merit));
        // With no stated range, the spread of the earlier scores stands in for it. A bet must not depend on its own pair.
        let spread = if self.pairs > PROBE_PAIRS { self.best_score - self.worst_score } else { 0.0 };
        let largest_loss = bounds.map_or(spread, |[one, other]| (one - other).abs());
        self.worst_score = old.into_iter().chain(new).fold(self.worst_score, f64::min);
        self.best_score = old.into_iter().chain(new).fold(self.best_score, f64::max);
        let worst = bounds.map_or(self.worst_score, |[one, other]| one.min(other));
        let gain = if old.or(new).is_some() { difference(old.unwrap_or(worst), new.unwrap_or(worst)) } else { 0.0 };
        if old.and(new).is_some() {
            self.finished_gains.push(gain);
        }
        self.gains.push(opponent, gain);
        self.wager.push(gain);
        self.exact_wager.push(gain, largest_loss);
        if let Some((margin, wager)) = &mut self.margin {
            wager.push(gain + *margin, largest_loss);
        }
        let best = old.into_iter().chain(new).reduce(f64::max);
        self.guard.push(gain, best, [parent.failures > 0, candidate.failures > 0]);
    }

    fn verdict_on_scores(&self) -> Option<Verdict> {
        let Rules { alpha, min_pairs, max_pairs, .. } = self.rules;
        let is_over = self.pairs >= max_pairs;
        let cure_in_sight = self.lasting_failures.parent > 3 * self.lasting_failures.candidate;
        if self.wager.all_tied() && self.lasting_failures.parent + self.lasting_failures.candidate == 0 {
            // Half of 400 pairs misses a fix to 2% of games only 2% of the time.
            let patience = if self.rules.expect_ties { min_pairs } else { min_pairs.max(max_pairs / 2) };
            let ignores_seed = self.is_deterministic() && !self.rules.seeded;
            return (self.pairs >= patience || ignores_seed).then_some(Verdict::Identical);
        }
        if self.is_deterministic() && !self.wager.all_tied() && !self.needs_exact_proof() {
            // Seeds that have played alike so far may still hide a rare loss. A bare score says less than a dump that they have.
            let has_repeated = self.detailed_games > 0 || self.pairs >= min_pairs;
            let is_certain = !self.rules.seeded || is_over || (has_repeated && self.outweighs_losses(0.0));
            return if self.gains.all.mean() < 0.0 {
                Some(Verdict::Worse)
            } else {
                is_certain.then_some(Verdict::Better)
            };
        }
        let wealth = self.wealth();
        if wealth >= 1.0 / alpha && self.pairs >= min_pairs && self.outweighs_losses(0.0) {
            return Some(Verdict::Better);
        }
        let clearly_behind = || self.gains.estimate().high.is_some_and(|high| high < 0.0);
        // Many small wins can keep the gambler rich while rare losses leave no gain that is worth the wait.
        let has_no_gain = || {
            self.gains.all.mean() + 2.0 * self.gains.all.standard_error()
                < SMALLEST_EFFECT * self.gains.all.deviation() / 2.0
        };
        let is_poor = self.give_up_wealth.map_or(wealth <= GIVE_UP_WEALTH, |least| wealth <= least || has_no_gain());
        let gives_up = is_over || (is_poor && (!cure_in_sight || clearly_behind()));
        gives_up.then(|| if clearly_behind() { Verdict::Worse } else { Verdict::Inconclusive })
    }

    /// A candidate that is not better plays on while it may yet be shown to lose less than the margin.
    fn allowing_margin(&self, verdict: Verdict) -> Option<Verdict> {
        let applies = self.is_margin_earned && verdict != Verdict::Better;
        let Some((margin, wager)) = self.margin.as_ref().filter(|_| applies) else { return Some(verdict) };
        let Rules { alpha, min_pairs, max_pairs, .. } = self.rules;
        if (verdict == Verdict::Identical || self.is_deterministic()) && !self.needs_exact_proof() {
            return Some(if self.gains.all.mean() > -margin { Verdict::NoWorse } else { verdict });
        } else if wager.wealth() >= 1.0 / alpha && self.pairs >= min_pairs && self.outweighs_losses(*margin) {
            return Some(Verdict::NoWorse);
        }
        (self.pairs >= max_pairs || wager.wealth() <= GIVE_UP_WEALTH).then_some(verdict)
    }

    /// Seeds that have all played alike prove nothing about the next, unless the game is never given one.
    fn needs_exact_proof(&self) -> bool {
        self.rules.is_exact && self.rules.seeded
    }

    fn outweighs_losses(&self, allowance: f64) -> bool {
        let needs_no_guard = self.rules.is_exact && self.guard.extra_failures() == 0;
        let (rules, is_asked) = match self.give_up_wealth {
            None => (&self.rules, true),
            Some(_) => (
                &Rules { alpha: self.rules.alpha * GUARD_SHARE_WHEN_EXTENDED, ..self.rules.clone() },
                self.pairs.is_multiple_of(GUARD_EVERY_WHEN_EXTENDED),
            ),
        };
        needs_no_guard || (is_asked && self.guard.allows_win(rules, self.best_score - self.worst_score, allowance))
    }

    fn cures_failures(&self) -> bool {
        // This is a second way to land and is looked at after every pair, so it gets a stricter share of alpha,
        // and no part in an extension.
        let scores = &self.finished_gains;
        !self.rules.is_exact
            && self.give_up_wealth.is_none()
            && self.pairs >= self.rules.min_pairs
            && self.lasting_failures.chance_of(self.lasting_failures.parent) <= self.rules.alpha / 3.0
            && (scores.count() == 0 || scores.mean() >= -1.645 * scores.standard_error())
    }

    fn is_deterministic(&self) -> bool {
        self.all_like_first && self.pairs >= PROBE_PAIRS
    }

    fn decision(&self, verdict: Verdict, cause: Option<&'static str>) -> Decision {
        let deterministic = self.is_deterministic();
        let gain = self.gains.estimate().map(|difference| self.rules.transform.gain(difference));
        Decision {
            verdict,
            cause,
            deterministic,
            gain: if deterministic { Estimate { low: None, high: None, ..gain } } else { gain },
        }
    }
}

fn stake_for(pairs: usize) -> f64 {
    findable_effect(pairs).max(SMALLEST_EFFECT)
}

/// A difference no larger than rounding is a tie: reordering a sum must not count as a win.
fn difference(old: f64, new: f64) -> f64 {
    if (new - old).abs() <= 1e-13 * old.abs().max(new.abs()) { 0.0 } else { new - old }
}

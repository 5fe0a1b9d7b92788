//! Holds a winner to its mean. The wager counts signs more than sizes, so many small wins could outvote a few disasters.

use super::wager::USUAL_MIN_PAIRS;
use super::{Moments, Rules, Scale};

/// A loss that comes once in 50 games stays out of this many pairs one time in twenty.
const PAIRS_TO_SEE_RARE_LOSSES: usize = 150;
/// An edit with no better mean gains this many worst games before it meets one about one time in twenty: e^-3.
const UNSEEN_WORST_GAMES: f64 = 3.0;
/// The share of the purse that the worst loss may take.
const MOST_AT_RISK: f64 = 0.5;
/// The stakes that are tried, each this much of the one before.
const STAKE_RATIO: f64 = 0.7;
const STAKES: i32 = 30;

#[derive(Default)]
pub struct RareLossGuard {
    pub differences: Vec<f64>,
    total: f64,
    lowest: f64,
    /// The better of each pair's merits.
    merits: Moments,
    /// Some merit has been zero or more.
    has_credit: bool,
    /// The pairs in which only the parent's first run failed, and only the candidate's.
    failures: [u32; 2],
}

impl RareLossGuard {
    pub fn push(&mut self, difference: f64, merit: Option<f64>, [parent, candidate]: [bool; 2]) {
        self.differences.push(difference);
        (self.total, self.lowest) = (self.total + difference, self.lowest.min(difference));
        merit.into_iter().for_each(|merit| self.merits.push(merit));
        self.has_credit |= merit.is_some_and(|merit| merit >= 0.0);
        self.failures[0] += u32::from(parent && !candidate);
        self.failures[1] += u32::from(candidate && !parent);
    }

    /// The candidate's failures beyond the parent's, less what chance would give two bots that fail as often as the parent.
    pub fn extra_failures(&self) -> usize {
        let [parent, candidate] = self.failures.map(f64::from);
        (candidate - parent - (2.0 * parent).sqrt()).max(0.0) as usize
    }

    /// Whether the gains, each with `allowance` added, make up for the losses: those seen, each extra failure as a worst
    /// game, and those that so few pairs could have missed. `spread` is that of all merits so far.
    pub fn allows_win(&self, rules: &Rules, spread: f64, allowance: f64) -> bool {
        let (worst_game, extra_failures) = (self.worst_game(rules, spread), self.extra_failures());
        let total = self.total + allowance * self.differences.len() as f64 - worst_game * extra_failures as f64;
        let worst_loss = (-self.lowest - allowance).max(if extra_failures > 0 { worst_game } else { 0.0 });
        let log_wealth = |stake: f64| {
            let scored: f64 =
                self.differences.iter().map(|difference| (stake * (difference + allowance)).ln_1p()).sum();
            scored + extra_failures as f64 * (-stake * worst_game).max(-MOST_AT_RISK).ln_1p()
        };
        // Whoever has lowered `min_pairs` has slow games, and cannot wait as long.
        let enough = PAIRS_TO_SEE_RARE_LOSSES * rules.min_pairs.min(USUAL_MIN_PAIRS) / USUAL_MIN_PAIRS;
        let has_seen_enough = self.differences.len() >= enough.min(rules.max_pairs);
        let can_bear_unseen =
            extra_failures == 0 && !self.is_bottomless(rules) && total >= UNSEEN_WORST_GAMES * worst_game;
        (has_seen_enough || can_bear_unseen)
            && (worst_loss == 0.0 || pays_in_full(total, worst_loss, rules.alpha, log_wealth))
    }

    /// The merit of the worst score in the range, where that is a number.
    fn floor(&self, rules: &Rules) -> Option<f64> {
        let ends = rules.range.into_iter().flatten().map(|score| rules.transform.merit(score));
        ends.reduce(f64::min).filter(|worst| worst.is_finite() && *worst <= self.merits.mean())
    }

    /// Whether the scores are costs: zero is their best, and nothing says how bad one could get.
    fn is_bottomless(&self, rules: &Rules) -> bool {
        let are_costs =
            if rules.transform.scale == Scale::Log { rules.transform.lower_is_better } else { !self.has_credit };
        are_costs && self.floor(rules).is_none()
    }

    /// How far one game could fall below the usual.
    fn worst_game(&self, rules: &Rules, spread: f64) -> f64 {
        match self.floor(rules) {
            Some(worst) => self.merits.mean() - worst,
            // A ratio has no bottom, so a halving stands for a disaster.
            None if rules.transform.scale == Scale::Log => spread.max(std::f64::consts::LN_2),
            None => spread.max(self.merits.mean().abs()),
        }
    }
}

/// Whether a gambler who is paid each gain in full reaches `1 / alpha`, with a stake that survives the worst of them.
fn pays_in_full(total: f64, worst_loss: f64, alpha: f64, log_wealth: impl Fn(f64) -> f64) -> bool {
    let (needed, mut best) = (-alpha.ln(), f64::NEG_INFINITY);
    let stakes = (0..STAKES).map(|step| MOST_AT_RISK / worst_loss * STAKE_RATIO.powi(step));
    // The log of the wealth is at most the stake times the total, and has one peak. Both spare the smaller stakes.
    let wealths = stakes.take_while(|stake| stake * total >= needed).map(log_wealth);
    wealths.take_while(|&wealth| std::mem::replace(&mut best, wealth) <= wealth).any(|wealth| wealth >= needed)
}

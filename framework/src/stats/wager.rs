//! The evidence that a candidate is better, kept as the wealth of a gambler who bets on it pair by pair.
//!
//! If the two sides' scores are spread alike, each difference is as likely to be negative as positive, so any bet whose
//! size ignores that sign is fair. A fair gambler's wealth reaches `1 / alpha` with a chance of at most `alpha`, however
//! often one looks (Ville's inequality). Equal means alone do not make it fair, which `rare_losses.rs` guards against.

/// Below this many pairs a user has said that games are slow.
pub const USUAL_MIN_PAIRS: usize = 40;

/// The smallest effect, in standard deviations, that this many pairs finds nine times in ten: 0.2 for 400.
pub fn findable_effect(max_pairs: usize) -> f64 {
    4.0 / (max_pairs as f64).sqrt()
}

/// The smallest effect that a trial ever aims at, in standard deviations.
pub const SMALLEST_EFFECT: f64 = 0.05;

pub struct Wager {
    /// Each stake, with the log of the wealth that it has earned. The gambler splits the purse evenly among them.
    stakes: Vec<(f64, f64)>,
    pairs: usize,
    untied: usize,
    sum_of_squares: f64,
}

impl Wager {
    pub fn new(min_pairs: usize, max_pairs: usize) -> Self {
        let findable = findable_effect(max_pairs);
        let stakes = match min_pairs {
            USUAL_MIN_PAIRS.. => vec![findable],
            20.. => vec![findable, 0.5, 1.0],
            _ => vec![0.5, 1.0, 2.0],
        };
        Self::with_stakes(&stakes)
    }

    pub fn with_stakes(stakes: &[f64]) -> Self {
        Self { stakes: stakes.iter().map(|&stake| (stake, 0.0)).collect(), pairs: 0, untied: 0, sum_of_squares: 0.0 }
    }

    /// Bets the same purse at another stake from now on. That is as fair, since it is chosen before the pairs are seen.
    pub fn change_stake(&mut self, stake: f64) {
        self.stakes = vec![(stake, self.wealth().ln())];
    }

    pub fn push(&mut self, difference: f64) {
        self.pairs += 1;
        if difference == 0.0 {
            return;
        }
        self.untied += 1;
        self.sum_of_squares += difference * difference;
        let scale = (self.sum_of_squares / self.untied as f64).sqrt().max(f64::MIN_POSITIVE);
        // Where most pairs tie there are few chances to bet, and the same effect shows more strongly in each. The
        // second factor goes further, for a fix to a few games in a hundred, which must win on five or six of them.
        let pairs_per_chance = self.pairs as f64 / self.untied as f64;
        let boldness = pairs_per_chance.sqrt() * (1.0 + (pairs_per_chance - 1.0) / 100.0);
        for (stake, log_wealth) in &mut self.stakes {
            *log_wealth += (*stake * boldness * difference / scale).clamp(-2.0, 2.0).tanh().ln_1p();
        }
    }

    pub fn wealth(&self) -> f64 {
        self.stakes.iter().map(|(_, log_wealth)| log_wealth.exp()).sum::<f64>() / self.stakes.len() as f64
    }

    pub fn all_tied(&self) -> bool {
        self.untied == 0
    }
}

//! Evidence about the mean itself, for differences that cannot fall below a known bound.
//!
//! The gambler's wealth is multiplied by `1 + bet × gain`, with the bet fixed beforehand. If the mean gain is not positive
//! that is a fair game or worse, whatever the gains' distribution, so the wealth reaches `1 / alpha` with a chance of at most
//! `alpha` (Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting").

/// The share of the purse that the largest possible loss may take.
const MOST_AT_RISK: f64 = 0.75;
/// The mean so far is shrunk as if this many ties had come first, so that a lucky start does not make the bets wild.
const CAUTION_PAIRS: f64 = 10.0;

/// The smallest mean that the bets are sized to find.
#[derive(Clone, Copy)]
pub enum Aim {
    Deviations(f64),
    Points(f64),
}

pub struct BoundedWager {
    pub aim: Aim,
    wealth: f64,
    pairs: f64,
    sum: f64,
    sum_of_squares: f64,
}

impl BoundedWager {
    pub fn new(aim: Aim) -> Self {
        Self { aim, wealth: 1.0, pairs: 0.0, sum: 0.0, sum_of_squares: 0.0 }
    }

    /// `gain` must be at least `-largest_loss`.
    pub fn push(&mut self, gain: f64, largest_loss: f64) {
        if largest_loss > 0.0 {
            let mean_square = (self.sum_of_squares + largest_loss.powi(2) / 4.0) / (self.pairs + 1.0);
            let least = match self.aim {
                Aim::Deviations(deviations) => deviations * mean_square.sqrt(),
                Aim::Points(points) => points,
            };
            let bet = least.max(self.sum / (self.pairs + CAUTION_PAIRS)) / mean_square;
            self.wealth *= (1.0 + bet.min(MOST_AT_RISK / largest_loss) * gain).max(0.0);
        }
        self.pairs += 1.0;
        self.sum += gain;
        self.sum_of_squares += gain * gain;
    }

    pub fn wealth(&self) -> f64 {
        self.wealth
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn after_any_past_a_gain_with_a_mean_of_zero_is_a_fair_bet(
            past in prop::collection::vec(-1.0..1.0f64, 0..50), win in 0.001..1.0f64, loss in 0.001..1.0f64
        ) {
            let wealth_after = |next: &[f64]| {
                let mut wager = BoundedWager::new(Aim::Deviations(0.2));
                past.iter().chain(next).for_each(|&gain| wager.push(gain, 1.0));
                wager.wealth()
            };
            let expected = (loss * wealth_after(&[win]) + win * wealth_after(&[-loss])) / (win + loss);
            prop_assert!((expected / wealth_after(&[]) - 1.0).abs() < 1e-9);
        }
    }
}

//! Judges a change that landed unmeasured, from unpaired games before and after it.

use super::Moments;

/// Keeping every change that is not clearly worse loses strength over time, because most edits are a little worse.
const KEEP_AT_ERRORS: f64 = 0.85;
/// This is looked at after every game, so it is far out.
const CLEARLY_WORSE_ERRORS: f64 = -3.0;
const FEWEST_GAMES_TO_DROP: usize = 5;

#[derive(Debug, PartialEq)]
pub enum Probation {
    Continues,
    Passed { gain: f64 },
    Failed { gain: f64 },
}

/// Higher scores are better. With no games before the change, nothing shows that it is ahead.
pub fn judge_probation(before: &Moments, after: &Moments, games: usize) -> Probation {
    let gain = if before.count() == 0 { 0.0 } else { after.mean() - before.mean() };
    // A few games say little about their own spread, so it is taken to be at least that of the games after.
    let borrowed = after.standard_error() * (after.count() as f64 / before.count().max(1) as f64).sqrt();
    let before_error = if before.count() < 2 { borrowed } else { before.standard_error().max(borrowed) };
    let error = before_error.hypot(after.standard_error());
    if after.count() >= games {
        if gain > KEEP_AT_ERRORS * error { Probation::Passed { gain } } else { Probation::Failed { gain } }
    } else if after.count() >= FEWEST_GAMES_TO_DROP && gain < CLEARLY_WORSE_ERRORS * error {
        Probation::Failed { gain }
    } else {
        Probation::Continues
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use rand_distr::StandardNormal;

    use super::*;

    fn is_kept(normal: &mut impl FnMut() -> f64, effect: f64) -> bool {
        let (before, mut after) = ((0..30).map(|_| normal()).collect(), Moments::default());
        while judge_probation(&before, &after, 30) == Probation::Continues {
            after.push(effect + normal());
        }
        matches!(judge_probation(&before, &after, 30), Probation::Passed { .. })
    }

    #[test]
    fn at_thirty_games_a_side_a_loss_is_reverted_and_a_gain_is_kept() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut normal = || random.sample::<f64, _>(StandardNormal);
        let kept =
            [-0.5, 0.0, 0.5].map(|effect| (0..4000).filter(|_| is_kept(&mut normal, effect)).count() as f64 / 40.0);
        println!("kept at -0.5, 0 and +0.5 standard deviations: {kept:?}%");
        assert!(kept[0] <= 5.0 && kept[2] >= 80.0);
    }

    #[test]
    fn edits_that_are_mostly_worse_still_add_up_to_a_gain() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut normal = || random.sample::<f64, _>(StandardNormal);
        let mut total = 0.0;
        for _ in 0..4000 {
            let effect = -0.1 + 0.25 * normal();
            total += if is_kept(&mut normal, effect) { effect } else { 0.0 };
        }
        // Merging all would give -10 for each hundred edits.
        assert!(total / 40.0 > 2.0, "{total}");
    }
}

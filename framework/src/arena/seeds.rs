//! Which seeds a game is played on, so that those which choose a candidate never judge it.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Models play and see only seeds below this, and no trial or measurement uses one of them.
pub const PRACTICE_SEEDS: u32 = 100_000;

/// What a command's random numbers are for. Each use has a stream of its own, so one `--seed` never lets the games that
/// chose a candidate also judge it.
#[derive(Clone, Copy)]
pub enum Purpose {
    Trial,
    Measure,
    Sample,
    Search,
    SearchGames,
    Cycles,
    Race,
    Control,
    Practice,
    PracticeTuning,
    Strength,
}

impl Purpose {
    pub fn random(self, seed: u64) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(self as u64);
        random
    }

    /// Whether its games judge a bot. The others choose one, and so meet no case or opponent that is held out.
    pub(super) fn judges(self) -> bool {
        matches!(self, Self::Trial | Self::Measure | Self::Strength)
    }

    /// Wherever an interval is given, a repeat would pass for new evidence.
    pub(super) fn may_repeat(self) -> bool {
        !self.judges() && !matches!(self, Self::Practice)
    }

    /// Seeds for games: all different, and below 2^31, which every language's generator accepts.
    pub(super) fn game_seeds(self, seed: u64) -> impl Iterator<Item = u32> {
        let is_seen_by_models = matches!(self, Self::Sample | Self::Practice | Self::PracticeTuning);
        self.distinct(seed, if is_seen_by_models { 0..PRACTICE_SEEDS } else { PRACTICE_SEEDS..1 << 31 })
    }

    /// All of `range`, in a random order.
    pub(super) fn distinct(self, seed: u64, range: Range<u32>) -> impl Iterator<Item = u32> {
        let (mut random, mut seen, count) = (self.random(seed), std::collections::HashSet::new(), range.len());
        let drawn = std::iter::repeat_with(move || random.random_range(range.clone()));
        drawn.filter(move |&seed| seen.insert(seed)).take(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_model_sees_and_what_judges_it_share_no_seed() {
        // Left to chance, about nine of the trial's seeds would be low ones.
        for judge in [Purpose::Trial, Purpose::Measure] {
            assert!(judge.game_seeds(1).take(200_000).all(|seed| seed >= PRACTICE_SEEDS));
        }
        for seen in [Purpose::Sample, Purpose::Practice, Purpose::PracticeTuning] {
            assert!(seen.game_seeds(1).take(1000).all(|seed| seed < PRACTICE_SEEDS));
        }
    }
}

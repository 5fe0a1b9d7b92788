//! How far a trial goes on, once it would have ended as inconclusive.

use std::time::Duration;

use crate::config::{GameConfig, MOST_EXTRA_PAIRS};
use crate::domain::{SeededPair, TrialReport};
use crate::stats::SequentialTest;

#[derive(Clone)]
pub enum Extension {
    /// Once, if it is promising, and this time is enough for another `max_pairs`.
    IfCheap(Duration),
    /// To each of these numbers of pairs in turn, as an earlier trial did.
    Repeat(Vec<usize>),
    /// It takes over an earlier trial's pairs, and then goes on once more.
    Resume(Box<TrialReport>, Vec<SeededPair>),
}

impl Extension {
    /// The most pairs that it can come to.
    pub(super) fn most_pairs(&self, game: &GameConfig) -> usize {
        match self {
            Self::IfCheap(_) => game.max_pairs + game.extra_pairs,
            Self::Repeat(limits) => limits.iter().copied().fold(game.max_pairs, usize::max),
            Self::Resume(earlier, _) => earlier.pairs + game.max_pairs.max(MOST_EXTRA_PAIRS),
        }
    }

    /// The next limit, for a test that has had `earlier` extensions and read `pairs`. `pace` is a pair's seconds by the clock.
    pub(super) fn next_limit(
        &self,
        game: &GameConfig,
        test: &SequentialTest,
        (earlier, pairs): (usize, usize),
        pace: f64,
    ) -> Option<usize> {
        // In doublings, so that machines of about the same speed choose alike.
        let affordable = |time: Duration, most: usize| {
            let sizes = std::iter::successors(Some(game.max_pairs), |size| Some(2 * size));
            sizes.take_while(|&size| size <= most && size as f64 * pace <= time.as_secs_f64()).last()
        };
        match self {
            Self::IfCheap(time) => {
                let more = affordable(*time, game.extra_pairs).filter(|&more| earlier == 0 && test.is_promising(more));
                more.map(|more| pairs + more)
            }
            Self::Repeat(limits) => limits.get(earlier).copied(),
            Self::Resume(report, _) if earlier == report.extended_to.len() => {
                Some(pairs + affordable(game.toolbox.practice_time, MOST_EXTRA_PAIRS).unwrap_or(game.max_pairs))
            }
            Self::Resume(report, _) => report.extended_to.get(earlier).copied(),
        }
    }
}

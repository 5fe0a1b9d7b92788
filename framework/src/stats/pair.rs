//! One seed played by both sides, with the replays that failures and aborts earn.

use serde::{Deserialize, Serialize};

/// A failure is replayed twice, so that a random crash does not sink a good edit.
const MAX_FAILURES: u32 = 3;
/// Aborts are nobody's fault, so they get more patience.
const MAX_ABORTS: u32 = 5;

/// What one run of a game showed.
#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    /// `detail` fingerprints the dump, where it says enough to tell one game from another.
    Scored {
        score: f64,
        detail: Option<String>,
    },
    Failed,
    Aborted,
}

/// What one side made of one seed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// None if no replay finished.
    pub score: Option<f64>,
    pub detail: Option<String>,
    pub failures: u32,
    pub aborts: u32,
}

impl Tally {
    /// Plays until there is a score or the replays are used up.
    pub fn settle<E>(mut play: impl FnMut() -> Result<Observation, E>) -> Result<Self, E> {
        let mut tally = Self::default();
        while tally.score.is_none() && tally.failures < MAX_FAILURES && tally.aborts < MAX_ABORTS {
            match play()? {
                Observation::Scored { score, detail } => (tally.score, tally.detail) = (Some(score), detail),
                Observation::Failed => tally.failures += 1,
                Observation::Aborted => tally.aborts += 1,
            }
        }
        Ok(tally)
    }

    /// Whether the first run gave no score.
    pub fn failed_or_aborted(&self) -> bool {
        self.failures + self.aborts > 0
    }

    pub fn only_aborted(&self) -> bool {
        self.aborts == MAX_ABORTS
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub parent: Tally,
    pub candidate: Tally,
}

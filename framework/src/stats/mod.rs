//! The arithmetic: intervals, the sequential test that decides a trial, and numeric search. No I/O.

mod ablation;
mod bounded;
mod crashes;
mod elo;
mod experiment;
mod fit;
mod halving;
mod influence;
mod interval;
mod pair;
mod racing;
mod ranking;
mod rare_losses;
mod running_cost;
mod scale;
mod search;
mod sequential;
mod speed;
mod strata;
mod tuner;
mod wager;

pub use ablation::Ablation;
pub use elo::{Meeting, Wdl, elo_estimate, lead_for_gain, rate};
pub use experiment::{Effect, PlayedVariant, Ruling};
pub use halving::{RaceResult, race, race_cost};
pub use interval::{Estimate, Moments};
pub use pair::{Observation, Pair, Tally};
pub use racing::{Options, Racer};
pub use ranking::{SeedScores, rank, rounds, steering};
pub use running_cost::gain_to_earn;
pub use scale::{Scale, ScoreTransform};
pub use search::{Axis, Search};
pub use sequential::{Decision, Rules, SequentialTest, Unplayable, Verdict};
pub use speed::Timings;
pub use strata::Strata;
pub use tuner::{Fits, MOST_EVOLVED_AXES, Tuner};

#[cfg(test)]
mod beside_fishtest;
#[cfg(test)]
mod experiment_simulation;
#[cfg(test)]
mod simulation;

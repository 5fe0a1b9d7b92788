//! The arithmetic: intervals, the sequential test that decides a trial, and numeric search. No I/O.

mod interval;
mod pair;
mod probation;
mod ranking;
mod search;
mod sequential;
mod wager;

pub use interval::{Estimate, Moments};
pub use pair::{Observation, Pair, Tally};
pub use probation::{Probation, judge_probation};
pub use ranking::{Sheet, rank, rounds};
pub use search::{Axis, Search};
pub use sequential::{Decision, Rules, SequentialTest, Unplayable, Verdict};

#[cfg(test)]
mod simulation;

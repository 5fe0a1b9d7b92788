//! The types that every other folder shares: attempts, their records and reasons, faults and weeks. No I/O.

mod failpoint;
mod fault;
mod record;
mod trial_report;
mod week;

pub use failpoint::Failpoint;
pub use fault::{Fault, usage};
pub use record::{Kind, Mode, Outcome, Record, SearchReport};
pub use trial_report::{Loss, OpponentReport, SeededPair, SideReport, TrialReport};
pub use week::{week_branch, week_end, week_name};

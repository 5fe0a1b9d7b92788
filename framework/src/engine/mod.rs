//! The only code that changes an attempt's stage or outcome.
//!
//! `stages` does the work of a stage and reports an event, `transition` says where each event leads, `retry` says what a
//! fault means, and `driver` goes round and stores each step. The rest starts attempts, and decides about them.

mod capacity;
mod cycle;
mod decisions;
mod driver;
mod experiment;
mod graduation;
mod housekeeping;
mod idle;
mod live_games;
mod own_change;
mod places;
mod problems;
mod repeat;
mod rest;
mod resume;
mod retry;
mod search;
mod stages;
mod start;
#[cfg(test)]
mod tests;
mod transition;
mod undo;
mod upgrade;
mod week;

pub use cycle::{CycleOptions, evolve};
pub use decisions::{approve, reject, withdraw};
use driver::amend;
pub use driver::{Finished, drive};
pub use graduation::{Offer, offer_line, start_afresh};
pub use idle::tune_when_idle;
pub use live_games::{keep_playing, play_when_due};
pub use own_change::land;
pub use problems::{note_result, standing_problem};
pub use repeat::{Limits, run};
pub use rest::{end_rest, rest_of, resting};
pub use resume::sync;
pub use retry::is_over_budget;
pub use search::tune;
pub use start::{check_setup, propose_to_base};
pub use undo::revert;
pub use upgrade::reopen_probation;
pub use week::{bring_up_to_date, settle_with_base, with_session};

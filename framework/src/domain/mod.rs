//! The types that every other folder shares: attempts, their records and reasons, faults and weeks. No I/O.

pub mod as_hex;
mod attempt;
mod event;
mod experiment_report;
mod failpoint;
mod fault;
mod ids;
mod mode;
mod model_use;
mod publication;
mod reason;
mod record;
mod search_report;
mod trial_report;
mod week;
mod worker_status;

pub use attempt::{Attempt, Candidate, Decision, Evidence, Notes, Plan, Revision, SearchLimits, Spending, Stage, Work};
pub use event::Event;
pub use experiment_report::ExperimentReport;
pub use failpoint::Failpoint;
pub use fault::{Fault, usage};
pub use ids::{AttemptId, GameId};
pub use mode::{Mode, Proposer, ReplyFormat};
pub use model_use::ModelUse;
pub use publication::{Publication, PullState};
pub use reason::{Explanation, Reason, ReasonCode};
pub use record::{Kind, Outcome, Record};
pub use search_report::{SearchReport, TunedValue};
pub use trial_report::{HeldOutReport, Loss, OpponentReport, SeededPair, SideReport, TrialReport, describe_elo};
pub use week::{week_branch, week_end, week_name};
pub use worker_status::WorkerStatus;

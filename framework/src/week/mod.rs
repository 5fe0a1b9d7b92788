//! The week: fork, report, promote, reset, and the schedule that runs them. Each is safe to repeat and to interrupt.

mod at_stake;
mod calendar;
mod fork;
mod promote;
mod prune;
mod report;
mod report_page;
mod reset;

pub use at_stake::reset_drops;
pub use calendar::week_end;
pub use fork::fork;
pub use promote::{Promotion, promote};
pub use report::{Report, report, report_name, save_report, saved_report};
pub use report_page::report_page;
pub use reset::{keep_schedule, reset};

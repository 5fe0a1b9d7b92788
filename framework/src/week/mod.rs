//! The week: fork, report, promote, reset, and the schedule that runs them. Each is safe to repeat and to interrupt.

mod fork;
mod live_figures;
mod promote;
mod prune;
mod report;
mod report_page;
mod reset;

pub use fork::fork;
pub use promote::{Promotion, promote};
pub use report::{Report, report, report_name, save_report, saved_report};
pub use report_page::report_page;
pub use reset::{keep_schedule, reset};

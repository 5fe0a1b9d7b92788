//! The week: report, promote, reset, and the schedule that runs them. Each is safe to repeat and to interrupt.

mod backup;
mod import;
mod promote;
mod prune;
mod report;
mod report_page;
mod reset;
mod status;
mod strength;

pub use backup::restore;
pub use promote::Promotion;
pub use report::{Report, report_name};
pub use report_page::report_page;
pub use status::Status;
pub use strength::{Change, Progression};

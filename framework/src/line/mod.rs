//! The base branch and each week's: their names and tips, and what moves between them.

mod at_stake;
mod base;
mod calendar;
mod graduation;
mod merging;
mod update;

pub use at_stake::reset_drops;
pub use base::{base_name, base_tip, fetch_base};
pub use calendar::{current_bot, current_week, due_weeks, week_end};
pub use graduation::{Gains, gains_of_week, graduation_name, standing_graduation};
pub use merging::{reapply_change, restarted_from};
pub use update::{dropped_edits, follow_week, preview_week, update_week, week_tip};

//! A game's line of descent: which bot is current, how base reaches it, and what it has that base lacks.
//!
//! ```text
//! main       A ───────────── B ──────────── G      G: the line's changes, as a person approved them
//!             \               \              \
//! the line     e1 ─ e2 ─ e3 ── m ─ e4 ─ e5 ── m
//!              └ W52 ─────┘    └ W53 ─────────┘
//! ```

mod base;
mod changes;
mod current;
mod merging;
mod update;

pub use base::{base_name, base_tip, fetch_base};
pub use changes::{Changes, attempt_of, attempts_set_aside, edits_base_lacks};
pub use current::{current_bot, current_bot_by_name, current_week, line_of_offer, tip_of};
pub use merging::{BaseMerge, commits_not_taken_in, has_reached, is_base_rewritten};
pub use update::{OnConflict, dropped_edits, follow_week, preview_week, update_week, week_tip};

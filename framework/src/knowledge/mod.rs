//! What is known about games and attempts: dumps, digests, learnings, memory, promotion, records and weeks. No I/O.

mod digest;
mod dump;
mod learnings;
mod memory;
mod phrases;
mod promotion;
mod record;
mod week;

pub use digest::digest;
pub use dump::{Dump, MAX_DUMP_MIB, MAX_SCORE};
pub use learnings::Learnings;
pub use memory::{PastGame, recall};
pub use promotion::{Bar, Lessons, Page, Pattern};
pub use record::{Kind, Mode, Outcome, Record, SideReport, TrialReport};
pub use week::{week_branch, week_end};

//! What is known about games and attempts: dumps, digests, learnings, memory, promotion, records and weeks. No I/O.

mod digest;
mod dump;
mod learnings;
mod memory;
mod phrases;
mod promotion;
mod record;
mod trial_report;
mod week;

pub use digest::digest;
pub use dump::{Dump, MAX_DUMP_MIB, MAX_SCORE, is_abort};
pub use learnings::Learnings;
pub use memory::{PastGame, REMEMBERED_GAMES, recall};
pub use promotion::{Bar, Lessons, Page, Pattern};
pub use record::{Kind, Mode, Outcome, Record, SearchReport};
pub use trial_report::{Loss, OpponentReport, SideReport, TrialReport};
pub use week::{week_branch, week_end, week_name};

//! What games teach: dumps, digests, learnings, memory and promotion. No I/O.

mod abridge;
mod digest;
mod dump;
mod fingerprint;
#[cfg(test)]
mod large_dump_tests;
mod learnings;
mod memory;
mod phrases;
mod promotion;

pub use abridge::read_result;
pub use digest::digest;
pub use dump::{Dump, MAX_DUMP_MIB, MAX_SCORE, is_abort};
pub use learnings::Learnings;
pub use memory::{PastGame, REMEMBERED_GAMES, recall};
pub use promotion::{Bar, Lessons, Page, Pattern};

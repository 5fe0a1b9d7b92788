//! A model as a proposer: the conversation, and a file for each format in which it can answer.

pub mod constants;
mod dialogue;
pub mod json;
mod recap;
mod roster;
mod tool_use;

pub use self::dialogue::{Dialogue, TRIES};
pub use self::roster::{Roster, model_was_removed};
pub use self::tool_use::{MAX_ROUND_BYTES, MENDING_ROUNDS, ToolLoop};

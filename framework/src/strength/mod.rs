//! How strong a bot is.

mod ladder;
mod measure;
mod progression;

pub use ladder::ladder;
pub use measure::{compare, fresh_seed, measure_landed, note_strength, play};
pub use progression::{Change, Fate, LEAST_LIVE_GAMES, Progression, WeekChange, progression};

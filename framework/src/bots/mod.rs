//! A game's bot at some commit: its files, its built checkout, and how strong it is.

mod candidate;
mod difficulty;
mod files;
mod ladder;
mod measure;
mod own_change;
mod wear;
mod workbench;

pub use candidate::{Unfit, check, describe, draft_message};
pub use difficulty::{raise_difficulty, steps};
pub use files::{Bot, is_same_bot, tunable_constants, version_of, wiki_folder};
pub use ladder::ladder;
pub use measure::{compare, fresh_seed, measure_landed, note_strength, play};
pub use own_change::OwnChange;
pub use wear::{note_wear, wear_warning};
pub use workbench::{Workbench, require_sandbox};

//! Looking after a project: scaffolding, `doctor`, status and health, strength, import and backups.

mod backup;
mod doctor;
mod health;
mod import;
mod scaffold;
mod status;
mod strength;

pub use backup::{backup, restore};
pub use doctor::{Finding, GUESS_ADVICE, Level, doctor};
pub use health::stuck;
pub use import::import;
pub use scaffold::scaffold;
pub use status::{Status, status};
pub use strength::{Change, Fate, LEAST_LIVE_GAMES, Progression, WeekChange, progression};

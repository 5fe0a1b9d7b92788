//! The steps from a finished game to a merged edit. `docs/architecture.md` follows one game through them.

mod analyse;
mod bot;
mod candidate;
mod cycle;
mod dialogue;
mod doctor;
mod graduation;
mod intake;
mod judge;
mod landing;
mod live;
mod measure;
mod message;
mod probation;
mod project;
mod prompt;
mod propose;
mod publish;
mod pull_body;
mod pull_request;
mod repeat;
mod revert;
mod review;
mod scaffold;
mod spending;
mod steps;
mod week;

pub use bot::wiki_folder;
pub use cycle::{CycleOptions, Finished, fresh_seed};
pub use doctor::{Finding, Level};
pub use intake::{Arrival, HandedIn};
pub use project::Project;
pub use pull_body::plain;
pub use repeat::{FULL, Limits};
pub use scaffold::scaffold;

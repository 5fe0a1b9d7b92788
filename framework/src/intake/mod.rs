//! How a game comes in: handed in by its author, or played here.

mod admit;
mod handed_in;
mod import;
mod sample;

pub use admit::{Arrival, admit, is_known};
pub use handed_in::HandedIn;
pub use import::import;
pub use sample::{BATCH_FIELD, SAMPLE_TRIES, play_sample, worst_and_typical};

//! The coordinator's end of a worker, and what the two say to each other.

mod command;
mod link;
pub(super) mod protocol;
mod shipment;

pub(super) use command::WorkerCommand;
pub(super) use link::{Link, LinkState};
pub use protocol::Lineup;
pub use shipment::{CaseFiles, Shipment};

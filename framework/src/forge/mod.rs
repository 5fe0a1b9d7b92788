//! Where a candidate is published and merged.

mod local;

pub use local::LocalForge;

//! GitHub and Gitea: branches, pull requests, reviews and protection.

mod api;
mod gitea;
mod github;
mod hosted;
mod pulls;
mod requirements;
mod reviews;

use std::time::Duration;

use anyhow::Result;

pub use hosted::Hosted;
pub use pulls::{Merging, Pull};
pub use requirements::Obstacle;
pub use reviews::{Opinion, Review};

use crate::domain::Fault;

/// Tries `pass` again after a passing error. It must look at the forge before each write, so that none is repeated.
pub fn with_retries<T>(pass: impl FnMut() -> Result<T>) -> Result<T> {
    retry_after(&[100, 400, 1500], pass)
}

fn retry_after<T>(pauses_ms: &[u64], mut pass: impl FnMut() -> Result<T>) -> Result<T> {
    for &pause_ms in pauses_ms {
        match pass() {
            Err(error) if Fault::is_transient(&error) => std::thread::sleep(Duration::from_millis(pause_ms)),
            result => return result,
        }
    }
    pass()
}

//! GitHub and Gitea: branches, pull requests, reviews and protection.

mod api;
mod gitea;
mod github;
mod hosted;
mod pulls;
mod requirements;
mod reviews;

pub use hosted::Hosted;
pub use pulls::{Merging, Pull};
pub use requirements::Obstacle;
pub use reviews::{Opinion, Review};

use crate::domain::Fault;

/// Tries `pass` again after a passing error. It must look at the forge before each write, so that none is repeated.
pub fn with_retries<T>(mut pass: impl FnMut() -> anyhow::Result<T>) -> anyhow::Result<T> {
    for pause_ms in [100, 400, 1500] {
        match pass() {
            Err(error) if Fault::is_transient(&error) => {
                std::thread::sleep(std::time::Duration::from_millis(pause_ms));
            }
            result => return result,
        }
    }
    pass()
}

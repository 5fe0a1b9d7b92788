//! Where a candidate is published and merged: the local repository, GitHub or Gitea.

mod api;
mod gitea;
mod github;
mod hosted;
mod local;
mod pulls;
mod requirements;
mod reviews;

use jiff::Timestamp;

pub use hosted::Hosted;
pub use local::LocalForge;
pub use pulls::{Merging, Pull};
pub use requirements::Obstacle;
pub use reviews::{Opinion, Review};

#[derive(Debug, thiserror::Error)]
pub enum ForgeError {
    /// An outage, a lost reply or a race. After a write, look before trying again: it may have gone through.
    #[error("{0}")]
    Passing(String),
    #[error("the forge's rate limit holds until {0:.0}")]
    RateLimited(Timestamp),
    /// Someone must change a token, a permission or a setting.
    #[error("{0}")]
    Lasting(String),
}

/// Tries `pass` again after a passing error. It must look at the forge before each write, so that none is repeated.
pub fn persevering<T>(mut pass: impl FnMut() -> anyhow::Result<T>) -> anyhow::Result<T> {
    for pause_ms in [100, 400, 1500] {
        match pass() {
            Err(error) if matches!(error.downcast_ref(), Some(ForgeError::Passing(_))) => {
                std::thread::sleep(std::time::Duration::from_millis(pause_ms));
            }
            result => return result,
        }
    }
    pass()
}

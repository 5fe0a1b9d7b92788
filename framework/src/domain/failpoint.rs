//! Makes one call to the store, to git or to the sandbox fail, so that tests can try an outage at each of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use anyhow::{Result, bail};

/// The default one never fails. Clones share their count.
#[derive(Clone, Default)]
pub struct Failpoint(Option<Arc<AtomicI64>>);

impl Failpoint {
    /// Calls are counted from 1.
    pub fn at_call(number: i64) -> Self {
        Self(Some(Arc::new(number.into())))
    }

    pub fn pass(&self, system: &str) -> Result<()> {
        if self.0.as_ref().is_some_and(|calls_left| calls_left.fetch_sub(1, Ordering::Relaxed) == 1) {
            // Logged too, so that a test can tell a fault that was ignored from one that was never reached.
            tracing::warn!("injecting a fault into {system}");
            bail!("an injected fault in {system}");
        }
        Ok(())
    }
}

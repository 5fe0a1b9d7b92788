//! Ports for games that run servers of their own.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, anyhow};

/// A free TCP port that no other player of this process has been given.
pub struct Port(pub u16);

static PORTS_IN_USE: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());

impl Port {
    pub fn reserve() -> Result<Self> {
        let mut in_use = PORTS_IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        let offers = (0..100).filter_map(|_| Some(TcpListener::bind("127.0.0.1:0").ok()?.local_addr().ok()?.port()));
        offers
            .into_iter()
            .find(|&port| in_use.insert(port))
            .map(Self)
            .ok_or_else(|| anyhow!("cannot find a free port for {{port}}"))
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        PORTS_IN_USE.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.0);
    }
}

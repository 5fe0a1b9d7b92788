//! Ports for games that run servers of their own.

use std::collections::HashSet;
use std::net::TcpListener;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;

/// The ports that harnesses hold. Clones share them.
#[derive(Clone, Default)]
pub struct Ports(Arc<Mutex<HashSet<u16>>>);

/// A free TCP port that no other harness has been given.
pub struct Port {
    pub number: u16,
    ports: Ports,
}

impl Ports {
    pub(super) fn reserve(&self) -> Result<Port> {
        let mut offers =
            (0..100).filter_map(|_| Some(TcpListener::bind("127.0.0.1:0").ok()?.local_addr().ok()?.port()));
        let number =
            offers.find(|&number| self.0.lock().insert(number)).context("cannot find a free port for {port}")?;
        Ok(Port { number, ports: self.clone() })
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        self.ports.0.lock().remove(&self.number);
    }
}

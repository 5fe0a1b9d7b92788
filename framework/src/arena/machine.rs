//! What all the games of one process share.

use crate::domain::Failpoint;
use crate::runner::Ports;
use crate::sandbox::{Queue, SupervisorPool};

/// Make one for each process. Clones share everything.
#[derive(Clone)]
pub struct Machine {
    pub(super) supervisors: SupervisorPool,
    pub(super) games: Queue,
    pub(super) builds: Queue,
    pub(super) ports: Ports,
}

impl Machine {
    pub fn new(failpoint: Failpoint) -> Self {
        let (games, builds, ports) = Default::default();
        Self { supervisors: SupervisorPool::new(failpoint), games, builds, ports }
    }
}

//! What all the games of one process share.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::config::Settings;
use crate::domain::Failpoint;
use crate::runner::{Fleet, Local, Ports};
use crate::sandbox::{Queue, SupervisorPool};

/// Make one for each process. Clones share everything.
#[derive(Clone)]
pub struct Machine {
    pub(super) local: Local,
    pub(super) builds: Queue,
    fleet: Arc<Mutex<Option<Arc<Fleet>>>>,
}

impl Machine {
    pub fn new(failpoint: Failpoint) -> Self {
        let local = Local { supervisors: SupervisorPool::new(failpoint), ports: Ports::default() };
        Self { local, builds: Queue::default(), fleet: Arc::default() }
    }

    /// Workers stay up from one piece of work to the next, until the settings name others.
    pub(super) fn fleet(&self, settings: &Settings) -> Arc<Fleet> {
        let mut known = self.fleet.lock();
        let fleet = known.take().filter(|fleet| fleet.config == settings.runner);
        known
            .insert(fleet.unwrap_or_else(|| Arc::new(Fleet::new(&settings.runner, &settings.secret_variables()))))
            .clone()
    }
}

//! An arena's dealings with the workers: how many games they take, what they are sent, and the news of them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::{Arena, Cases};
use crate::runner::Shipment;

const NEWS_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct WorkerState {
    /// Made when a worker first plays.
    shipment: Mutex<Option<Arc<Shipment>>>,
    /// When the news was last stored. None until a game has been played.
    noted: Mutex<Option<Instant>>,
}

impl Arena<'_> {
    /// How many games can be played at once.
    pub fn slots(&self) -> usize {
        if self.plays_only_here() { self.fleet.config.jobs } else { self.fleet.slots() }
    }

    /// How many games to have under way at once.
    pub(super) fn room(&self) -> usize {
        if self.plays_only_here() { self.fleet.config.jobs } else { self.fleet.room() }
    }

    /// No worker can reach the gateway.
    pub(super) fn plays_only_here(&self) -> bool {
        self.bot_model.is_some()
    }

    pub(super) fn shipment(&self) -> Result<Arc<Shipment>> {
        let mut known = self.workers.shipment.lock();
        if let Some(shipment) = &*known {
            return Ok(shipment.clone());
        }
        let cases = self.cases.as_ref().map(Cases::files).unwrap_or_default();
        Ok(known.insert(Arc::new(Shipment::new(&self.builder, &self.root, self.base.clone(), cases)?)).clone())
    }

    /// Frees what workers hold for the snapshot with this id.
    pub(super) fn forget_on_workers(&self, bot: &str) {
        let Some(shipment) = self.workers.shipment.lock().clone() else { return };
        self.fleet.links().iter().for_each(|link| link.forget(&shipment, bot));
    }

    /// Stores how the workers are doing, now and then.
    pub(super) fn note_workers_if_due(&self) {
        let mut noted = self.workers.noted.lock();
        if self.fleet.config.has_workers() && noted.is_none_or(|noted| noted.elapsed() >= NEWS_INTERVAL) {
            *noted = Some(Instant::now());
            (self.note_workers)(&self.fleet.report());
        }
    }
}

impl Drop for Arena<'_> {
    fn drop(&mut self) {
        if self.workers.noted.get_mut().is_some() {
            (self.note_workers)(&self.fleet.report());
        }
        if let Some(shipment) = self.workers.shipment.get_mut() {
            self.fleet.links().iter().for_each(|link| link.end_session(shipment));
        }
        self.fleet.release();
    }
}

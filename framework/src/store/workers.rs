//! How the workers are doing, kept in a file so that every other process can see it.

use std::path::PathBuf;

use super::{Store, state_dir, write_atomically};
use crate::domain::WorkerStatus;

impl Store {
    pub fn note_workers(&self, workers: &[WorkerStatus]) {
        // The work is worth more than the news of it.
        let _ = self
            .redacted(&workers)
            .and_then(|json| write_atomically(&self.workers_path(), json.to_string().as_bytes()));
    }

    /// An entry for each of `names`, with whatever was last noted of it.
    pub fn workers(&self, names: &[&str]) -> Vec<WorkerStatus> {
        let file = std::fs::read(self.workers_path()).unwrap_or_default();
        let mut noted: Vec<WorkerStatus> = serde_json::from_slice(&file).unwrap_or_default();
        let status = |name: String| match noted.iter().position(|worker| worker.name == name) {
            Some(place) => noted.remove(place),
            None => WorkerStatus { name, ..WorkerStatus::default() },
        };
        names.iter().map(|name| self.redactor.text(name)).map(status).collect()
    }

    fn workers_path(&self) -> PathBuf {
        state_dir(&self.runs).join("workers.json")
    }
}

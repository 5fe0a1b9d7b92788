//! Each game's one job that a model has left running. It outlasts its attempt, so that to submit an edit loses no work.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use crate::sandbox::{Deadline, PauseSwitch, Process};

/// Later models may not know of a job, and it keeps the idle cores from tuning.
const LONGEST_JOB: Duration = Duration::from_hours(1);

/// Clones share the jobs, which end with the last clone.
#[derive(Clone, Default)]
pub struct BackgroundJobs(Arc<Mutex<HashMap<String, Job>>>);

/// A game's job runs until this is dropped. Games that judge an edit must have the cores to themselves.
pub struct JobsTurn(BackgroundJobs, String);

struct Job {
    pause: PauseSwitch,
    is_cancelled: Arc<AtomicBool>,
    waiter: Option<JoinHandle<()>>,
}

impl BackgroundJobs {
    pub fn give_turn(&self, game: &str) -> JobsTurn {
        self.pause(game, false);
        JobsTurn(self.clone(), game.to_owned())
    }

    /// Makes `process` the game's job, and calls `tidy` once it has ended.
    pub fn adopt(&self, game: &str, mut process: Process, tidy: impl FnOnce() + Send + 'static) -> Result<()> {
        let (pause, is_cancelled) = (process.pause_switch()?, Arc::new(AtomicBool::new(false)));
        let cancel = Arc::clone(&is_cancelled);
        let waiter = std::thread::spawn(move || {
            let deadline = Deadline { started: Instant::now(), allowed: LONGEST_JOB, cancel: Some(&cancel) };
            while let Ok(Some(_)) = process.next_line(&deadline) {}
            drop(process);
            tidy();
        });
        self.0.lock().insert(game.to_owned(), Job { pause, is_cancelled, waiter: Some(waiter) });
        Ok(())
    }

    pub fn end(&self, game: &str) {
        self.0.lock().remove(game);
    }

    fn pause(&self, game: &str, is_paused: bool) {
        self.0.lock().get(game).inspect(|job| job.pause.set(is_paused));
    }
}

impl Drop for JobsTurn {
    fn drop(&mut self) {
        self.0.pause(&self.1, true);
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
        let _ = self.waiter.take().map(JoinHandle::join);
    }
}

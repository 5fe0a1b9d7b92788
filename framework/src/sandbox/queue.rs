//! Limits how many commands run at once. Turns are given out in order.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

/// Clones are the same queue.
#[derive(Clone, Default)]
pub struct Queue {
    counts: Arc<Mutex<Counts>>,
    moved: Arc<Condvar>,
}

#[derive(Default)]
struct Counts {
    asked_for: usize,
    over: usize,
}

/// The right to run one command, until it is dropped.
pub struct Turn<'a>(&'a Queue);

impl Queue {
    pub fn wait(&self, at_once: usize) -> Turn<'_> {
        let mut counts = self.counts.lock();
        let ticket = counts.asked_for;
        counts.asked_for += 1;
        self.moved.wait_while(&mut counts, |counts| ticket >= counts.over + at_once);
        Turn(self)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.counts.lock().over += 1;
        self.0.moved.notify_all();
    }
}

//! Limits how many commands run at once. Turns are given out in order.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;

/// Clones are the same queue.
#[derive(Clone, Default)]
pub struct Queue(Arc<Mutex<Turns>>);

#[derive(Default)]
struct Turns {
    running: usize,
    /// Each is woken alone, since a large worker has hundreds.
    waiting: VecDeque<mpsc::Sender<()>>,
}

/// The right to run one command, until it is dropped.
pub struct Turn<'a>(&'a Queue);

impl Queue {
    pub fn wait(&self, at_once: usize) -> Turn<'_> {
        let mut turns = self.0.lock();
        if turns.running < at_once {
            turns.running += 1;
        } else {
            let (wake, woken) = mpsc::channel();
            turns.waiting.push_back(wake);
            drop(turns);
            let _ = woken.recv();
        }
        Turn(self)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut turns = self.0.0.lock();
        match turns.waiting.pop_front() {
            Some(next) => drop(next.send(())),
            None => turns.running -= 1,
        }
    }
}

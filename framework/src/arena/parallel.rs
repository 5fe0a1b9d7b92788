//! Runs numbered jobs on several threads and hands over the results in order.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError, mpsc};

use std::time::{Duration, Instant};

use anyhow::Result;

/// Work that one thread finishes in this time is not worth the processes that more threads would start.
const HEAD_START: Duration = Duration::from_millis(20);

/// Calls `work` for `0..count`, each thread with a state of its own, and gives the results to `read` in that order,
/// until it breaks off. Reading in order of arrival would let quick games, which are often the lost ones, vote first.
///
/// `work` gets a flag that is raised when its result is no longer wanted.
pub fn in_order<S, T: Send, B>(
    threads: usize,
    count: usize,
    new_state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, usize, &AtomicBool) -> Result<T> + Sync,
    mut read: impl FnMut(T) -> Result<ControlFlow<B>>,
) -> Result<Option<B>> {
    let (next, cancel) = (AtomicUsize::new(0), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        let mut senders = std::iter::repeat_n(sender, threads.min(count));
        let start = |sender: mpsc::Sender<_>| {
            let (next, cancel, new_state, work) = (&next, &cancel, &new_state, &work);
            scope.spawn(move || {
                let mut state = new_state();
                while let Some(index) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count) {
                    if cancel.load(Ordering::Relaxed) || sender.send((index, work(&mut state, index, cancel))).is_err()
                    {
                        break;
                    }
                }
            });
        };
        senders.next().map(start);
        let alone_until = Instant::now() + HEAD_START;
        let next_result = move || {
            if senders.len() > 0 {
                match alone_until.checked_duration_since(Instant::now()).map(|left| results.recv_timeout(left)) {
                    Some(Ok(result)) => return Some(result),
                    _ => senders.by_ref().for_each(start),
                }
            }
            results.recv().ok()
        };
        let read_all = || {
            let (mut early, mut expected) = (BTreeMap::new(), 0);
            for (index, result) in std::iter::from_fn(next_result).take(count) {
                early.insert(index, result);
                while let Some(result) = early.remove(&expected) {
                    expected += 1;
                    if let ControlFlow::Break(answer) = read(result?)? {
                        return Ok(Some(answer));
                    }
                }
            }
            Ok(None)
        };
        let answer = read_all();
        cancel.store(true, Ordering::Relaxed);
        answer
    })
}

/// Turns that are given out in order, so that in a daemon no bot can crowd out the others.
pub struct Turnstile {
    /// How many turns have been asked for, and how many are over.
    counts: Mutex<(usize, usize)>,
    moved: Condvar,
}

pub struct Turn(&'static Turnstile);

pub static GAMES: Turnstile = Turnstile::new();
/// For a cluster, which plays far more games at once than this machine can build bots.
pub static BUILDS: Turnstile = Turnstile::new();

impl Turnstile {
    const fn new() -> Self {
        Self { counts: Mutex::new((0, 0)), moved: Condvar::new() }
    }

    pub fn wait(&'static self, at_once: usize) -> Turn {
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        let ticket = counts.0;
        counts.0 += 1;
        drop(self.moved.wait_while(counts, |(_, over)| ticket >= *over + at_once));
        Turn(self)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.counts.lock().unwrap_or_else(PoisonError::into_inner).1 += 1;
        self.0.moved.notify_all();
    }
}

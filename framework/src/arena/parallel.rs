//! Runs numbered jobs on several threads and hands over the results in order.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;

use super::Arena;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);

impl Arena<'_> {
    /// Calls `work` for `0..count`, each thread with a state of its own, and gives the results to `read` in that order,
    /// until it breaks off. Reading in order of arrival would let quick games, which are often the lost ones, vote first.
    ///
    /// `work` gets a flag that is raised when its result is no longer wanted.
    pub(super) fn in_order<S, T: Send, B>(
        &self,
        count: usize,
        new_state: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, usize, &AtomicBool) -> Result<T> + Sync,
        mut read: impl FnMut(T) -> Result<ControlFlow<B>>,
    ) -> Result<Option<B>> {
        let (next, cancel) = (&AtomicUsize::new(0), &AtomicBool::new(false));
        let run = &|sender: mpsc::Sender<_>| {
            let mut state = new_state();
            while let Some(index) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count) {
                if cancel.load(Ordering::Relaxed) || sender.send((index, work(&mut state, index, cancel))).is_err() {
                    break;
                }
            }
        };
        std::thread::scope(|scope| {
            let ((sender, results), mut threads) = (mpsc::channel(), Vec::new());
            let mut read_all = || {
                let (mut early, mut expected) = (BTreeMap::new(), 0);
                while expected < count {
                    // A worker may join at any time.
                    for _ in threads.len()..self.room().min(count) {
                        let sender = sender.clone();
                        threads.push(std::thread::Builder::new().spawn_scoped(scope, move || run(sender))?);
                    }
                    let all_ended = threads.iter().all(|thread| thread.is_finished());
                    match results.recv_timeout(LOOK_INTERVAL) {
                        Ok((index, result)) => drop(early.insert(index, result)),
                        // One has panicked, which the scope passes on.
                        Err(_) if all_ended => break,
                        Err(_) => {}
                    }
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
}

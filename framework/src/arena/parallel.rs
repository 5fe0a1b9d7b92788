//! Runs numbered jobs on several threads and hands over the results in order.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;

use anyhow::Result;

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
        for sender in std::iter::repeat_n(sender, threads.min(count)) {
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
        }
        let read_all = || {
            let (mut early, mut expected) = (BTreeMap::new(), 0);
            for (index, result) in results {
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

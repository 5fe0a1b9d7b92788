//! The live games that this process is playing. A ladder punishes leaving, so a stop lets them finish.

use std::sync::Arc;

use parking_lot::Mutex;

/// Clones share everything.
#[derive(Clone, Default)]
pub struct LiveGames(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    running: usize,
    is_stopping: bool,
}

/// A game counts as running until this is dropped.
pub struct RunningGame(LiveGames);

impl LiveGames {
    /// None once the process is stopping.
    pub fn begin(&self) -> Option<RunningGame> {
        let mut state = self.0.lock();
        state.running += usize::from(!state.is_stopping);
        (!state.is_stopping).then(|| RunningGame(self.clone()))
    }

    /// Lets no more games begin, and returns how many are still running.
    pub fn stop(&self) -> usize {
        let mut state = self.0.lock();
        state.is_stopping = true;
        state.running
    }

    pub fn is_stopping(&self) -> bool {
        self.0.lock().is_stopping
    }
}

impl Drop for RunningGame {
    fn drop(&mut self) {
        self.0.0.lock().running -= 1;
    }
}

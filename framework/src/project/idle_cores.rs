//! When a game's cores are free for other work, because its own is waiting.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// A reply that comes sooner is not worth starting games for.
const QUICK_REPLY: Duration = Duration::from_secs(2);

#[derive(Default)]
struct State {
    free_from: Option<Instant>,
    claims: usize,
    landed: u64,
}

/// Clones share everything.
#[derive(Clone, Default)]
pub struct IdleCores(Arc<Mutex<HashMap<String, State>>>);

/// The cores are free until this is dropped.
pub struct IdleOffer(IdleCores, String);

/// A model's own job has the free cores until this is dropped.
pub struct IdleClaim(IdleCores, String);

impl IdleCores {
    pub fn while_thinking(&self, game: &str) -> IdleOffer {
        self.offer(game, QUICK_REPLY)
    }

    pub fn while_over_budget(&self, game: &str) -> IdleOffer {
        self.offer(game, Duration::ZERO)
    }

    fn offer(&self, game: &str, delay: Duration) -> IdleOffer {
        self.with(game, |state| state.free_from = Some(Instant::now() + delay));
        IdleOffer(self.clone(), game.to_owned())
    }

    pub fn claim(&self, game: &str) -> IdleClaim {
        self.with(game, |state| state.claims += 1);
        IdleClaim(self.clone(), game.to_owned())
    }

    pub fn are_free(&self, game: &str) -> bool {
        self.with(game, |state| state.claims == 0 && state.free_from.is_some_and(|from| from <= Instant::now()))
    }

    /// Tells the other work that its bot is out of date.
    pub fn note_landing(&self, game: &str) {
        self.with(game, |state| state.landed += 1);
    }

    pub fn landings(&self, game: &str) -> u64 {
        self.with(game, |state| state.landed)
    }

    fn with<T>(&self, game: &str, look: impl FnOnce(&mut State) -> T) -> T {
        look(self.0.lock().entry(game.to_owned()).or_default())
    }
}

impl Drop for IdleOffer {
    fn drop(&mut self) {
        self.0.with(&self.1, |state| state.free_from = None);
    }
}

impl Drop for IdleClaim {
    fn drop(&mut self) {
        self.0.with(&self.1, |state| state.claims -= 1);
    }
}

//! Notices a stream whose scores depend on the games that it has already played, by playing a seed again in a fresh one.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::{Arena, Checkout, Player};
use crate::store::Journal;

/// For each game, whether its latest replay gave the same score.
static REPEATS: Mutex<BTreeMap<String, bool>> = Mutex::new(BTreeMap::new());

impl Arena<'_> {
    /// A warning, if `seed` no longer scores `first`.
    pub(super) fn replay(
        &self,
        checkout: &Checkout,
        seed: u32,
        first: f64,
        journal: &Journal,
    ) -> Result<Option<String>> {
        let key = format!("replay {} {} {seed}", checkout.snapshot.id, self.conditions());
        let play = || Ok(Player::fresh(self, checkout).settle(seed, &AtomicBool::new(false))?.tally.score);
        Ok(journal.once(&key, play)?.filter(|&again| again != first).map(|again| {
            format!(
                "seed {seed} scored {first}, then {again} in a fresh worker: the game carries state between games or has randomness \
                 that its seed does not fix"
            )
        }))
    }

    /// None until this process has replayed one of the game's seeds.
    pub(super) fn repeats(&self) -> Option<bool> {
        REPEATS.lock().unwrap_or_else(PoisonError::into_inner).get(&self.game.name).copied()
    }

    pub(super) fn note_repeats(&self, repeats: bool) {
        REPEATS.lock().unwrap_or_else(PoisonError::into_inner).insert(self.game.name.clone(), repeats);
    }
}

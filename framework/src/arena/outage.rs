//! Tells a bot that fails from a game that is down for everyone, by having the parent play control seeds.

use std::sync::atomic::AtomicBool;

use anyhow::Result;

use super::{Arena, Player, Purpose};
use crate::checkout::Checkout;
use crate::domain::Fault;
use crate::text;

/// Enough that a parent which fails only now and then finishes one.
const CONTROL_SEEDS: usize = 5;

impl Arena<'_> {
    /// A seed that has just been finished, or else the fault that says why none can be.
    ///
    /// A parent that was never seen to finish a game may be what `candidate` mends, so then that plays too.
    pub(super) fn find_playable_seed(
        &self,
        parent: &Checkout,
        candidate: Option<&Checkout>,
        is_cheap: bool,
        cancel: Option<&AtomicBool>,
    ) -> Result<u32> {
        let known = *self.finished_by_parent.lock();
        let seeds: Vec<u32> = known.into_iter().chain(self.seeds(Purpose::Control, 0).take(CONTROL_SEEDS)).collect();
        let mut failures = Vec::new();
        for &seed in &seeds {
            for checkout in [parent].into_iter().chain(candidate.filter(|_| known.is_none())) {
                let mut player = Player::new(self, checkout);
                player.is_cheap = is_cheap;
                let result = player.play_once(seed, cancel)?;
                if result.tally.score.is_some() {
                    return Ok(seed);
                }
                failures.push(result);
            }
        }
        let abort = failures.iter().find(|result| result.tally.aborts > 0);
        let cause = abort.or(failures.first()).and_then(|result| result.trouble.as_deref()).unwrap_or_default();
        Err(if abort.is_some() { too_many_aborts(cause) } else { broken_parent(seeds.len(), cause) }.into())
    }
}

pub(super) fn too_many_aborts(cause: &str) -> Fault {
    Fault::Transient(format!("too many games were aborted: {cause}"))
}

pub(super) fn broken_parent(seeds: usize, cause: &str) -> Fault {
    let seeds = text::count(seeds, "seed");
    Fault::BrokenParent(format!("neither side finished a game, and the parent finished none of {seeds}: {cause}"))
}

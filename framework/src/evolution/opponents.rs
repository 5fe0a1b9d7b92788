//! Chooses the earlier versions of a bot that it must keep beating.

use std::sync::Arc;

use anyhow::Result;
use git2::Oid;

use super::Project;
use crate::arena::Arena;
use crate::checkout::Checkout;
use crate::config::{CHAMPIONS, GameConfig};

/// How many landed changes back each champion is. Old ones are thinned out, and not forgotten.
const AGES: [usize; 5] = [0, 1, 3, 7, 15];

impl Project {
    /// Makes the bot at `commit`, built in `checkout`, the parent in the arena's games.
    pub(super) fn take_as_parent(
        &self,
        arena: &Arena,
        game: &GameConfig,
        commit: Oid,
        checkout: &Arc<Checkout>,
    ) -> Result<()> {
        let mut earlier = Vec::new();
        if game.opponents.iter().any(|name| name == CHAMPIONS) {
            // Only what came before the parent counts, so that `compare --seed` meets the same opponents at any later time.
            let (repo, time) = (&self.repo, self.repo.time_of(commit)?);
            let came_before = |&old: &Oid| {
                old != commit
                    && repo.time_of(old).is_ok_and(|then| then < time || repo.contains(commit, old).unwrap_or(false))
            };
            let replaced = self.store.replaced_commits(&game.name)?;
            earlier.extend(
                replaced
                    .iter()
                    .filter_map(|old| old.parse::<Oid>().ok())
                    .filter(came_before)
                    .take(AGES[AGES.len() - 1] + 1),
            );
        }
        arena.set_opponents(checkout, &AGES.iter().filter_map(|&age| earlier.get(age).copied()).collect::<Vec<_>>())
    }
}

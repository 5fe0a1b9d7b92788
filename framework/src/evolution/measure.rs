//! `play` and `compare`: measurements that change nothing and hold no lock.

use anyhow::{Result, anyhow};
use git2::Oid;

use super::Project;
use super::cycle::fresh_seed;
use super::project::require_sandbox;
use crate::arena::{Arena, Checkout, Strength, TrialPlan};
use crate::config::GameConfig;
use crate::knowledge::TrialReport;
use crate::repo::short;
use crate::store::{Journal, Trace};

impl Project {
    pub fn play(&self, game: &GameConfig, commit: Oid, games: usize, seed: Option<u64>) -> Result<Strength> {
        self.in_arena(game, |arena| arena.measure(&built(arena, commit, None)?, games, seed.unwrap_or_else(fresh_seed)))
    }

    pub fn compare(&self, game: &GameConfig, old: Oid, new: Oid, seed: Option<u64>) -> Result<TrialReport> {
        self.in_arena(game, |arena| {
            let parent = built(arena, old, None)?;
            let candidate = built(arena, new, Some(&parent))?;
            let plan = TrialPlan::new(game, seed.unwrap_or_else(fresh_seed));
            Ok(arena.trial([&parent, &candidate], &plan, &Journal::default())?.0)
        })
    }

    fn in_arena<T>(&self, game: &GameConfig, work: impl FnOnce(&Arena) -> Result<T>) -> Result<T> {
        require_sandbox(game)?.inspect(|warning| tracing::warn!("{warning}"));
        work(&self.arena(game, &Trace::default())?)
    }
}

fn built(arena: &Arena, commit: Oid, parent: Option<&Checkout>) -> Result<Checkout> {
    arena
        .build(&arena.snapshot(commit)?, parent)?
        .map_err(|failure| anyhow!("at {}, {}", short(commit), failure.with_output()))
}

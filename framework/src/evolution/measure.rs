//! `play` and `compare`: measurements that change nothing and hold no lock.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use git2::Oid;

use super::Project;
use super::cycle::fresh_seed;
use super::project::require_sandbox;
use crate::arena::{Arena, Strength, TrialPlan};
use crate::checkout::Checkout;
use crate::config::GameConfig;
use crate::domain::TrialReport;
use crate::repo::short;
use crate::stats::Moments;
use crate::store::{Journal, Trace};

impl Project {
    pub fn play(&self, game: &GameConfig, commit: Oid, games: usize, seed: Option<u64>) -> Result<Strength> {
        self.in_arena(game, |arena| {
            let checkout = Arc::new(built(arena, commit, None)?);
            // Strengths can be compared only against the same opponents, so here base stands in for the parent.
            if !game.opponents.is_empty() || game.scoring.referee.is_some() {
                let base = self.base_tip()?;
                let parent = if base == commit { checkout.clone() } else { Arc::new(built(arena, base, None)?) };
                self.take_as_parent(arena, game, base, &parent)?;
            }
            let strength = arena.measure(&checkout, games, seed.unwrap_or_else(fresh_seed))?;
            self.note_strength(game, arena, commit, &format!("play {}", strength.seed), &strength.scores)?;
            Ok(strength)
        })
    }

    pub fn compare(&self, game: &GameConfig, old: Oid, new: Oid, seed: Option<u64>) -> Result<TrialReport> {
        self.in_arena(game, |arena| {
            let parent = Arc::new(built(arena, old, None)?);
            self.take_as_parent(arena, game, old, &parent)?;
            let candidate = built(arena, new, Some(&parent))?;
            let plan = TrialPlan { always_replay: true, ..TrialPlan::new(game, seed.unwrap_or_else(fresh_seed)) };
            Ok(arena.trial([&parent, &candidate], &plan, &Journal::default())?.0)
        })
    }

    /// `scores` must come from seeds that took no part in choosing `commit`.
    pub(super) fn note_strength(
        &self,
        game: &GameConfig,
        arena: &Arena,
        commit: Oid,
        seeds: &str,
        scores: &Moments,
    ) -> Result<()> {
        let steps = arena.steps.map(|steps| format!("at {steps} steps"));
        let rivals =
            if game.plays_itself() { Some(format!("against base at {}", short(self.base_tip()?))) } else { None };
        let setting = steps.into_iter().chain(rivals).collect::<Vec<_>>().join(", ");
        self.store.save_measurement(&game.name, &commit.to_string(), &setting, seeds, scores, self.now())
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

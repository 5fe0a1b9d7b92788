//! Plays the bot with other values for its constants.

use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::Result;

use super::Task;
use super::effort::Used;
use crate::arena::{self, Arena, Run, Variant, params_of};
use crate::checkout::Checkout;
use crate::edit::set_constants;
use crate::repo::Snapshot;
use crate::store::Journal;
use crate::text;

/// The means to play a task's variants.
#[derive(Clone, Copy)]
pub struct Variants<'a> {
    pub task: &'a Task<'a>,
    pub arena: &'a Arena<'a>,
    pub parent: &'a Checkout,
    /// The files that the task's workspace was loaded from.
    pub start: &'a Snapshot,
    pub journal: &'a Journal,
    /// The one build that plays them all, where the bot takes its values at run time.
    pub shared_build: Option<&'a Checkout>,
}

impl Variants<'_> {
    /// Has each set of values play the same seeds. `show` gets the runs so far, as each one ends.
    pub fn play(&self, variants: &[Vec<f64>], seeds: &[u32], mut show: impl FnMut(&[Run])) -> Result<Vec<Run>> {
        let (Self { task: Task { constants, segment, .. }, arena, parent, journal, .. }, mut runs) =
            (*self, Vec::new());
        let key = |values: &Vec<f64>| {
            let conditions = format!("{} {seeds:?} {values:?}", segment.conditions);
            format!("{}search {}", segment.scope, text::fingerprint(conditions.as_bytes()))
        };
        let make = |index: usize| match self.shared_build {
            Some(build) => Ok(Variant::Params(build, params_of(constants, variants[index].iter().copied()))),
            None => self.source_with(&variants[index]).map(Variant::Source),
        };
        let read = |run| {
            runs.push(run);
            show(&runs);
            ControlFlow::Continue(())
        };
        let (keys, are_compiled) =
            (variants.iter().map(key).collect(), arena.game.build.is_some() && self.shared_build.is_none());
        arena::Variants { arena, parent, seeds, journal, keys, are_compiled }.play(make, read)?;
        Ok(runs)
    }

    pub fn source_with(&self, values: &[f64]) -> Result<Snapshot> {
        let mut variant = self.task.workspace.clone();
        set_constants(&mut variant, &self.task.constants, values)?;
        self.start.with_changes(variant.changes())
    }

    /// `used`, with the games and the time of runs that were begun at `started`.
    pub fn charge(&self, used: Used, runs: &[Run], started: Instant) -> Used {
        let mean = |runs: &[&Run], seconds: fn(&Run) -> f64| {
            runs.iter().map(|run| seconds(run)).sum::<f64>() / runs.len().max(1) as f64
        };
        // Only a run of several seeds can tell its start from its games.
        let (longer, single): (Vec<&Run>, Vec<&Run>) = runs.iter().partition(|run| run.scores.0.len() > 1);
        let timed = if longer.is_empty() { &single } else { &longer };
        let seed_seconds = mean(timed, |run| run.seed_seconds).max(1e-6);
        // A candidate that does not build is charged too, so that a search of nothing but those ends.
        let seeds: usize = runs.iter().map(|run| run.scores.0.len().max(1)).sum();
        Used {
            games: used.games + seeds.max(1) * self.arena.game.games_per_seed(),
            games_spared: used.games_spared + runs.iter().map(|run| run.games_spared).sum::<usize>(),
            seconds: used.seconds + started.elapsed().as_secs_f64(),
            start_seconds: (mean(timed, |run| run.first_seconds) - seed_seconds).max(0.0),
            seed_seconds,
            ..used
        }
    }
}

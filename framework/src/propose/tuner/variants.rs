//! Builds the bot with other values for its constants, and plays it.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Task;
use super::effort::Used;
use crate::arena::{Arena, Player, in_order};
use crate::checkout::{Built, Checkout};
use crate::edit::set_constants;
use crate::repo::Snapshot;
use crate::stats::SeedScores;
use crate::store::Journal;
use crate::text;

/// How one set of values played.
#[derive(Default, Serialize, Deserialize)]
pub struct Run {
    #[serde(rename = "sheet")]
    pub scores: SeedScores,
    /// Why its build failed, or else its first game that did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The build and the first seed, and each later seed.
    first_seconds: f64,
    seed_seconds: f64,
}

/// The means to play a task's variants.
pub struct Variants<'a> {
    pub task: &'a Task<'a>,
    pub arena: &'a Arena<'a>,
    pub parent: &'a Checkout,
    /// The files that the task's workspace was loaded from.
    pub start: &'a Snapshot,
    pub journal: &'a Journal,
}

impl Variants<'_> {
    /// Has each set of values play the same seeds. `show` gets the runs so far, as each one ends.
    pub fn play(&self, variants: &[Vec<f64>], seeds: &[u32], mut show: impl FnMut(&[Run])) -> Result<Vec<Run>> {
        let (Task { workspace, constants, segment, .. }, mut runs) = (self.task, Vec::new());
        let evaluate = |(): &mut (), index: usize, cancel: &AtomicBool| {
            let key = text::fingerprint(format!("{} {seeds:?} {:?}", segment.conditions, variants[index]).as_bytes());
            self.journal.once(&format!("{}search {key}", segment.scope), || {
                let mut variant = (*workspace).clone();
                set_constants(&mut variant, constants, &variants[index])?;
                play_variant(self.arena, &self.start.with_changes(variant.changes())?, self.parent, seeds, cancel)
            })
        };
        let read = |run| {
            runs.push(run);
            show(&runs);
            Ok(ControlFlow::<()>::Continue(()))
        };
        in_order(self.arena.jobs, variants.len(), || (), evaluate, read)?;
        Ok(runs)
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
            seconds: used.seconds + started.elapsed().as_secs_f64(),
            start_seconds: (mean(timed, |run| run.first_seconds) - seed_seconds).max(0.0),
            seed_seconds,
            ..used
        }
    }
}

/// Builds it and plays it. One that does not build has no scores, which ranks it last.
pub fn play_variant(
    arena: &Arena,
    variant: &Snapshot,
    parent: &Checkout,
    seeds: &[u32],
    cancel: &AtomicBool,
) -> Result<Run> {
    let (started, mut run) = (Instant::now(), Run::default());
    let checkout = match arena.build(variant, Some(parent))? {
        Built::Ready(checkout) => checkout,
        Built::Failed(failure) => return Ok(Run { failure: Some(failure.to_string()), ..run }),
    };
    let mut player = Player::new(arena, &checkout);
    for (index, &seed) in seeds.iter().enumerate() {
        let result = player.settle_unless_down(seed, cancel)?;
        let score = result.tally.score;
        run.scores.0.push(score.map(|score| arena.game.transform().merit(score)));
        run.failure = run.failure.or(result.trouble.filter(|_| score.is_none()));
        match started.elapsed().as_secs_f64() {
            // One seed cannot tell its start from its games, and to take all for games never overruns a limit.
            seconds if index == 0 => (run.first_seconds, run.seed_seconds) = (seconds, seconds),
            seconds => run.seed_seconds = (seconds - run.first_seconds) / index as f64,
        }
        if run.scores.is_hopeless() {
            break;
        }
    }
    Ok(run)
}

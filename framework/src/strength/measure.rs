//! `play` and `compare`: measurements that change nothing and need no lock.

use std::sync::Arc;

use anyhow::Result;
use git2::Oid;

use crate::arena::{Arena, ScoreSummary, TrialPlan};
use crate::checkout::Checkout;
use crate::config::GameConfig;
use crate::domain::{Fault, Outcome, Record, TrialReport};
use crate::line::base_tip;
use crate::project::Project;
use crate::repo::short;
use crate::stats::Moments;
use crate::store::{AttemptLog, Reporter};
use crate::workbench::{Workbench, require_sandbox};

/// Small enough to survive any JSON reader, and to be typed.
pub fn fresh_seed() -> u64 {
    rand::random::<u32>().into()
}

pub fn play(
    project: &Project,
    game: &GameConfig,
    commit: Oid,
    games: usize,
    seed: u64,
    reporter: &Reporter,
) -> Result<ScoreSummary> {
    require_sandbox(game)?.inspect(|warning| tracing::warn!("{warning}"));
    let log = AttemptLog { reporter: reporter.clone(), ..AttemptLog::default() };
    let bench = Workbench::new(project, game, &log);
    let arena = bench.arena()?;
    let checkout = built(arena, commit, None)?;
    // Strengths can be compared only against the same opponents, so here base stands in for the parent.
    if !game.opponents.is_empty() || game.scoring.referee.is_some() {
        let base = base_tip(project)?;
        bench.set_opponents(base, &if base == commit { checkout.clone() } else { built(arena, base, None)? })?;
    }
    let strength = arena.measure(&checkout, games, seed)?;
    note_strength(project, game, arena, commit, &format!("play {seed}"), &strength.scores)?;
    Ok(strength)
}

/// The strength of a change that has just won its trial, whose own figure is optimistic. None if it has not landed.
pub fn measure_landed(project: &Project, game: &GameConfig, record: &Record) -> Result<Option<ScoreSummary>> {
    const MOST_SEEDS: usize = 100;
    let (Some(Outcome::Merged), Some(trial), Some(parent), Some(commit)) =
        (record.outcome, &record.trial, &record.parent, &record.commit)
    else {
        return Ok(None);
    };
    // A fixed set of cases is played whole, as the parent's was.
    let seeds = if game.inputs.is_some() { trial.pairs } else { trial.pairs.min(MOST_SEEDS) };
    let measure = |commit: &str| play(project, game, commit.parse()?, seeds, trial.seed, &Reporter::default());
    // Otherwise the parent's side of the trial has measured it.
    if game.plays_itself() {
        measure(parent)?;
    }
    measure(commit).map(Some)
}

pub fn compare(
    project: &Project,
    game: &GameConfig,
    [old, new]: [Oid; 2],
    seed: u64,
    no_worse: Option<f64>,
) -> Result<TrialReport> {
    require_sandbox(game)?.inspect(|warning| tracing::warn!("{warning}"));
    let log = AttemptLog::default();
    let bench = Workbench::new(project, game, &log);
    let arena = bench.arena()?;
    let parent = built(arena, old, None)?;
    bench.set_opponents(old, &parent)?;
    let candidate = built(arena, new, Some(&parent))?;
    let mut plan = TrialPlan { always_replay: true, ..TrialPlan::new(game, seed) };
    plan.rules.no_worse = no_worse;
    Ok(arena.trial([&parent, &candidate], &plan, &log.journal)?.0)
}

/// `scores` must come from seeds that took no part in choosing `commit`.
pub fn note_strength(
    project: &Project,
    game: &GameConfig,
    arena: &Arena,
    commit: Oid,
    seeds: &str,
    scores: &Moments,
) -> Result<()> {
    let steps = arena.steps.map(|steps| format!("at {steps} steps"));
    let rivals =
        if game.plays_itself() { Some(format!("against base at {}", short(base_tip(project)?))) } else { None };
    let inputs = arena.cases.as_ref().map(|cases| format!("on the inputs {}", short(&cases.fingerprint)));
    let conditions = steps.into_iter().chain(rivals).chain(inputs).collect::<Vec<_>>().join(", ");
    // Other seeds lead through the same cases, so only the longest batch counts.
    let seeds = if arena.cases.is_some() { "inputs" } else { seeds };
    project.store.save_measurement(&game.name, &commit.to_string(), &conditions, seeds, scores, project.now())
}

pub(super) fn built(arena: &Arena, commit: Oid, parent: Option<&Checkout>) -> Result<Arc<Checkout>> {
    let built = arena.build(&arena.snapshot(commit)?, parent)?;
    built.or_error(|failure| Fault::NeedsPerson(format!("at {}, {}", short(commit), failure.with_output())))
}

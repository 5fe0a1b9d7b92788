//! `play` and `compare`: measurements that change nothing and need no lock.

use std::sync::Arc;

use anyhow::Result;
use git2::Oid;

use crate::arena::{Arena, ScoreSummary, TrialPlan, find_opponents};
use crate::checkout::Checkout;
use crate::config::GameConfig;
use crate::domain::{Fault, TrialReport, usage};
use crate::line::base_tip;
use crate::project::Project;
use crate::repo::short;
use crate::store::AttemptLog;
use crate::workbench::{Workbench, require_sandbox};

/// Small enough to survive any JSON reader, and to be typed.
pub fn fresh_seed() -> u64 {
    rand::random::<u32>().into()
}

/// Against `opponents`, or with none named, all.
pub fn play(
    project: &Project,
    game: &GameConfig,
    commit: Oid,
    games: usize,
    seed: u64,
    opponents: &[String],
) -> Result<ScoreSummary> {
    let log = announce(project, game, "measuring the bot")?;
    let bench = Workbench::new(project, game, &log);
    let arena = bench.arena()?;
    let opponents = find_opponents(arena.pool.all(), opponents).map_err(usage)?;
    let checkout = built(arena, commit, None)?;
    // Scores can be compared only against the same opponents, so here base stands in for the parent.
    if !game.opponents.is_empty() || game.scoring.referee.is_some() {
        let base = base_tip(project)?;
        bench.set_opponents(base, &if base == commit { checkout.clone() } else { built(arena, base, None)? })?;
    }
    arena.measure(&checkout, games, seed, &opponents)
}

pub fn compare(project: &Project, game: &GameConfig, [old, new]: [Oid; 2], plan: &TrialPlan) -> Result<TrialReport> {
    let log = announce(project, game, "comparing two versions")?;
    let bench = Workbench::new(project, game, &log);
    let arena = bench.arena()?;
    let parent = built(arena, old, None)?;
    bench.set_opponents(old, &parent)?;
    let candidate = built(arena, new, Some(&parent))?;

    Ok(arena.trial([&parent, &candidate], plan, &log.journal)?.report)
}

/// Lets other processes see the work, for as long as the log is held.
pub(super) fn announce(project: &Project, game: &GameConfig, task: &str) -> Result<AttemptLog> {
    require_sandbox(game)?.inspect(|warning| tracing::warn!("{warning}"));
    Ok(AttemptLog { reporter: project.store.announce(&game.name, task), ..AttemptLog::default() })
}

pub(super) fn built(arena: &Arena, commit: Oid, parent: Option<&Checkout>) -> Result<Arc<Checkout>> {
    let built = arena.build(&arena.snapshot(commit)?, parent)?;
    built.or_error(|failure| Fault::NeedsPerson(format!("at {}, {}", short(commit), failure.with_output())))
}

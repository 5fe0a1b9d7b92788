//! Sends a draft back to its author: once if it fails its checks, and once if it fails when played.

use anyhow::Result;

use super::author::Author;
use super::ran::note_versions;
use super::{ChangeSet, NoEdit, ProposalContext};
use crate::arena::{PracticeGame, PracticeKind, Purpose};
use crate::checkout::{Built, Checkout, StepFailure};
use crate::config::{GameConfig, Gate};
use crate::domain::Notes;
use crate::edit::Workspace;

/// Of the seeds that failed in practice, this many of the latest are played again.
const MOST_FAILED_SEEDS: usize = 10;

/// The last version of a draft, and what its check made of it.
pub struct Checked<T> {
    pub change: ChangeSet,
    pub made: T,
    pub built: Built,
    pub was_mended: bool,
}

/// Runs `check` on a draft, and on each mending that `accepts` lets in. A crash that is not mended is left
/// to the trial, and is a failure where none follows.
pub fn check_and_mend<T>(
    context: &ProposalContext,
    notes: &mut Notes,
    author: &mut Author,
    mut change: ChangeSet,
    accepts: impl Fn(&Workspace) -> bool,
    check: impl Fn(&mut Notes, &ChangeSet) -> Result<(T, Built), NoEdit>,
) -> Result<Checked<T>, NoEdit> {
    let (mut was_mended, mut has_crashed) = (false, false);
    let has_trial = context.game.gate == Gate::Trial;
    let note = |change: &ChangeSet| note_versions(context.for_play(), context.parent, [Ok(change.workspace.clone())]);
    loop {
        // A racer, and a draft that is mended, do not become the attempt's candidate.
        if context.game.races() {
            note(&change)?;
        }
        let (made, mut built) = check(notes, &change)?;
        let mut mended = None;
        match &built {
            Built::Failed(failure) if !was_mended => {
                tracing::info!("{failure}; asking the model to mend it");
                mended = author.mend(notes, &change, &failure.with_output(), "a failed check")?;
            }
            Built::Ready(checkout) if !(has_crashed && has_trial) => {
                if let Some(crash) = first_crash(context, checkout)? {
                    if !std::mem::replace(&mut has_crashed, true) {
                        tracing::info!("the edit fails when it is played; asking the model to mend it");
                        mended = author.mend(notes, &change, &crash, "a failed game")?;
                    }
                    if !has_trial {
                        let what = "it fails a practice game that its parent finishes".to_owned();
                        built = Built::Failed(StepFailure { what, output: crash, hint: None });
                    }
                }
            }
            _ => {}
        }
        match mended.filter(|mended| accepts(&mended.workspace)) {
            Some(mended) => {
                if !context.game.races() {
                    note(&change)?;
                }
                (change, was_mended) = (mended, true);
            }
            None => return Ok(Checked { change, made, built, was_mended }),
        }
    }
}

/// How many seeds an edit plays to see whether it crashes. Slow games, which have short trials, get fewer.
pub fn crash_seeds(game: &GameConfig) -> usize {
    if game.play.is_some() { (game.min_pairs / 8).clamp(1, 5) } else { 0 }
}

/// The error of the first practice game that the edit in `checkout` fails, unless its parent fails that too.
fn first_crash(context: &ProposalContext, checkout: &Checkout) -> Result<Option<String>> {
    let &ProposalContext { game, bench, log, plan, parent, .. } = context;
    let (arena, parent) = (bench.arena()?, bench.parent(parent)?);
    let mut seeds: Vec<u32> = arena.seeds(Purpose::Practice, plan.seed).take(crash_seeds(game)).collect();
    for &seed in bench.failed_seeds.borrow().iter().rev().take(MOST_FAILED_SEEDS) {
        seeds.extend((!seeds.contains(&seed)).then_some(seed));
    }
    let has_failed = |played: &PracticeGame| played.error.is_some() && !played.is_aborted;
    log.journal.once(&format!("crash {} {}", checkout.snapshot.id, arena.conditions()), || {
        let Some(crash) =
            arena.practise(PracticeKind::Full, [checkout, &parent], &seeds, has_failed)?.pop().filter(has_failed)
        else {
            return Ok(None);
        };
        let by_parent = arena.practise(PracticeKind::Full, [&parent, &parent], &[crash.seed], has_failed)?;
        let error = crash.error.map(|error| format!("on seed {} {error}", crash.seed));
        Ok(error.filter(|_| !by_parent.iter().any(has_failed)))
    })
}

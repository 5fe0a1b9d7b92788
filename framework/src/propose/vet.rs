//! Turns a proposer's change set into a commit, and sees whether it deserves to go before its gate.

use anyhow::Result;
use git2::Oid;

use super::{ChangeSet, MAX_SUMMARY_BYTES, ProposalContext};
use crate::arena::{PracticeGame, Purpose};
use crate::checkout::{Checkout, StepFailure};
use crate::config::GameConfig;
use crate::domain::{Candidate, Event, Notes, Outcome, Reason};
use crate::text;
use crate::workbench::{Unfit, check, describe, draft_message};

pub enum Vetted {
    Sound(Candidate),
    /// Its author may be able to mend it.
    Failed(Candidate, StepFailure),
    Refused(Option<Candidate>, Reason),
}

impl From<Vetted> for Event {
    fn from(vetted: Vetted) -> Self {
        match vetted {
            Vetted::Sound(candidate) => Self::Checked(candidate),
            Vetted::Failed(candidate, failure) => {
                Self::ended_with(Reason::CheckFailed(failure.to_string()), candidate, None)
            }
            Vetted::Refused(Some(candidate), reason) => Self::ended_with(reason, candidate, None),
            Vetted::Refused(None, reason) => Self::ended(reason),
        }
    }
}

/// `start` is the commit whose files were edited.
pub fn vet(context: &ProposalContext, notes: &mut Notes, start: Oid, change: &ChangeSet) -> Result<Vetted> {
    let &ProposalContext { project, game, bench, plan, parent, .. } = context;
    notes.summary = text::one_line(&project.redactor.text(&change.summary), MAX_SUMMARY_BYTES);
    let files = change.workspace.changes();
    if files.is_empty() {
        return Ok(Vetted::Refused(None, Reason::NothingProposed));
    } else if notes.summary.is_empty() {
        notes.summary = format!("Edit {}.", files.iter().map(|(path, _)| path.as_str()).collect::<Vec<_>>().join(", "));
    }
    let candidate = describe(project, parent, project.repo.commit_files(start, parent, &files, &draft_message(plan))?)?;
    // Should the attempt fail before this stage ends, its record will have no diff.
    context.log.trace.record("draft", serde_json::json!({"diff": candidate.diff}));
    tracing::info!("candidate: {}", text::head(&notes.summary, 300));
    if let Some(reason) = earlier_try(context, &candidate)? {
        return Ok(Vetted::Refused(Some(candidate), reason));
    }
    Ok(match check(&project.repo, game, bench, plan.kind, notes.mode, &candidate)? {
        Ok(()) => Vetted::Sound(candidate),
        Err(Unfit::Fails(failure)) => Vetted::Failed(candidate, failure),
        Err(unfit) => Vetted::Refused(Some(candidate), unfit.into()),
    })
}

/// How many seeds an edit plays to see whether it crashes. Slow games, which have short trials, get fewer.
pub fn crash_seeds(game: &GameConfig) -> usize {
    if game.play.is_some() { (game.min_pairs / 8).clamp(1, 5) } else { 0 }
}

/// The error of the first practice game that the edit in `checkout` fails, unless its parent fails that too.
pub fn first_crash(
    &ProposalContext { game, bench, log, plan, parent, .. }: &ProposalContext,
    checkout: &Checkout,
) -> Result<Option<String>> {
    let (arena, parent) = (bench.arena()?, bench.parent(parent)?);
    let seeds: Vec<u32> = arena.seeds(Purpose::Practice, plan.seed).take(crash_seeds(game)).collect();
    let has_failed = |played: &PracticeGame| played.error.is_some() && !played.is_aborted;
    log.journal.once(&format!("crash {} {}", checkout.snapshot.id, arena.conditions()), || {
        let Some(crash) = arena.practise(checkout, &parent, &seeds, has_failed)?.pop().filter(has_failed) else {
            return Ok(None);
        };
        let by_parent = arena.practise(&parent, &parent, &[crash.seed], has_failed)?;
        let error = crash.error.map(|error| format!("on seed {} {error}", crash.seed));
        Ok(error.filter(|_| !by_parent.iter().any(has_failed)))
    })
}

/// Trying a tree again and again would land it by luck in the end. One that was never judged may return, and so may one
/// that won on a branch which the parent does not come from.
fn earlier_try(
    &ProposalContext { project, plan, parent, .. }: &ProposalContext,
    candidate: &Candidate,
) -> Result<Option<Reason>> {
    for earlier in project.store.records_with_tree(&plan.game, &candidate.tree)? {
        let counts = match (earlier.outcome, &earlier.commit) {
            (Some(Outcome::Merged), Some(commit)) => project.repo.contains(parent, commit.parse()?)?,
            (Some(Outcome::AwaitingReview), _) => true,
            (None, _) => earlier.experiment.is_some(),
            _ => earlier.was_judged(),
        };
        if counts && earlier.id != plan.id {
            let verdict = text::head(&format!("{}: {}", earlier.outcome_name(), earlier.reason), 340);
            return Ok(Some(Reason::AlreadyTried { id: earlier.id, verdict }));
        }
    }
    Ok(None)
}

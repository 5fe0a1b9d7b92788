//! Turns a proposer's change set into a commit, and sees whether it deserves to go before its gate.

use anyhow::Result;
use git2::Oid;

use super::{ChangeSet, MAX_SUMMARY_BYTES, NoEdit, ProposalContext};
use crate::checkout::Built;
use crate::domain::{Candidate, Event, Notes, Outcome, Reason, ReasonCode};
use crate::text;
use crate::workbench::{describe, draft_message, file_out_of_scope};

/// Commits, builds and checks a change to the parent's files.
pub fn vet(context: &ProposalContext, notes: &mut Notes, change: &ChangeSet) -> Result<Event, NoEdit> {
    let (candidate, built) = commit_and_build(context, notes, context.parent, change)?;
    Ok(verdict(candidate, built, ""))
}

/// The stage's event. `remark` follows the account of a failure.
pub fn verdict(candidate: Candidate, built: Built, remark: &str) -> Event {
    match built {
        Built::Ready(_) => Event::Checked(candidate),
        Built::Failed(failure) => Event::ended_with(Reason::CheckFailed(format!("{failure}{remark}")), candidate, None),
    }
}

/// Makes the candidate, and builds and checks it unless it is refused. `start` is the commit whose files were edited.
pub fn commit_and_build(
    context: &ProposalContext,
    notes: &mut Notes,
    start: Oid,
    change: &ChangeSet,
) -> Result<(Candidate, Built), NoEdit> {
    let &ProposalContext { project, game, bench, plan, parent, .. } = context;
    notes.summary = text::one_line(&project.redactor.text(&change.summary), MAX_SUMMARY_BYTES);
    let files = change.workspace.changes();
    if files.is_empty() {
        let withdrawn = match bench.practised.borrow().len().max(notes.practised.len()) {
            0 => String::new(),
            count => format!(", though {} ran in practice", text::count(count, "version")),
        };
        return Err(NoEdit::Refused(Event::ended(Reason::NothingProposed(withdrawn)).into()));
    } else if notes.summary.is_empty() {
        notes.summary = format!("Edit {}.", files.iter().map(|(path, _)| path.as_str()).collect::<Vec<_>>().join(", "));
    }
    let candidate = describe(project, parent, project.repo.commit_files(start, parent, &files, &draft_message(plan))?)?;
    // Should the attempt fail before this stage ends, its record will have no diff.
    context.log.trace.record("draft", serde_json::json!({"diff": candidate.diff}));
    tracing::info!("candidate: {}", text::head(&notes.summary, 300));
    let out_of_scope = file_out_of_scope(&project.repo, game, notes.mode, &candidate)?.map(Reason::NotEditable);
    if let Some(reason) = earlier_try(context, &candidate)?.or(out_of_scope) {
        return Err(NoEdit::Refused(Event::ended_with(reason, candidate, None).into()));
    }
    Ok(bench.candidate(&candidate).map(|built| (candidate, built))?)
}

/// Finds an attempt that has tried this very tree, which would otherwise land by luck in the end. One that was never
/// judged may return, and so may one that won on a branch which the parent does not come from.
fn earlier_try(context: &ProposalContext, candidate: &Candidate) -> Result<Option<Reason>> {
    let &ProposalContext { project, plan, parent, .. } = context;
    for earlier in project.store.records_with_tree(&plan.game, candidate.tree)? {
        let counts = match (earlier.outcome, earlier.commit) {
            (Some(Outcome::Merged), Some(commit)) => project.repo.contains(parent, commit)?,
            (Some(Outcome::AwaitingReview), _) => true,
            (None, _) => earlier.experiment.is_some(),
            _ => earlier.was_judged() || earlier.reason_code == Some(ReasonCode::MadeRoom),
        };
        if counts && earlier.id != plan.id {
            let verdict = text::head(&format!("{}: {}", earlier.outcome_name(), earlier.reason), 340);
            return Ok(Some(Reason::AlreadyTried { id: earlier.id, verdict }));
        }
    }
    Ok(None)
}

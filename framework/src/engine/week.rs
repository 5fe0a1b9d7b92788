//! Keeps the records of merged edits true to what the week's branch holds.

use anyhow::Result;
use git2::Oid;

use super::amend;
use crate::domain::{Attempt, Reason};
use crate::line::{dropped_edits, restarted_from, update_week};
use crate::project::GameSession;

/// Forks the week's branch or brings base's new commits into it, and returns its tip.
pub fn bring_up_to_date(session: &GameSession, branch: &str) -> Result<Oid> {
    let (project, updated) = (session.project, update_week(session, branch)?);
    if let Some(graduation) = restarted_from(&project.repo, updated.tip)? {
        amend_all(session, project.store.merged_into(branch)?, &Reason::SetAside(graduation))?;
    } else if !updated.is_stale {
        note_dropped(session, branch, Some(updated.tip))?;
    }
    Ok(updated.tip)
}

/// `tip` is None where the branch is gone.
pub fn note_dropped(session: &GameSession, branch: &str, tip: Option<Oid>) -> Result<()> {
    amend_all(session, dropped_edits(session.project, branch, tip)?, &Reason::BranchLost(branch.to_owned()))
}

fn amend_all(session: &GameSession, edits: Vec<Attempt>, reason: &Reason) -> Result<()> {
    edits.into_iter().try_for_each(|edit| {
        tracing::warn!("attempt {}: {reason}", edit.plan.id);
        amend(session, edit, reason.clone())
    })
}

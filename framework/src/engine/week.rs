//! Keeps the records of merged edits, and the bot's strength, true to what the line holds.

use anyhow::Result;
use git2::Oid;

use super::amend;
use crate::config::GameConfig;
use crate::domain::{Attempt, Outcome, Reason};
use crate::line::{OnConflict, attempts_set_aside, base_name, dropped_edits, update_week};
use crate::project::{GameSession, Project};
use crate::strength;

/// Runs `work` under the game's lock. The line may have moved by then, so its strength is brought up to date.
pub fn with_session<T>(
    project: &Project,
    game: &GameConfig,
    work: impl FnOnce(&GameSession) -> Result<T>,
) -> Result<T> {
    let session = GameSession::open(project, game)?;
    work(&session).inspect(|_| strength::update(&session))
}

/// Forks the week's branch or brings base's new commits into it, and returns its tip.
pub fn bring_up_to_date(session: &GameSession, branch: &str) -> Result<Oid> {
    update(session, branch, OnConflict::Pause)
}

/// The same at a week's end, when edits that still conflict with base give way.
pub fn settle_with_base(session: &GameSession, branch: &str) -> Result<Oid> {
    update(session, branch, OnConflict::SetAside)
}

fn update(session: &GameSession, branch: &str, on_conflict: OnConflict) -> Result<Oid> {
    let (project, updated) = (session.project, update_week(session, branch, on_conflict)?);
    let note = |edit: Attempt, reason: Reason| {
        tracing::warn!("attempt {}: {reason}", edit.plan.id);
        amend(session, edit, reason)
    };
    for id in attempts_set_aside(&project.repo, updated.tip)? {
        if let Some(edit) = project.store.attempt_if_known(&id)?.filter(|edit| edit.outcome() == Some(Outcome::Merged))
        {
            note(edit, Reason::SetAside(base_name(project)?))?;
        }
    }
    if !updated.is_stale {
        for edit in dropped_edits(project, session.game, branch, updated.tip)? {
            note(edit, Reason::BranchLost(branch.to_owned()))?;
        }
    }
    Ok(updated.tip)
}

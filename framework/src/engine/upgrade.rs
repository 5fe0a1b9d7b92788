//! Upgrades what a database migration cannot reach, because it is in git.

use anyhow::Result;

use super::start::new_plan;
use super::transition::apply;
use super::undo::{Undo, store_undo};
use super::{amend, drive};
use crate::domain::{Attempt, Decision, Event, GameId, Outcome, Reason, ReasonCode};
use crate::line::current_bot;
use crate::project::GameSession;
use crate::workbench::{describe, draft_message};

/// Takes an edit that landed on probation out of the bot again, and sends it before the game's gate. It can be repeated.
pub fn reopen_probation(session: &GameSession) -> Result<()> {
    let &GameSession { project, game, .. } = session;
    let is_unjudged =
        |edit: &Attempt| matches!(edit.explanation().code, ReasonCode::OnProbation | ReasonCode::ProbationCutShort);
    let Some(mut edit) = project.store.latest_merge(&game.name)?.filter(is_unjudged) else { return Ok(()) };
    let (id, name) = (edit.plan.id.clone(), GameId::new(format!("probation-{}", edit.plan.id)));
    let is_in_bot =
        edit.stage.candidate().map(|landed| project.repo.contains(current_bot(project, game)?, landed.commit));
    let is_being_reverted =
        project.store.open_attempts(&game.name)?.iter().any(|open| open.plan.reverts.as_ref() == Some(&id));
    let undo = match project.store.attempt_on(&game.name, &name)? {
        Some(undo) => Undo::Begun(undo.into()),
        None if is_being_reverted || is_in_bot.transpose()? != Some(true) => return Ok(()),
        None => store_undo(session, &edit, new_plan(session, Some(&name), None)?, "an experiment is to judge it")?,
    };
    let undone = match undo {
        Undo::Begun(undo) if undo.is_open() => Some(drive(session, *undo)?.record),
        Undo::Begun(undo) => Some(undo.record()),
        Undo::Impossible(_) => None,
    };
    match undone.map(|record| (record.is_open(), record.outcome, record.week_branch, record.parent.zip(record.commit)))
    {
        Some((true, ..)) => Ok(()),
        Some((_, Some(Outcome::Reverted), week, Some((with, without)))) => {
            let commit = project.repo.recommit(with, &[without], &draft_message(&edit.plan))?;
            apply(&mut edit, Event::Reopened(describe(project, without, commit)?), &project.redactor)?;
            // It has been in live games already, so it needs no second review.
            (edit.plan.target, edit.publication, edit.decision) = (week, None, Some(Decision::Approved));
            project.repo.hold(&game.name, &[commit])?;
            drive(session, edit).map(drop)
        }
        _ => amend(session, edit, Reason::Unmeasured("it landed unmeasured, and later changes build on it")),
    }
}

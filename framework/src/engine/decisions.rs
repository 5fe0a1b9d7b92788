//! Decisions about an open attempt, by a person or by the end of its week.

use anyhow::{Result, ensure};

use super::transition::apply;
use super::{Finished, drive, with_session};
use crate::domain::{Attempt, Decision, Event, Reason, ReasonCode, Stage, usage};
use crate::project::{GameSession, Project};
use crate::publish::turned_down;
use crate::workbench::require_sandbox;

pub fn approve(project: &Project, id: &str) -> Result<Finished> {
    decide(project, id, Decision::Approved)
}

pub fn reject(project: &Project, id: &str, words: &str) -> Result<Finished> {
    decide(project, id, Decision::Withdrawn(turned_down(&project.redactor.text(words)).into()))
}

/// Ends an open attempt, unless it turns out to have landed.
pub fn withdraw(session: &GameSession, attempt: Attempt, reason: Reason) -> Result<Finished> {
    drive(session, Attempt { decision: Some(Decision::Withdrawn(reason.into())), ..attempt })
}

/// Runs `work` on the attempt as it is once its game's lock is held.
pub(super) fn with_attempt<T>(
    project: &Project,
    id: &str,
    work: impl FnOnce(&GameSession, Attempt) -> Result<T>,
) -> Result<T> {
    let game = project.game(Some(&project.store.attempt(id)?.plan.game))?;
    require_sandbox(&game)?;
    with_session(project, &game, |session| work(session, project.store.attempt(id)?))
}

fn decide(project: &Project, id: &str, decision: Decision) -> Result<Finished> {
    let done = with_attempt(project, id, |session, mut attempt| {
        // It would return by itself, so it can still be decided on.
        if attempt.explanation().code == ReasonCode::MadeRoom {
            apply(&mut attempt, Event::Recalled, &project.redactor)?;
        }
        let id = &attempt.plan.id;
        ensure!(attempt.is_open(), usage(format!("attempt {id} is already {}", attempt.record().outcome_name())));
        ensure!(
            decision == Decision::Approved || !matches!(attempt.stage, Stage::Audit { .. }),
            usage(format!("attempt {id} has landed, and is being measured again; `approve` it, and then `revert` it"))
        );
        // A rejection that is still being carried out stands.
        let earlier =
            attempt.decision.clone().filter(|earlier| *earlier != Decision::Approved && decision == Decision::Approved);
        drive(session, Attempt { decision: earlier.or(Some(decision)), ..attempt })
    })?;
    let saved = "the decision is saved, and the next `sync`, `evolve` or `run` will carry it out";
    let is_open = done.record.is_open();
    Ok(Finished { error: done.error.map(|error| if is_open { error.context(saved) } else { error }), ..done })
}

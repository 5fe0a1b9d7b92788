//! Goes on with the attempts that are stored and open.

use anyhow::Result;

use super::cycle::Cycle;
use super::places::fill_places;
use super::{Finished, drive, reopen_probation, with_session, withdraw};
use crate::config::{Analyse, GameConfig};
use crate::domain::{Attempt, Fault, Kind, Outcome, Plan, Reason, ReasonCode, Stage};
use crate::project::{GameSession, Project};
use crate::workbench::require_sandbox;

/// Carries on with every open attempt, and starts nothing new.
pub fn sync(project: &Project, game: &GameConfig) -> Result<Vec<Finished>> {
    require_sandbox(game)?;
    with_session(project, game, |session| {
        let (mut resumed, moved) = (resume_open(session, Vec::new())?, fill_places(session)?);
        resumed.retain(|done| moved.iter().all(|later| later.record.id != done.record.id));
        Ok(resumed.into_iter().chain(moved).collect())
    })
}

/// Takes each open attempt that is not among `resumed` as far as it goes, oldest first, and adds it to them.
pub(super) fn resume_open(session: &GameSession, mut resumed: Vec<Finished>) -> Result<Vec<Finished>> {
    let (store, game, is_first_look) = (&session.project.store, &session.game.name, resumed.is_empty());
    if is_first_look {
        reopen_probation(session)?;
    }
    // The list is read again each time, because one attempt can open another, to revert a change.
    loop {
        let (open, is_held_up) = (store.open_attempts(game)?, resumed.iter().any(holds_up));
        let is_next = |attempt: &&Attempt| {
            resumed.iter().all(|done| done.record.id != attempt.plan.id)
                && !(is_held_up && attempt.stage.is_before_proposal())
        };
        let Some(attempt) = open.iter().find(is_next) else {
            if is_first_look {
                store.drop_journals_except(game, &open)?;
            }
            return Ok(resumed);
        };
        resumed.push(drive(session, attempt.clone())?);
    }
}

/// While an edit cannot get through its gate, paying for another proposal would be in vain.
pub(super) fn holds_up(Finished { record, error, .. }: &Finished) -> bool {
    error.is_some() && record.kind == Kind::Edit && record.outcome.is_none() && record.branch.is_none()
}

/// For a game that was handed in. Its attempt is stored first, so whatever happens next, some command will finish it.
pub(super) fn process_submitted_game(session: &GameSession, fresh: Attempt, again: bool) -> Result<Cycle> {
    let (store, Plan { game, game_id, .. }) = (&session.project.store, &fresh.plan);
    let stands = |earlier: &Attempt| earlier.outcome().is_none_or(|outcome| !again && outcome != Outcome::Failed);
    let record = match store.attempt_on(game, game_id)?.filter(stands) {
        Some(earlier) => earlier.record(),
        None => store.save_attempt(&fresh).map(|()| fresh.record())?,
    };
    // Games that pile up behind an outage are pooled into the latest attempt, and not paid for one by one afterwards.
    if session.game.analyse == Analyse::AsNeeded && record.id == fresh.plan.id {
        for older in store.open_attempts(game)? {
            if older.stage == Stage::Queued && older.plan.id != record.id {
                withdraw(session, older, Reason::Pooled(record.id.clone()))?;
            }
        }
    }
    let mut others = resume_open(session, Vec::new())?;
    let own =
        match (others.iter().position(|done| done.record.id == record.id), others.iter().find(|done| holds_up(done))) {
            (Some(index), _) => others.remove(index),
            (None, Some(ahead)) if record.is_open() => Finished { was: None, record, error: Some(wait_behind(ahead)) },
            (None, _) => {
                tracing::info!("game {game_id} has had its attempt; --again starts another");
                Finished { was: record.outcome, record, error: None }
            }
        };
    Ok(Cycle { own, others, full: None })
}

/// The same kind of fault as `ahead` has, so that a spent budget or a pause is not taken for a failure.
fn wait_behind(Finished { record, error, .. }: &Finished) -> anyhow::Error {
    let stored = format!("the game is stored, and waits for attempt {}", record.id);
    let words = format!("{stored}, which is {}", record.reason);
    match (error.as_ref().and_then(Fault::of), record.reason_code) {
        (Some(Fault::Budget(cap)), _) => anyhow::Error::from(Fault::Budget(cap.clone())).context(stored),
        (_, Some(ReasonCode::NeedsPerson)) => Fault::NeedsPerson(words).into(),
        _ => Fault::Transient(words).into(),
    }
}

//! Takes an attempt from whatever stage it has reached as far as it goes, storing it after each step.

use std::mem::discriminant;
use std::time::Instant;

use anyhow::Result;
use git2::Oid;
use serde_json::json;

use super::graduation::abandon_line_if_rejected;
use super::retry::after_fault;
use super::stages::{follow_target, is_search, run_stage};
use super::transition::apply;
use super::{note_result, rest};
use crate::domain::{Attempt, Decision, Event, Kind, Mode, Outcome, Reason, ReasonCode, Record, Stage};
use crate::project::{GameSession, TimeUp};
use crate::store::Task;
use crate::text::Redactor;
use crate::workbench::Workbench;

/// An attempt that went as far as it could for now.
pub struct Finished {
    pub record: Record,
    /// Why it failed or is held up. The record's `reason` says the same.
    pub error: Option<anyhow::Error>,
    /// Its outcome before this command took it up.
    pub was: Option<Outcome>,
}

/// An error here means that the attempt could not even be stored. It goes on from where it last was.
pub fn drive(session: &GameSession, attempt: Attempt) -> Result<Finished> {
    let &GameSession { project, game, .. } = session;
    let log = project.store.open_log(&attempt.plan, session.reporter.clone())?;
    let bench = Workbench::new(project, game, &log);
    let standing = attempt.explanation().code;
    // Whatever held it up may have been mended by a commit, which its parent does not have.
    let mut was_held_up = matches!(standing, ReasonCode::Outage | ReasonCode::NeedsPerson);
    let run = |attempt: &mut Attempt| {
        // A search can take hours, and be stopped for days. It takes up what was committed meanwhile, such as a new range.
        let may_be_stale = is_search(attempt) && matches!(attempt.stage, Stage::Propose { .. } | Stage::Gate { .. });
        let follows = std::mem::take(&mut was_held_up) || may_be_stale;
        let moved = if follows { follow_target(session, attempt)? } else { None };
        let is_proposing = matches!(attempt.stage, Stage::Propose { .. } | Stage::Revise { .. });
        if is_proposing || matches!(attempt.stage, Stage::Analyse { .. }) {
            project.time_limit.check()?;
        }
        let event = match moved {
            Some(event) => Ok(event),
            // Unlike a model's replies, an agent's work is lost if it is stopped.
            None if is_proposing && attempt.notes.mode == Mode::Agent => {
                project.time_limit.waived(|| run_stage(session, &bench, attempt))
            }
            None => run_stage(session, &bench, attempt),
        };
        for (_, commit) in bench.practised.take() {
            if !attempt.notes.practised.contains(&commit) {
                attempt.notes.practised.push(commit);
            }
        }
        event
    };
    // Each candidate is held before it is stored. Its parent is held with it, or by the end of its week.
    let mut held = candidate_of(&attempt);
    // The game's problem ends once the attempt is past the stage that a fault held it up at, and not with the whole cycle.
    let is_faulted = matches!(standing, ReasonCode::Outage | ReasonCode::NeedsPerson | ReasonCode::OverBudget);
    let mut held_up_at = is_faulted.then(|| discriminant(&attempt.stage));
    let save = |attempt: &Attempt| {
        if held_up_at.take_if(|stage| *stage != discriminant(&attempt.stage)).is_some() {
            note_result(project, &game.name, Task::Cycles, None)?;
        }
        if let Some(commit) = candidate_of(attempt).filter(|&commit| held != Some(commit)) {
            project.repo.hold(&game.name, &[*held.insert(commit)])?;
        }
        abandon_line_if_rejected(session, attempt)?;
        project.store.save_attempt(attempt)
    };
    let done = step_through(attempt, run, save, &project.redactor)?;
    // What becomes of an edit in play says nothing about whether the model has more to offer.
    if done.record.reason_code != Some(standing) && standing != ReasonCode::InPlay {
        rest::note_attempt(project, game, &done.record)?;
    }
    if let (Kind::Edit, Some(Outcome::Merged), Some(commit)) =
        (done.record.kind, done.record.outcome, done.record.commit)
    {
        project.host.idle_cores.note_landing(&game.name);
        crate::propose::retire_designs(project, game, commit)?;
    }
    if !done.record.is_open() {
        log.trace.record("outcome", json!({"outcome": done.record.outcome, "reason": done.record.reason}));
    }
    Ok(done)
}

fn candidate_of(attempt: &Attempt) -> Option<Oid> {
    attempt.stage.candidate().map(|candidate| candidate.commit)
}

/// The loop itself, apart from all I/O.
pub(super) fn step_through(
    mut attempt: Attempt,
    mut run: impl FnMut(&mut Attempt) -> Result<Event>,
    mut save: impl FnMut(&Attempt) -> Result<()>,
    redactor: &Redactor,
) -> Result<Finished> {
    let (was, mut error) = (attempt.outcome(), None);
    // It goes on awaiting its review, or its games, while it is looked at. Any other wait is over until it is met again.
    if attempt.explanation().code != ReasonCode::InPlay {
        attempt.pause.take_if(|_| was.is_none());
        save(&attempt)?;
    }
    while attempt.is_open() {
        let started = Instant::now();
        let event = match &attempt.decision {
            // Once it has passed its gate, publishing must first see whether it has landed.
            Some(Decision::Withdrawn(why)) if attempt.stage.is_unjudged() => Event::Ended(why.clone(), None),
            _ => run(&mut attempt).unwrap_or_else(|cause| after_fault(&attempt, error.insert(cause))),
        };
        let elapsed = &mut attempt.notes.elapsed_s;
        *elapsed = ((*elapsed + started.elapsed().as_secs_f64()) * 1000.0).round() / 1000.0;
        apply(&mut attempt, event, redactor)?;
        save(&attempt)?;
        if attempt.pause.is_some() {
            break;
        }
    }
    Ok(Finished { record: attempt.record(), error: error.filter(|error| !error.is::<TimeUp>()), was })
}

/// Says what has become of a merged change.
pub(super) fn amend(&GameSession { project, .. }: &GameSession, mut change: Attempt, reason: Reason) -> Result<()> {
    apply(&mut change, Event::Amended(reason.into()), &project.redactor)?;
    project.store.save_attempt(&change)
}

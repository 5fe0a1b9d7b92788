//! Ends a week, by command or on the schedule. A fault before it closes leaves it open, and the next reset goes on from there.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;

use super::calendar::due_weeks;
use super::fork::start_week;
use super::prune::prune;
use super::report::{Occasion, report_on};
use super::{promote, save_report};
use crate::config::GameConfig;
use crate::domain::{Attempt, Reason, Record, Stage};
use crate::engine::{
    Finished, Offer, drive, offer_line, reopen_probation, settle_with_base, start_afresh, with_session, withdraw,
};
use crate::lessons::Bar;
use crate::line::tip_of;
use crate::project::{GameSession, Project};
use crate::store::Week;

#[derive(Serialize)]
pub struct Reset {
    pub branch: String,
    pub report: PathBuf,
    pub graduation: Option<Record>,
    /// Why there is none.
    pub note: Option<String>,
    /// What holds it up. The week has ended all the same.
    #[serde(skip)]
    pub error: Option<anyhow::Error>,
}

/// Ends the weeks that are overdue, or failing those, the current one. With `fresh` the line then returns to base.
pub fn reset(project: &Project, game: &GameConfig, fresh: bool) -> Result<Vec<Reset>> {
    with_session(project, game, |session| {
        if fresh {
            start_afresh(session)?;
        }
        let due = due_weeks(project, &game.name)?;
        let weeks = if due.is_empty() { project.store.open_weeks(&game.name)? } else { due };
        weeks.iter().map(|week| close_week(session, week)).collect()
    })
}

/// If a week is past its end: reset, promote and fork. After any downtime that happens once.
pub fn keep_schedule(project: &Project, game: &GameConfig) -> Result<()> {
    if end_due_weeks(project, game)? { start_week(project, game).map(drop) } else { Ok(()) }
}

/// Whether there were any.
pub(super) fn end_due_weeks(project: &Project, game: &GameConfig) -> Result<bool> {
    if due_weeks(project, &game.name)?.is_empty() {
        return Ok(false);
    }
    with_session(project, game, |session| {
        // Another command may have ended it while this one waited for the lock.
        for week in due_weeks(project, &game.name)? {
            tracing::info!("{}", close_week(session, &week)?.describe());
        }
        Ok(())
    })?;
    // A wiki that cannot be written must not keep the next week from starting.
    let promotion = promote(project, std::slice::from_ref(game), Bar::default(), None, false);
    match promotion.map(|promotion| (promotion.record, promotion.error)) {
        Err(error) | Ok((_, Some(error))) => tracing::warn!("promotion: {error:#}"),
        Ok((Some(record), None)) => tracing::info!("promotion {}: {}", record.outcome_name(), record.summary),
        Ok((None, None)) => {}
    }
    Ok(true)
}

fn close_week(session: &GameSession, week: &Week) -> Result<Reset> {
    let &GameSession { project, game, .. } = session;
    reopen_probation(session)?;
    settle_attempts(session, week)?;
    // A reviewer on the forge may have merged or rejected the last offer.
    for offer in project.store.unsettled_offers(&game.name)?.into_iter().filter(Attempt::is_open) {
        drive(session, offer)?.error.inspect(|error| tracing::warn!("{error:#}"));
    }
    let week = &project.store.week(&week.branch)?.context("the week is gone")?;
    let tip = if week.is_abandoned { tip_of(project, week)? } else { settle_with_base(session, &week.branch)? };
    let [report, _] =
        save_report(&project.store, &report_on(project, game, week, Occasion::WeekEnd, &session.reporter)?)?;
    let offer =
        if week.is_abandoned { Offer::None("the bot has returned to base") } else { offer_line(session, week, tip)? };
    prune(project, game)?;
    project.repo.hold(&game.name, &[tip])?;
    project.store.close_week(&week.branch, tip, project.now())?;

    let mut ended = Reset { branch: week.branch.clone(), report, graduation: None, note: None, error: None };
    match offer {
        Offer::None(why) => ended.note = Some(why.to_owned()),
        Offer::Made(offer) => {
            let Finished { record, error, .. } = drive(session, *offer)?;
            (ended.graduation, ended.error) = (Some(record), error);
        }
    }
    Ok(ended)
}

/// Finishes the week's attempts, and rejects those that would have to wait.
fn settle_attempts(session: &GameSession, week: &Week) -> Result<()> {
    let store = &session.project.store;
    // One that has no parent yet will get it from the next week, and an edit in play follows the bot there.
    let is_in_flight = |Attempt { plan, stage, .. }: &Attempt| {
        plan.target == week.branch && stage.parent().is_some() && !matches!(stage, Stage::Experiment { .. })
    };
    // The list is read again each time, as an audit can open a revert.
    while let Some(attempt) = store.open_attempts(&session.game.name)?.into_iter().find(is_in_flight) {
        let mut done =
            if week.is_abandoned { withdraw(session, attempt, Reason::WeekEnded)? } else { drive(session, attempt)? };
        if done.record.is_in_play() {
            continue;
        } else if done.record.is_open() && done.error.is_none() {
            done = withdraw(session, store.attempt(&done.record.id)?, Reason::WeekEnded)?;
        }
        if done.record.is_open() {
            let (id, error) = (&done.record.id, done.error.unwrap_or_else(|| anyhow!("{}", done.record.reason)));
            return Err(error.context(format!(
                "{} stays open until attempt {id} has finished (`policy-manager reject {id} --reason TEXT` gives it up), so run `reset` again later",
                week.branch
            )));
        }
    }
    Ok(())
}

impl Reset {
    pub fn describe(&self) -> String {
        let graduation = match &self.graduation {
            Some(record) => format!("its graduation, {}, is {}: {}", record.id, record.outcome_name(), record.reason),
            None => format!("it does not graduate: {}", self.note.as_deref().unwrap_or_default()),
        };
        format!("{} has ended, and its report is in runs/reports; {graduation}", self.branch)
    }
}

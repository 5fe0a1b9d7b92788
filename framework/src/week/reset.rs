//! Ends a week, by command or on the schedule. A fault at any point leaves it open, and the next reset goes on from there.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use serde::Serialize;

use super::prune::prune;
use super::report::{Occasion, report_on};
use super::{fork, promote, save_report};
use crate::config::{GameConfig, Graduate};
use crate::domain::{Attempt, Kind, Outcome, Reason, Record, Stage};
use crate::engine::{Finished, amend, drive, note_dropped, propose_to_base, withdraw};
use crate::lessons::Bar;
use crate::line::{Gains, due_weeks, fetch_base, gains_of_week, graduation_name, week_tip};
use crate::project::{GameSession, Project};
use crate::store::Week;
use crate::text;

#[derive(Serialize)]
pub struct Reset {
    pub branch: String,
    /// None if an interrupted reset had already saved it.
    pub report: Option<PathBuf>,
    pub graduation: Option<Record>,
    /// Why there is no graduation.
    pub note: Option<String>,
}

/// Ends the weeks that are overdue, or failing those, the current one. With none open it does nothing.
pub fn reset(project: &Project, game: &GameConfig) -> Result<Vec<Reset>> {
    let session = GameSession::open(project, game)?;
    let due = due_weeks(project, &game.name)?;
    let weeks = if due.is_empty() { project.store.open_weeks(&game.name)? } else { due };
    weeks.into_iter().map(|week| close_week(&session, week)).collect()
}

/// If a week is past its end: report, promote, reset and fork. After any downtime that happens once.
pub fn keep_schedule(project: &Project, game: &GameConfig) -> Result<()> {
    if due_weeks(project, &game.name)?.is_empty() {
        return Ok(());
    }
    let session = GameSession::open(project, game)?;
    // Another command may have ended it while this one waited for the lock.
    due_weeks(project, &game.name)?.iter_mut().try_for_each(|week| settle_and_report(&session, week).map(drop))?;
    drop(session);
    // A wiki that cannot be written must not keep the week from ending.
    let promotion = promote(project, std::slice::from_ref(game), Bar::default(), None, false);
    match promotion.map(|promotion| (promotion.record, promotion.error)) {
        Err(error) | Ok((_, Some(error))) => tracing::warn!("promotion: {error:#}"),
        Ok((Some(record), None)) => tracing::info!("promotion {}: {}", record.outcome_name(), record.summary),
        Ok((None, None)) => {}
    }
    let session = GameSession::open(project, game)?;
    for week in due_weeks(project, &game.name)? {
        tracing::info!("{}", close_week(&session, week)?.describe());
    }
    drop(session);
    fork(project, game).map(drop)
}

fn close_week(session: &GameSession, mut week: Week) -> Result<Reset> {
    let &GameSession { project, game, .. } = session;
    let report = settle_and_report(session, &mut week)?;
    fetch_base(project)?;
    let (graduation, note) = match begin_graduation(session, &week)? {
        Ok(attempt) => (Some(judge_graduation(session, &week, attempt)?), None),
        Err(why) => (None, Some(why)),
    };
    for unproven in project.store.merged_into(&week.branch)?.into_iter().filter(|edit| edit.record().on_probation) {
        amend(session, unproven, Reason::ProbationCutShort)?;
    }
    prune(project, &game.name)?;
    week.closed_at = Some(project.now().as_second() + 1);
    project.store.save_week(&game.name, &week)?;
    Ok(Reset { branch: week.branch, report, graduation, note })
}

fn settle_and_report(session: &GameSession, week: &mut Week) -> Result<Option<PathBuf>> {
    let &GameSession { project, game, .. } = session;
    // One that has no parent yet will get it from the next week. The list is read again, as an audit can open a revert.
    // An edit in play follows the bot into the next week.
    let is_in_flight = |Attempt { plan, stage, .. }: &Attempt| {
        plan.target == week.branch && stage.parent().is_some() && !matches!(stage, Stage::Experiment { .. })
    };
    while let Some(attempt) = project.store.open_attempts(&game.name)?.into_iter().find(is_in_flight) {
        let mut done = drive(session, attempt)?;
        if done.record.is_in_play() {
            continue;
        } else if done.record.is_open() && done.error.is_none() {
            done = withdraw(session, project.store.attempt(&done.record.id)?, Reason::WeekEnded)?;
        }
        if done.record.is_open() {
            return Err(still_open(week, done));
        }
    }
    if week.is_reported {
        return Ok(None);
    }
    note_dropped(session, &week.branch, week_tip(project, &week.branch)?)?;
    let [page, _] =
        save_report(&project.store, &report_on(project, game, week, Occasion::WeekEnd, &session.reporter)?)?;
    week.is_reported = true;
    project.store.save_week(&game.name, week)?;
    Ok(Some(page))
}

/// Puts a week's bot forward for base, once. Returns the attempt, or why there is none.
fn begin_graduation(session: &GameSession, week: &Week) -> Result<Result<Attempt, String>> {
    let (&GameSession { project, game, .. }, name) = (session, graduation_name(week));
    let begun = project.store.attempt_on(&game.name, &name)?;
    if let Some(begun) = begun.filter(|attempt| attempt.outcome() != Some(Outcome::Failed)) {
        return Ok(Ok(begun));
    } else if game.graduate == Graduate::Never && !game.carry_over {
        return Ok(Err("`graduate` is \"never\"".to_owned()));
    }
    let Gains { commit, base, edits } = match gains_of_week(project, game, week)? {
        Ok(gains) => gains,
        Err(why) => return Ok(Err(why)),
    };
    let each: Vec<String> = edits.iter().map(|record| text::head(&record.summary, 200)).collect();
    let summary = match edits.len() {
        0 => format!("Keep the files of {} as they stand.", week.branch),
        count => format!("Keep the gains of {}. {}: {}", week.branch, text::count(count, "change"), each.join(" / ")),
    };
    propose_to_base(session, Kind::Graduation, &name, &summary, [base, commit]).map(Ok)
}

/// It is judged before the week closes, because the next fork may start from it. Publishing it can wait.
fn judge_graduation(session: &GameSession, week: &Week, attempt: Attempt) -> Result<Record> {
    if !attempt.is_open() {
        return Ok(attempt.record());
    }
    let done = drive(session, attempt)?;
    let attempt = session.project.store.attempt(&done.record.id)?;
    let is_judged = attempt.notes.has_won || attempt.outcome().is_some_and(|outcome| outcome != Outcome::Failed);
    if is_judged { Ok(done.record) } else { Err(still_open(week, done)) }
}

fn still_open(week: &Week, Finished { record, error, .. }: Finished) -> anyhow::Error {
    let (id, branch) = (&record.id, &week.branch);
    let waits_for = match record.kind {
        Kind::Graduation => format!("its graduation, {id}, has been judged"),
        _ => format!("attempt {id} has finished (`policy-manager reject {id} --reason TEXT` gives it up)"),
    };
    let error = error.unwrap_or_else(|| anyhow!("{}", record.reason));
    error.context(format!("{branch} stays open until {waits_for}, so run `reset` again later"))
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

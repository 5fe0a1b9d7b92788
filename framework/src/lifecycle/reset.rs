//! Ends a week, by command or on the schedule.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::config::GameConfig;
use crate::domain::{Kind, Record};
use crate::evolution::Project;
use crate::lessons::Bar;
use crate::store::{Attempt, Stage, Week};

#[derive(Serialize)]
pub struct Reset {
    pub branch: String,
    /// None if an interrupted reset had already saved it.
    pub report: Option<PathBuf>,
    pub graduation: Option<Record>,
    /// Why there is no graduation.
    pub note: Option<String>,
}

impl Project {
    /// Ends the weeks that are overdue, or failing those, the current one. With none open it does nothing.
    pub fn reset(&self, game: &GameConfig) -> Result<Vec<Reset>> {
        let _lock = self.store.lock_game(&game.name)?;
        let due = self.due_weeks(game)?;
        let weeks = if due.is_empty() { self.store.open_weeks(&game.name)? } else { due };
        weeks.into_iter().map(|week| self.close_week(game, week)).collect()
    }

    /// If a week is past its end: report, promote, reset and fork. After any downtime that happens once.
    pub fn keep_schedule(&self, game: &GameConfig) -> Result<()> {
        if self.due_weeks(game)?.is_empty() {
            return Ok(());
        }
        let lock = self.store.lock_game(&game.name)?;
        // Another command may have ended it while this one waited for the lock.
        self.due_weeks(game)?.iter_mut().try_for_each(|week| self.settle_and_report(game, week).map(drop))?;
        drop(lock);
        // A wiki that cannot be written must not keep the week from ending.
        match self
            .promote(std::slice::from_ref(game), Bar::default(), None, false)
            .map(|promotion| (promotion.record, promotion.error))
        {
            Err(error) | Ok((_, Some(error))) => tracing::warn!("promotion: {error:#}"),
            Ok((record, None)) => record
                .iter()
                .for_each(|record| tracing::info!("promotion {}: {}", record.outcome_name(), record.summary)),
        }
        let lock = self.store.lock_game(&game.name)?;
        for week in self.due_weeks(game)? {
            tracing::info!("{}", self.close_week(game, week)?.describe());
        }
        drop(lock);
        self.fork(game).map(drop)
    }

    fn due_weeks(&self, game: &GameConfig) -> Result<Vec<Week>> {
        Ok(self.store.open_weeks(&game.name)?.into_iter().filter(|week| self.week_end(week) <= self.now()).collect())
    }

    fn close_week(&self, game: &GameConfig, mut week: Week) -> Result<Reset> {
        let report = self.settle_and_report(game, &mut week)?;
        self.fetch_base()?;
        let begun = self.begin_graduation(game, &week)?;
        // It is judged before the week closes, because the next fork may start from it.
        let (graduation, note) = match begun {
            Ok(attempt) if attempt.progress.stage == Stage::Done => (Some(attempt.record), None),
            Ok(attempt) => (Some(self.drive(game, attempt)?.record), None),
            Err(why) => (None, Some(why)),
        };
        self.end_probation_with_week(game, &week)?;
        self.prune(&game.name)?;
        week.closed_at = Some(self.now().as_second() + 1);
        self.store.save_week(&game.name, &week)?;
        Ok(Reset { branch: week.branch, report, graduation, note })
    }

    fn settle_and_report(&self, game: &GameConfig, week: &mut Week) -> Result<Option<PathBuf>> {
        let is_in_flight = |attempt: &Attempt| {
            let record = &attempt.record;
            matches!(record.kind, Kind::Edit | Kind::Revert)
                && record.week_branch == week.branch
                && record.parent.is_some()
        };
        for attempt in self.store.open_attempts(&game.name)?.into_iter().filter(is_in_flight) {
            let id = attempt.record.id.clone();
            let mut done = self.drive(game, attempt)?;
            let mut attempt = self.attempt(&id)?;
            // A winner that is held up only by an outage is not given up: the reset is tried again later.
            if attempt.progress.stage != Stage::Done && (done.error.is_none() || attempt.record.branch.is_none()) {
                attempt.progress.rejection = Some("its week ended before it could land".to_owned());
                done = self.withdraw(game, attempt)?;
            }
            if done.record.is_open() {
                bail!(
                    done.error.unwrap_or_else(|| anyhow::anyhow!("attempt {id} is still open: {}", done.record.reason))
                );
            }
        }
        if week.is_reported {
            return Ok(None);
        }
        let [page, _] = self.save_report(&self.report_on(game, week, None)?)?;
        week.is_reported = true;
        self.store.save_week(&game.name, week)?;
        Ok(Some(page))
    }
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

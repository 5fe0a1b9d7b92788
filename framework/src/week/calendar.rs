//! When a game's weeks end.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::config::Settings;
use crate::domain;
use crate::project::Project;
use crate::store::Week;

/// A week that starts further in the future than this was begun by a wrong clock, and must not wait for its end.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_hours(24);

/// The open weeks that are to be closed, oldest first.
pub fn due_weeks(project: &Project, game: &str) -> Result<Vec<Week>> {
    let now = project.now();
    let is_due = |week: &Week| {
        week.is_abandoned
            || week_end(&project.settings, week) <= now
            || week.started().duration_since(now) > CLOCK_SLACK
    };
    Ok(project.store.open_weeks(game)?.into_iter().filter(is_due).collect())
}

pub fn week_end(settings: &Settings, week: &Week) -> Timestamp {
    domain::week_end(week.started(), &settings.week_ends, &settings.timezone)
}

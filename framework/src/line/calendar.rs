//! Which week a game is in.

use anyhow::Result;
use git2::Oid;
use jiff::Timestamp;

use super::base_tip;
use crate::config::Settings;
use crate::domain;
use crate::project::Project;
use crate::store::Week;

/// The open week's branch, or else the name that the next one will get.
pub fn current_week(project: &Project, game: &str) -> Result<String> {
    if let Some(week) = project.store.open_weeks(game)?.pop().filter(|week| !is_due(project, week)) {
        return Ok(week.branch);
    }
    let plain = domain::week_branch(game, project.now(), &project.settings.timezone);
    let (mut name, mut count) = (plain.clone(), 1);
    while project.store.week(&name)?.is_some() {
        count += 1;
        name = format!("{plain}-{count}");
    }
    Ok(name)
}

/// The open weeks that are to be closed, oldest first.
pub fn due_weeks(project: &Project, game: &str) -> Result<Vec<Week>> {
    Ok(project.store.open_weeks(game)?.into_iter().filter(|week| is_due(project, week)).collect())
}

/// Once a reset has reported on a week, nothing more lands in it, even if its graduation must wait.
fn is_due(project: &Project, week: &Week) -> bool {
    week.is_reported || week_end(&project.settings, week) <= project.now()
}

pub fn week_end(settings: &Settings, week: &Week) -> Timestamp {
    domain::week_end(week.started(), &settings.week_ends, &settings.timezone)
}

/// The bot as it stands: the tip of the week's branch, or of base before there is one.
pub fn current_bot(project: &Project, game: &str) -> Result<Oid> {
    project.repo.tip(&current_week(project, game)?)?.map_or_else(|| base_tip(project), Ok)
}

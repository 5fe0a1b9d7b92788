//! Which bot is current, and which branch its edits go to. The clock only names a new branch.

use anyhow::Result;
use git2::Oid;

use super::base_tip;
use crate::config::GameConfig;
use crate::domain::{self, Attempt};
use crate::project::Project;
use crate::store::{Store, Week};

/// The tip of the latest week's branch, or of base where there is no line to go on with.
pub fn current_bot(project: &Project, game: &GameConfig) -> Result<Oid> {
    head_of_line(project, game)?.map_or_else(|| base_tip(project), |week| tip_of(project, &week))
}

/// The same for a game whose config is not at hand, and is taken to carry its weeks over.
pub fn current_bot_by_name(project: &Project, game: &str) -> Result<Oid> {
    let week = project.store.latest_week(game)?.filter(|week| !week.is_abandoned);
    week.map_or_else(|| base_tip(project), |week| tip_of(project, &week))
}

/// The open week's branch, or else the name that the next one will get.
pub fn current_week(project: &Project, game: &GameConfig) -> Result<String> {
    if let Some(week) = head_of_line(project, game)?.filter(|week| week.closed_at.is_none()) {
        return Ok(week.branch);
    }
    let plain = domain::week_branch(&game.name, project.now(), &project.settings.timezone);
    let (mut name, mut count) = (plain.clone(), 1);
    while project.store.week(&name)?.is_some() {
        count += 1;
        name = format!("{plain}-{count}");
    }
    Ok(name)
}

/// The latest week, unless a person has said that the line returns to base.
pub(super) fn head_of_line(project: &Project, game: &GameConfig) -> Result<Option<Week>> {
    let goes_on = |week: &Week| !week.is_abandoned && (game.carry_over || week.closed_at.is_none());
    Ok(project.store.latest_week(&game.name)?.filter(goes_on))
}

/// Where a week stands in this repository. To delete its branch undoes the week's edits only while it is open.
pub fn tip_of(project: &Project, week: &Week) -> Result<Oid> {
    let (repo, last_known) = (&project.repo, week.end_commit.as_ref().unwrap_or(&week.start_commit).parse()?);
    let is_there = repo.has(last_known)?;
    match repo.tip(&week.branch)? {
        // The local branch may lag behind the forge's.
        Some(tip) if is_there && project.settings.forge.is_some() && repo.contains(last_known, tip)? => Ok(last_known),
        Some(tip) => Ok(tip),
        None if is_there => Ok(last_known),
        None => base_tip(project),
    }
}

/// The name of the line whose changes an attempt offers to base.
pub fn line_of_offer(store: &Store, offer: &Attempt) -> Result<Option<String>> {
    let weeks = store.weeks(&offer.plan.game)?;
    Ok(weeks.into_iter().find(|week| week.offer_name() == offer.plan.game_id).map(|week| week.line))
}

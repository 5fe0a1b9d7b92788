//! Starts a week, or brings base's new commits into it.

use anyhow::Result;
use git2::Oid;
use serde::Serialize;

use super::reset::end_due_weeks;
use crate::config::GameConfig;
use crate::domain::as_hex;
use crate::engine::{bring_up_to_date, with_session};
use crate::line::{base_name, base_tip, current_week};
use crate::project::Project;

#[derive(Serialize)]
pub struct Fork {
    pub game: String,
    pub branch: String,
    pub base: String,
    #[serde(with = "as_hex")]
    pub commit: Oid,
    pub created: bool,
    /// False where base has commits that could not be brought in.
    pub has_base: bool,
}

/// If a week that is past its end cannot be ended yet, it goes on.
pub fn fork(project: &Project, game: &GameConfig) -> Result<Fork> {
    if let Err(error) = end_due_weeks(project, game) {
        tracing::warn!("{error:#}");
    }
    start_week(project, game)
}

pub(super) fn start_week(project: &Project, game: &GameConfig) -> Result<Fork> {
    with_session(project, game, |session| {
        let branch = current_week(project, game)?;
        let created = project.repo.tip(&branch)?.is_none();
        let commit = bring_up_to_date(session, &branch)?;
        let has_base = project.repo.contains(commit, base_tip(project)?)?;
        Ok(Fork { game: game.name.clone(), branch, base: base_name(project)?, commit, created, has_base })
    })
}

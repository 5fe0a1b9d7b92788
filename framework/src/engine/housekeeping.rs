//! Keeps `.git` small for a repository in which nobody ever runs git.

use anyhow::Result;
use git2::Oid;

use crate::config::game_names;
use crate::domain::Kind;
use crate::project::Project;
use crate::store::Listing;

/// A failure is only a warning: the cycle's own work is done. The first day leaves too little to collect.
pub(super) fn collect_daily(project: &Project) {
    let collect = || {
        let (today, last) = (project.settings.day_of(project.now()), project.store.repository_state()?.collected_on);
        if last.as_ref() != Some(&today) {
            project.store.set_collected_on(&today)?;
            if last.is_some() {
                project.repo.collect_garbage(&commits_on_no_branch(project)?)?;
            }
        }
        anyhow::Ok(())
    };
    collect().unwrap_or_else(|error| tracing::warn!("{error:#}"));
}

/// The commits that open and recent attempts may still need.
pub fn commits_on_no_branch(project: &Project) -> Result<Vec<Oid>> {
    let mut records = Vec::new();
    for game in game_names(project.repo.root()) {
        let graduation = project.store.attempts_of_kind(Kind::Graduation, Some(&game))?.into_iter().take(10);
        records
            .extend(project.store.open_attempts(&game)?.into_iter().chain(graduation).map(|attempt| attempt.record()));
        records.extend(project.store.history(Some(&game), Listing::Attempts, 20)?);
    }
    Ok(records
        .into_iter()
        .flat_map(|record| [record.commit, record.parent])
        .filter_map(|commit| commit?.parse().ok())
        .collect())
}

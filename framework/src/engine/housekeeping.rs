//! Keeps `.git` small for a repository in which nobody ever runs git.

use crate::project::Project;

/// A failure is only a warning: the cycle's own work is done. The first day leaves too little to collect.
pub(super) fn collect_daily(project: &Project) {
    let collect = || {
        let (today, last) = (project.settings.day_of(project.now()), project.store.repository_state()?.collected_on);
        if last.as_ref() != Some(&today) {
            project.store.set_collected_on(&today)?;
            if last.is_some() {
                project.repo.collect_garbage()?;
            }
        }
        anyhow::Ok(())
    };
    collect().unwrap_or_else(|error| tracing::warn!("{error:#}"));
}

//! Keeps `.git` small for a repository in which nobody ever runs git.

use crate::project::Project;

const LAST_COLLECTED: &str = "collected_on";

/// A failure is only a warning: the cycle's own work is done. The first day leaves too little to collect.
pub(super) fn collect_daily(project: &Project) {
    let collect = || {
        let (today, last) = (project.settings.day_of(project.now()), project.store.setting(LAST_COLLECTED)?);
        if last.as_ref() != Some(&today) {
            project.store.set_setting(LAST_COLLECTED, &today)?;
            if last.is_some() {
                project.repo.collect_garbage()?;
            }
        }
        anyhow::Ok(())
    };
    collect().unwrap_or_else(|error| tracing::warn!("{error:#}"));
}

//! `backup` and `restore`. A backup takes no lock: to a step that is under way it is like a crash at that moment.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::domain::usage;
use crate::project::Project;
use crate::repo::Repo;
use crate::store::{has_state, restore_files};

const BUNDLE: &str = "branches.bundle";

/// `folder` appears only once it is whole.
pub fn backup(project: &Project, folder: &Path) -> Result<()> {
    let advice = format!("{} already exists; name a new folder", folder.display());
    ensure!(folder.symlink_metadata().is_err(), usage(advice));
    let parent = std::path::absolute(folder)?.parent().unwrap_or(folder).to_owned();
    let parent = std::fs::create_dir_all(&parent)
        .and_then(|()| parent.canonicalize())
        .with_context(|| format!("cannot create {}", parent.display()))?;
    let advice = "a backup cannot lie inside runs/; name a folder elsewhere";
    ensure!(!parent.starts_with(project.repo.root().join("runs")), usage(advice));
    let draft = TempDir::with_prefix_in(".unfinished-backup-", &parent)
        .with_context(|| format!("cannot write in {}", parent.display()))?;
    // A commit is held before its record is stored, so in this order the bundle has all that the copy names.
    project.store.copy_to(&draft.path().join("runs"))?;
    project.repo.write_bundle(&draft.path().join(BUNDLE))?;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(std::fs::File::open(draft.path())?)?;
    #[cfg(not(target_os = "linux"))]
    rustix::fs::sync();
    Ok(std::fs::rename(draft.keep(), folder)?)
}

/// Nothing that is already there is replaced. Returns the branches that it made.
pub fn restore(repo: &Repo, backup: &Path) -> Result<Vec<String>> {
    let bundle = backup.join(BUNDLE);
    let advice = format!("{} is not a folder that `policy-manager backup` made", backup.display());
    ensure!(bundle.is_file() && has_state(backup), usage(advice));
    ensure!(
        !has_state(repo.root()),
        usage(
            "this repository already has state in runs/; any command makes some. Stop any daemon, and move runs/ aside first"
        )
    );
    let branches = repo.read_bundle(&bundle).with_context(|| format!("cannot read {}", bundle.display()))?;
    restore_files(backup, repo.root())?;
    Ok(branches)
}

//! Where a repository's checkouts and scratch folders live. All of it can be deleted while no command runs.

use std::fs::{self, DirBuilder};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::remove_tree;
use crate::domain::usage;
use crate::text;

const OWNER_LINK: &str = "repository";

pub struct WorkArea {
    /// Holds the areas of all this user's repositories.
    pub private: PathBuf,
    pub folder: PathBuf,
}

impl WorkArea {
    pub fn open(root: &Path, work_dir: Option<&Path>) -> Result<Self> {
        let private = private_folder_outside(Some(root), work_dir, "runner.work_dir")?;
        let folder = private.join(text::fingerprint(root.as_os_str().as_bytes()));
        if !folder.join(OWNER_LINK).is_symlink() {
            sweep(&private);
            fs::create_dir_all(&folder)?;
            // It fails only where another command has just made the same link.
            let _ = symlink(root, folder.join(OWNER_LINK));
        }
        Ok(Self { private, folder })
    }
}

/// This user's folder for checkouts. `setting` is what chooses `work_dir`.
pub fn private_folder(work_dir: Option<&Path>, setting: &str) -> Result<PathBuf> {
    private_folder_outside(None, work_dir, setting)
}

fn private_folder_outside(root: Option<&Path>, work_dir: Option<&Path>, setting: &str) -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let parent = work_dir.map_or_else(std::env::temp_dir, Path::to_owned);
    let advice = || format!("cannot keep checkouts in {}; set `{setting}` to another folder", parent.display());
    let private = fs::create_dir_all(&parent).and_then(|()| parent.canonicalize()).with_context(advice)?;
    let private = private.join(format!("policy-manager-{user}"));
    ensure!(root.is_none_or(|root| !private.starts_with(root)), usage(format!("{}, outside the repository", advice())));
    DirBuilder::new().recursive(true).mode(0o700).create(&private).with_context(advice)?;
    // In a shared /tmp someone else could have made it first.
    let found = private.symlink_metadata()?;
    let is_ours = found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0;
    ensure!(is_ours, "{} is not yours alone, so {}", private.display(), advice());
    Ok(private)
}

/// Removes the areas of repositories that are gone.
fn sweep(private: &Path) {
    for area in private.read_dir().into_iter().flatten().flatten() {
        let owner = area.path().join(OWNER_LINK).read_link();
        if owner.is_ok_and(|root| root.try_exists().is_ok_and(|exists| !exists)) {
            let _ = remove_tree(&area.path());
        }
    }
}

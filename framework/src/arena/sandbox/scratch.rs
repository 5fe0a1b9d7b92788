//! A supervisor's scratch folder. Most games write nothing, and making and removing folders is a large part of a start, so
//! one that was left as it was made serves the next command too.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::protocol::Launch;
use crate::arena::checkout::remove_tree;

/// Each folder, with its mode and when it last changed. Adding or removing an entry changes that time, and no program can
/// set it.
type Look = Vec<(PathBuf, Option<(u32, i64, i64)>)>;

#[derive(Default)]
pub struct Scratch(Look);

impl Scratch {
    pub fn prepare(&mut self, launch: &Launch) -> Result<()> {
        if launch.links.is_empty() && self.0 == look_at(launch) {
            return Ok(());
        }
        self.clear();
        remove_tree(&launch.scratch)?;
        for folder in
            launch.folders.iter().map(PathBuf::as_path).chain(launch.links.iter().filter_map(|(link, _)| link.parent()))
        {
            fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        for (link, target) in &launch.links {
            // One link may lie inside another, which already provides it.
            let _ = std::os::unix::fs::symlink(target, link);
        }
        self.0 = look_at(launch);
        Ok(())
    }

    pub fn tidy(&mut self, launch: &Launch) {
        // A coarse clock can hide a change, so the entries are counted as well.
        let entries = |folder: &Path| folder.read_dir().map(Iterator::count).ok();
        let is_untouched = self.0 == look_at(launch)
            && launch.folders.iter().all(|folder| entries(folder) == Some(0))
            && entries(&launch.scratch) == Some(launch.folders.len());
        if !is_untouched {
            self.clear();
        }
    }

    fn clear(&mut self) {
        if let Some((scratch, _)) = self.0.drain(..).next() {
            let _ = remove_tree(&scratch);
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.clear();
    }
}

fn look_at(launch: &Launch) -> Look {
    let state = |folder: &PathBuf| {
        folder.symlink_metadata().ok().map(|found| (found.mode(), found.ctime(), found.ctime_nsec()))
    };
    [&launch.scratch].into_iter().chain(&launch.folders).map(|folder| (folder.clone(), state(folder))).collect()
}

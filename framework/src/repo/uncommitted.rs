//! What the author has changed and not committed. It is only read: the index and the files stay as they are.

use std::path::Path;

use anyhow::{Context, Result};
use git2::{Index, Oid, Status, StatusOptions};

use super::Repo;

pub struct Uncommitted {
    pub path: String,
    /// It has never been given to `git add`.
    pub is_untracked: bool,
}

impl Repo {
    /// The files that differ in the working tree from the last commit.
    pub fn uncommitted(&self) -> Result<Vec<Uncommitted>> {
        let mut options = StatusOptions::new();
        options.include_untracked(true).recurse_untracked_dirs(true).exclude_submodules(true);
        let working_copy = self.working_copy()?;
        let statuses = working_copy.statuses(Some(&mut options))?;
        let describe = |entry: git2::StatusEntry| Uncommitted {
            path: String::from_utf8_lossy(entry.path_bytes()).into_owned(),
            is_untracked: entry.status() == Status::WT_NEW,
        };
        Ok(statuses.iter().map(describe).collect())
    }

    /// A commit on top of `parent`, on no branch, that has these files as they are in the working tree.
    pub fn commit_from_disk(&self, parent: Oid, paths: &[String], message: &str) -> Result<Oid> {
        let (working_copy, parent, mut files) = (self.working_copy()?, self.commit_at(parent)?, Index::new()?);
        working_copy.set_index(&mut files)?;
        files.read_tree(&working_copy.find_tree(parent.tree_id())?)?;
        let is_file = |path: &&String| self.root.join(path).symlink_metadata().is_ok_and(|found| !found.is_dir());
        let (present, gone): (Vec<_>, Vec<_>) = paths.iter().partition(is_file);
        gone.iter().try_for_each(|path| files.remove_path(Path::new(path)))?;
        for path in present {
            files.add_path(Path::new(path)).with_context(|| format!("cannot read {path}"))?;
        }
        self.commit(files.write_tree()?, &[&parent], message)
    }
}

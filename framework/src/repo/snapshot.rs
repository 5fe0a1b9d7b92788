//! A commit as a flat list of files, submodules included, for filling checkouts from any thread.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use git2::{ObjectType, Oid, Repository, Tree};
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::edit::is_secret_file;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Executable,
    Link,
}

impl Kind {
    pub(super) fn of(mode: i32) -> Self {
        match mode {
            0o120_000 => Self::Link,
            0o100_755 => Self::Executable,
            _ => Self::File,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub id: Oid,
    pub kind: Kind,
    /// Content that is not in git: a search tries thousands of variants that are not worth an object.
    unsaved: Option<Arc<[u8]>>,
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    /// Equal for snapshots with equal files.
    pub id: String,
    pub files: BTreeMap<PathBuf, Entry>,
}

impl Snapshot {
    /// This snapshot with new content for some of its files.
    pub fn with_changes(&self, changes: Vec<(String, Vec<u8>)>) -> Result<Self> {
        let mut changed = self.clone();
        for (path, content) in changes {
            let id = Oid::hash_object(ObjectType::Blob, &content)?;
            changed.id = text::fingerprint(format!("{} {path} {id}", changed.id).as_bytes());
            changed.files.entry(path.into()).and_modify(|entry| (entry.id, entry.unsaved) = (id, Some(content.into())));
        }
        Ok(changed)
    }
}

/// A handle for reading only. It also sees submodules' objects, which a handle that writes must not.
pub struct Objects {
    git: Mutex<Repository>,
    root: PathBuf,
}

impl Repo {
    pub fn objects(&self) -> Result<Objects> {
        Ok(Objects { git: Mutex::new(Repository::open(self.git.path())?), root: self.root.clone() })
    }
}

impl Objects {
    pub fn snapshot(&self, commit: Oid) -> Result<Snapshot> {
        let git = self.git();
        let tree = git.find_commit(commit)?.tree()?;
        let mut files = BTreeMap::new();
        self.list(&git, &tree, Path::new(""), &mut files)?;
        // The count changes when a submodule is fetched later, though the tree does not.
        Ok(Snapshot { id: format!("{}-{}", tree.id(), files.len()), files })
    }

    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        match &entry.unsaved {
            Some(content) => Ok(content.to_vec()),
            None => Ok(self.git().find_blob(entry.id)?.content().to_vec()),
        }
    }

    fn git(&self) -> MutexGuard<'_, Repository> {
        self.git.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn list(&self, git: &Repository, tree: &Tree, folder: &Path, files: &mut BTreeMap<PathBuf, Entry>) -> Result<()> {
        for entry in tree {
            let name = entry.name_bytes();
            let path = folder.join(OsStr::from_bytes(name));
            // Git itself never writes such a tree, but one can be fetched.
            let escapes = matches!(name, b"" | b"." | b"..") || name.contains(&b'/') || files.contains_key(folder);
            ensure!(!escapes && !files.contains_key(&path), "the commit holds an unsafe path, {}", path.display());
            if path == Path::new("runs") || name.eq_ignore_ascii_case(b".git") {
                continue;
            }
            match entry.kind() {
                Some(ObjectType::Tree) => self.list(git, &git.find_tree(entry.id())?, &path, files)?,
                Some(ObjectType::Commit) => match self.submodule_tree(git, &path, entry.id()) {
                    Some(tree) => self.list(git, &tree, &path, files)?,
                    None => tracing::warn!(
                        "the submodule {} is left out; `git submodule update --init` fetches it",
                        path.display()
                    ),
                },
                _ if is_secret_file(&path.to_string_lossy()) => {}
                _ => {
                    drop(files.insert(path, Entry { id: entry.id(), kind: Kind::of(entry.filemode()), unsaved: None }))
                }
            }
        }
        Ok(())
    }

    fn submodule_tree<'git>(&self, git: &'git Repository, path: &Path, commit: Oid) -> Option<Tree<'git>> {
        if git.find_commit(commit).is_err() {
            let submodule = Repository::open(self.root.join(path))
                .or_else(|_| Repository::open(git.commondir().join("modules").join(path)));
            git.odb().ok()?.add_disk_alternate(submodule.ok()?.commondir().join("objects").to_str()?).ok()?;
        }
        git.find_commit(commit).ok()?.tree().ok()
    }
}

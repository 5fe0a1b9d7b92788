//! Compares two trees without entering the folders that they share. libgit2's own diff enters them all.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::{ObjectType, Oid, Repository, TreeEntry};

/// The outermost paths that differ. One that kept its mode comes with its new id.
pub fn tree_changes(git: &Repository, old: Oid, new: Oid) -> Result<Vec<(PathBuf, Option<Oid>)>> {
    let mut found = Vec::new();
    compare(git, [old, new], Path::new(""), &mut found)?;
    Ok(found)
}

fn compare(git: &Repository, trees: [Oid; 2], folder: &Path, found: &mut Vec<(PathBuf, Option<Oid>)>) -> Result<()> {
    let (old, new) = (git.find_tree(trees[0])?, git.find_tree(trees[1])?);
    let path = |entry: &TreeEntry| folder.join(OsStr::from_bytes(entry.name_bytes()));
    found.extend(
        old.iter().filter(|gone| new.get_name_bytes(gone.name_bytes()).is_none()).map(|gone| (path(&gone), None)),
    );
    for entry in &new {
        match old.get_name_bytes(entry.name_bytes()).filter(|before| before.filemode() == entry.filemode()) {
            Some(before) if before.id() == entry.id() => {}
            Some(before) if entry.kind() == Some(ObjectType::Tree) => {
                compare(git, [before.id(), entry.id()], &path(&entry), found)?
            }
            before => found.push((path(&entry), before.map(|_| entry.id()))),
        }
    }
    Ok(())
}

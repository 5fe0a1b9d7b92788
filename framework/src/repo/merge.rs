//! Three-way merges: making a change again on another commit. A conflict needs both sides to have changed one line.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use git2::{FileFavor, Index, IndexConflict, IndexEntry, MergeFileInput, MergeOptions, Oid};

use super::{CommitInfo, Repo};
use crate::edit::{EditLimits, Workspace};

#[must_use]
pub enum Merge {
    Clean(Oid),
    Conflict(Conflict),
}

#[derive(Debug, thiserror::Error)]
#[error("they conflict in {}", .0.join(", "))]
pub struct Conflict(pub Vec<String>);

impl Merge {
    pub fn clean(self) -> Option<Oid> {
        if let Self::Clean(commit) = self { Some(commit) } else { None }
    }
}

impl Repo {
    /// Makes the change from `from` to `to` again, as one commit on `onto`. With the two swapped it is a revert.
    pub fn replay(&self, from: Oid, to: Oid, onto: Oid, message: &str) -> Result<Merge> {
        let mut index = self.merged_index([from, to, onto], FileFavor::Normal)?;
        if index.has_conflicts() {
            let entries = index.conflicts()?.flatten().filter_map(|sides| sides.our.or(sides.their).or(sides.ancestor));
            let paths = entries.map(|entry| String::from_utf8_lossy(&entry.path).into_owned());
            return Ok(Merge::Conflict(Conflict(paths.collect())));
        }
        self.commit(index.write_tree_to(&self.git)?, &[&self.commit_at(onto)?], message).map(Merge::Clean)
    }

    /// As [`Self::replay`], but what conflicts stays as `onto` has it.
    pub fn replay_what_fits(&self, from: Oid, to: Oid, onto: Oid, message: &str) -> Result<Oid> {
        let mut index = self.merged_index([from, to, onto], FileFavor::Theirs)?;
        for sides in conflicts(&index)? {
            let path = [&sides.their, &sides.our, &sides.ancestor].into_iter().flatten().next();
            let path = path.map(|entry| entry.path.clone()).unwrap_or_default();
            settle(&mut index, &path, sides.their)?;
        }
        self.commit(index.write_tree_to(&self.git)?, &[&self.commit_at(onto)?], message)
    }

    /// A copy of `commit` on `onto`, with its author and message. None if it conflicts, or changes nothing there.
    pub fn cherry_pick(&self, commit: &CommitInfo, onto: Oid) -> Result<Option<Oid>> {
        let Some(copy) = self.replay(commit.parents[0], commit.id, onto, &commit.message)?.clean() else {
            return Ok(None);
        };
        let author = self.commit_at(commit.id)?.author().to_owned();
        let copy = self.commit_at(copy)?.amend(None, Some(&author), None, None, None, None)?;
        Ok((!self.has_same_files(copy, onto)?).then_some(copy))
    }

    /// Whether `other` has the change that `commit` made, however it came by it.
    pub fn has_change(&self, other: Oid, commit: &CommitInfo) -> Result<bool> {
        let mut index = self.merged_index([commit.parents[0], commit.id, other], FileFavor::Normal)?;
        Ok(!index.has_conflicts() && index.write_tree_to(&self.git)? == self.tree_of(other)?)
    }

    fn merged_index(&self, commits: [Oid; 3], favor: FileFavor) -> Result<Index> {
        let [ancestor, ours, theirs] = commits.map(|commit| anyhow::Ok(self.commit_at(commit)?.tree()?));
        let mut index =
            self.git.merge_trees(&ancestor?, &ours?, &theirs?, Some(MergeOptions::new().file_favor(favor)))?;
        for sides in conflicts(&index)? {
            if let (Some(old), Some(our), Some(their)) = (sides.ancestor, sides.our, sides.their)
                && let [Ok(old), Ok(ours), Ok(theirs)] = [old.id, our.id, their.id].map(|id| self.git.find_blob(id))
                && let Some(merged) = merge_text([old.content(), ours.content(), theirs.content()])
            {
                settle(&mut index, &their.path.clone(), Some(IndexEntry { id: self.git.blob(&merged)?, ..their }))?;
            }
        }
        Ok(index)
    }
}

fn conflicts(index: &Index) -> Result<Vec<IndexConflict>> {
    Ok(index.conflicts()?.collect::<Result<_, _>>()?)
}

/// Ends the conflict over a file. With no entry, the file is deleted.
fn settle(index: &mut Index, path: &[u8], entry: Option<IndexEntry>) -> Result<()> {
    index.conflict_remove(Path::new(OsStr::from_bytes(path)))?;
    // The flags hold the entry's stage, which must now be none.
    Ok(entry.map_or(Ok(()), |entry| index.add(&IndexEntry { flags: 0, ..entry }))?)
}

/// Merges a file's ancestor, ours and theirs. None on a conflict.
pub fn merge_text(sides: [&[u8]; 3]) -> Option<Vec<u8>> {
    let [ancestor, ours, theirs] = sides.map(|content| {
        let mut input = MergeFileInput::new();
        input.content(content);
        input
    });
    let merged = git2::merge_file(&ancestor, &ours, &theirs, None).ok()?;
    if merged.is_automergeable() { Some(merged.content().to_vec()) } else { reapply_change(sides) }
}

/// Their file, with our change made again in it. Git takes a change to a neighbouring line for a conflict, and this does not.
fn reapply_change([ancestor, ours, theirs]: [&[u8]; 3]) -> Option<Vec<u8>> {
    let limits = EditLimits { deleted_lines: usize::MAX, file_kib: 2048 };
    let mut file = Workspace::new([(String::new(), theirs.to_vec())], limits).ok()?;
    file.repeat_change("", str::from_utf8(ancestor).ok()?, str::from_utf8(ours).ok()?)?;
    Some(file.changes().pop()?.1)
}

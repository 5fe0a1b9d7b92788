//! Making and comparing commits.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use git2::build::TreeUpdateBuilder;
use git2::{Commit, Delta, Diff, DiffFormat, DiffOptions, FileMode, Index, IndexAddOption, Oid, Signature};

use super::tree_changes::tree_changes;
use super::{Kind, Repo};

pub(super) const OWN_EMAIL: &str = "policy-manager@localhost";

/// One file that differs between two commits.
pub struct Change {
    pub path: String,
    /// An existing regular file got new content, and kept its mode.
    pub is_plain_edit: bool,
    /// A regular file was added, and is not executable.
    pub is_plain_addition: bool,
    pub bytes_added: i64,
}

impl Repo {
    /// A commit on top of `parent`, on no branch: the tree of `start`, with new content for some regular files.
    pub fn commit_files(&self, start: Oid, parent: Oid, files: &[(String, Vec<u8>)], message: &str) -> Result<Oid> {
        let parent = self.commit_at(parent)?;
        let tree = self.commit_at(start)?.tree()?;
        let mut update = TreeUpdateBuilder::new();
        for (path, content) in files {
            let kind = tree.get_path(Path::new(path)).map_or(Kind::File, |entry| Kind::of(entry.filemode()));
            ensure!(kind != Kind::Link, "{path} is a symbolic link");
            let mode = if kind == Kind::Executable { FileMode::BlobExecutable } else { FileMode::Blob };
            update.upsert(path, self.git.blob(content)?, mode);
        }
        self.commit(update.create_updated(&self.git, &tree)?, &[&parent], message)
    }

    /// A commit on top of `parent`, on no branch, that has `source`'s version of the files that `wanted` picks.
    pub fn take_files(&self, parent: Oid, source: Oid, wanted: impl Fn(&str) -> bool, message: &str) -> Result<Oid> {
        let [mut files, mut theirs] = [Index::new()?, Index::new()?];
        files.read_tree(&self.commit_at(parent)?.tree()?)?;
        theirs.read_tree(&self.commit_at(source)?.tree()?)?;
        let diff = self.diff(parent, source)?;
        let paths = diff.deltas().filter_map(|delta| delta.new_file().path());
        let paths: Vec<&Path> = paths.filter(|path| wanted(&path.to_string_lossy())).collect();
        // Removals go first, since a file may give way to a folder of its name.
        paths.iter().try_for_each(|path| files.remove_path(path))?;
        paths.iter().filter_map(|path| theirs.get_path(path, 0)).try_for_each(|entry| files.add(&entry))?;
        self.commit(files.write_tree_to(&self.git)?, &[&self.commit_at(parent)?], message)
    }

    /// The same tree and parents under another message.
    pub fn reword(&self, commit: Oid, message: &str) -> Result<Oid> {
        let commit = self.commit_at(commit)?;
        self.commit(commit.tree_id(), &[&commit.parent(0)?], message)
    }

    /// A commit with `source`'s files, and these parents.
    pub fn recommit(&self, source: Oid, parents: &[Oid], message: &str) -> Result<Oid> {
        let parents = parents.iter().map(|&parent| self.commit_at(parent)).collect::<Result<Vec<_>>>()?;
        self.commit(self.tree_of(source)?, &parents.iter().collect::<Vec<_>>(), message)
    }

    /// The first commit of a repository that this program made itself.
    pub fn commit_working_tree(&self, message: &str) -> Result<Oid> {
        let working_copy = self.working_copy()?;
        let mut index = working_copy.index()?;
        index.add_all(["*"], IndexAddOption::DEFAULT, None)?;
        index.write()?;
        let (tree, author) = (self.git.find_tree(index.write_tree()?)?, author()?);
        Ok(self.git.commit(Some("HEAD"), &author, &author, message, &tree, &[])?)
    }

    pub fn changes(&self, old: Oid, new: Oid) -> Result<Vec<Change>> {
        let objects = self.git.odb()?;
        let size = |id| objects.read_header(id).map_or(0, |(size, _)| size as i64);
        let change = |delta: git2::DiffDelta| {
            let (before, after) = (delta.old_file(), delta.new_file());
            let is_regular = matches!(after.mode(), FileMode::Blob | FileMode::BlobExecutable);
            Change {
                path: String::from_utf8_lossy(after.path_bytes().unwrap_or_default()).into_owned(),
                is_plain_edit: delta.status() == Delta::Modified && before.mode() == after.mode() && is_regular,
                is_plain_addition: delta.status() == Delta::Added && after.mode() == FileMode::Blob,
                bytes_added: size(after.id()) - size(before.id()),
            }
        };
        Ok(self.diff(old, new)?.deltas().map(change).collect())
    }

    pub fn patch(&self, old: Oid, new: Oid) -> Result<String> {
        let mut patch = String::new();
        self.diff(old, new)?.print(DiffFormat::Patch, |_, _, line| {
            patch.extend(Some(line.origin()).filter(|origin| "+- ".contains(*origin)));
            patch.push_str(&String::from_utf8_lossy(line.content()));
            true
        })?;
        Ok(patch)
    }

    fn diff(&self, old: Oid, new: Oid) -> Result<Diff<'_>> {
        let (old, new) = (self.commit_at(old)?.tree()?, self.commit_at(new)?.tree()?);
        let mut options = DiffOptions::new();
        for (path, _) in tree_changes(&self.git, old.id(), new.id())? {
            options.pathspec(path.as_os_str().as_bytes());
        }
        Ok(self.git.diff_tree_to_tree(Some(&old), Some(&new), Some(options.disable_pathspec_match(true)))?)
    }

    pub(super) fn commit(&self, tree: Oid, parents: &[&Commit], message: &str) -> Result<Oid> {
        self.failpoint.pass("git")?;
        let author = author()?;
        let committer = self.git.signature().unwrap_or_else(|_| author.clone());
        self.git
            .commit(None, &author, &committer, message, &self.git.find_tree(tree)?, parents)
            .context("cannot write a commit")
    }
}

/// A person is never shown as the author of a model's edit.
fn author() -> Result<Signature<'static>> {
    Ok(Signature::now("policy-manager", OWN_EMAIL)?)
}

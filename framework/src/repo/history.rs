//! Questions about how commits are related.

use anyhow::Result;
use git2::{ErrorCode, Oid, Sort};

use super::Repo;
use super::commits::OWN_EMAIL;

pub struct CommitInfo {
    pub id: Oid,
    pub parents: Vec<Oid>,
    /// This program is its author.
    pub is_ours: bool,
    pub message: String,
}

impl Repo {
    /// False where git has collected it, or it was never fetched.
    pub fn has(&self, commit: Oid) -> Result<bool> {
        self.failpoint.pass("git")?;
        Ok(unless_missing(self.git.find_commit(commit))?.is_some())
    }

    pub fn info(&self, id: Oid) -> Result<CommitInfo> {
        let commit = self.commit_at(id)?;
        let is_ours = commit.author().email_bytes() == OWN_EMAIL.as_bytes();
        let message = String::from_utf8_lossy(commit.message_bytes()).into_owned();
        Ok(CommitInfo { id, parents: commit.parent_ids().collect(), is_ours, message })
    }

    /// Whether `commit` is `tip` or lies in its history.
    pub fn contains(&self, tip: Oid, commit: Oid) -> Result<bool> {
        Ok(tip == commit || (self.has(commit)? && self.git.graph_descendant_of(tip, commit)?))
    }

    pub fn common_ancestor(&self, one: Oid, other: Oid) -> Result<Option<Oid>> {
        self.failpoint.pass("git")?;
        unless_missing(self.git.merge_base(one, other))
    }

    /// The commits in `tip`'s history that are in none of the `others`'. Each comes before its parents.
    pub fn commits_only_in(&self, tip: Oid, others: &[Oid]) -> Result<Vec<CommitInfo>> {
        let mut history = self.git.revwalk()?;
        history.set_sorting(Sort::TOPOLOGICAL)?;
        history.push(tip)?;
        for &other in others {
            if self.has(other)? {
                history.hide(other)?;
            }
        }
        history.map(|id| self.info(id?)).collect()
    }
}

pub(super) fn unless_missing<T>(found: Result<T, git2::Error>) -> Result<Option<T>> {
    match found {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        found => Ok(Some(found?)),
    }
}

//! The `local` forge: branches in the user's own repository, and no pull requests.

use anyhow::Result;
use git2::Oid;

use crate::repo::{Moved, Repo};

pub struct LocalForge<'a>(pub &'a Repo);

impl LocalForge<'_> {
    pub fn publish(&self, branch: &str, commit: Oid) -> Result<()> {
        self.0.set_own_branch(branch, Some(commit))
    }

    /// Lands `commit` only on the very parent that it was measured against.
    pub fn merge(&self, target: &str, parent: Oid, commit: Oid) -> Result<Moved> {
        self.0.advance(target, Some(parent), commit)
    }

    /// A branch that cannot be removed is only untidy, so this does not fail.
    pub fn withdraw(&self, branch: &str) {
        if let Err(error) = self.0.set_own_branch(branch, None) {
            tracing::warn!("{branch} was not deleted: {error:#}");
        }
    }
}
